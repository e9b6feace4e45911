package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
)

// BenchmarkRowsMemory compares a batch with one of ten times the rows.
func BenchmarkRowsMemory(b *testing.B) {
	small, large := commandBatch(b, 1000), commandBatch(b, 10_000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small.own, "MiB-at-1000")
	b.ReportMetric(large.own, "MiB-at-10000")
	b.ReportMetric(large.own/small.own, "times-the-memory")
	b.ReportMetric(large.withCodex/small.withCodex, "times-with-Codex")
	b.ReportMetric(small.rate, "rows/s-at-1000")
	b.ReportMetric(large.rate, "rows/s-at-10000")
}

// BenchmarkRowsRate compares the command with a loop over the library that has the same
// pool and books. They take turns, since a machine's speed drifts by more than they differ.
func BenchmarkRowsRate(b *testing.B) {
	const rows, pairs = 1000, 4
	var command, library float64
	for range pairs / 2 {
		command += commandBatch(b, rows).rate
		library += libraryBatch(b, rows) + libraryBatch(b, rows)
		command += commandBatch(b, rows).rate
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(command/pairs, "rows/s")
	b.ReportMetric(library/pairs, "library-rows/s")
	b.ReportMetric(command/library, "times-the-rate")
}

// A footprint is a batch's rows a second, and its peak resident memory in MiB.
type footprint struct{ rate, own, withCodex float64 }

func commandBatch(b *testing.B, rows int) (f footprint) {
	d := newDesk(b, answers())
	d.rows(numbered(rows)...)
	c := d.command(extractRows + "-o out.csv")
	began := time.Now()
	pid := c.start().Process.Pid

	// The peak that wait reports would include Codex's, and this process's at the fork.
	ended := make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for n, ticks := 0, time.Tick(20*time.Millisecond); ; n++ {
			f.own = max(f.own, mebibytes(pid, "VmHWM"))
			if n%50 == 0 {
				var sum float64
				for _, pid := range testenv.Processes("XDG_DATA_HOME=" + d.data) {
					sum += mebibytes(pid, "VmRSS")
				}
				f.withCodex = max(f.withCodex, sum)
			}
			select {
			case <-ticks:
			case <-ended:
				return
			}
		}
	})
	defer sampling.Wait()
	defer close(ended)
	c.ends(exitDone, fmt.Sprintf("%d done, 0 failed", rows))
	f.rate = float64(rows) / time.Since(began).Seconds()
	testenv.Equal(b, "lines", strings.Count(d.read("out.csv"), "\n"), rows+1)
	return
}

var statusField = regexp.MustCompile(`(\w+):\s+(\d+) kB`)

// mebibytes is zero for a process that has ended.
func mebibytes(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for _, match := range statusField.FindAllStringSubmatch(string(status), -1) {
		if match[1] == field {
			return testenv.Must(strconv.ParseFloat(match[2], 64)) / 1024
		}
	}
	return 0
}

// libraryBatch returns the rows a second.
func libraryBatch(b *testing.B, rows int) float64 {
	d := newDesk(b, answers())
	var runs []terra.ToolRun
	for _, text := range numbered(rows) {
		runs = append(runs, terra.ToolRun{
			Input: text, ToolName: toolName, ToolDescription: toolDescription, InputSchema: []byte(testSchema), Attempts: 2,
		})
	}
	began := time.Now()
	books := testenv.Must(booksFlag{filepath.Join(d.data, "books.db")}.open(b.Context(), true))
	pool := terra.NewPool(terra.PoolConfig{})
	client := testenv.Must(terra.Open(b.Context(), terra.Config{
		Ledger: books.Ledger, Pool: pool, OneRound: true, Executable: d.codex, CodexHome: d.provider.Home, Timeout: time.Minute,
	}))
	for ended := range terra.Each(b.Context(), slices.Values(runs), 8, client.Run) {
		testenv.Equal(b, "error", ended.Err, nil)
	}
	testenv.Equal(b, "error", pool.Close(b.Context()), nil)
	testenv.Equal(b, "error", books.Shutdown(b.Context()), nil)
	testenv.Equal(b, "error", books.store.Close(), nil)
	return float64(rows) / time.Since(began).Seconds()
}
