//go:build linux

// Package load is what the two programs of the benchmark share: one task, and one way
// to measure it.
package load

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// The task.
const (
	Input  = "The checkout page has been down since nine, and nobody can pay."
	Answer = `{"title":"Checkout is down","priority":"high"}`
)

// Ticket is the value that a run extracts.
type Ticket struct {
	Title    string `json:"title"`
	Priority string `json:"priority" jsonschema:"enum=low,enum=high"`
}

// The flags of both programs.
var (
	URL     = flag.String("url", "", "the base URL of the provider")
	Key     = flag.String("key", "", "its key")
	runs    = flag.Int("runs", 1, "how many runs to make")
	atOnce  = flag.Int("at-once", 1, "how many of them at once")
	profile = flag.String("cpuprofile", "", "write a profile to this file")
)

// Report is what a program prints.
type Report struct {
	Processor, Wall      time.Duration // of all the runs but one, which warms up
	IdleBytes, PeakBytes int64         // resident, before those runs and at most
}

// Measure makes the runs and prints the report.
func Measure(extract func(context.Context) (Ticket, error)) {
	run := func() {
		ticket, err := extract(context.Background())
		if err != nil || ticket.Priority != "high" {
			log.Fatalf("got %+v and %v", ticket, err)
		}
	}
	run()
	if *profile != "" {
		file, err := os.Create(*profile)
		must(err)
		must(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}

	report := Report{IdleBytes: memory("VmRSS")}
	usedBefore := processorTime()
	began := time.Now()
	var started atomic.Int64
	var workers sync.WaitGroup
	for range *atOnce {
		workers.Go(func() {
			for started.Add(1) <= int64(*runs) {
				run()
			}
		})
	}
	workers.Wait()
	report.Wall = time.Since(began)
	report.Processor = processorTime() - usedBefore
	report.PeakBytes = memory("VmHWM")
	must(json.NewEncoder(os.Stdout).Encode(report))
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// memory reads the process's status. The peak that getrusage gives can be the parent's.
func memory(field string) int64 {
	status, err := os.ReadFile("/proc/self/status")
	must(err)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes int64
	_, err = fmt.Sscan(rest, &kibibytes)
	must(err)
	return kibibytes << 10
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
