package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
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
	small := commandBatch(b, 1000)
	large := commandBatch(b, 10_000)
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

// BenchmarkLargeFilesMemory reports the command's peak memory for files at the
// limits, as on a machine with 32 cores.
func BenchmarkLargeFilesMemory(b *testing.B) {
	for name, fill := range map[string]func(d *desk){"images": writeLargeImages, "texts": writeLargeTexts} {
		b.Run(name, func(b *testing.B) {
			script := answers()
			script.Unrecorded = true
			d := withoutCodex(b, script)
			d.env = append(d.env, "GOMAXPROCS=32")
			fill(d)
			c := d.command(extract + "in --provider openai -o out.jsonl -j 16").start()
			var peak float64
			for now := mebibytes(c.Process.Pid, "VmHWM"); now > 0; now = mebibytes(c.Process.Pid, "VmHWM") {
				peak = now
				time.Sleep(20 * time.Millisecond)
			}
			c.ends(exitDone)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(peak, "MiB")
		})
	}
}

func writeLargeImages(d *desk) {
	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	testenv.Equal(d, "error", encoder.Encode(&file, image.NewNRGBA64(image.Rect(0, 0, 8000, 8000))), nil)
	for i := range 4 {
		d.write(fmt.Sprintf("in/%d.png", i), file.String()+strings.Repeat("\x00", i)) // so that no two are identical
	}
}

func writeLargeTexts(d *desk) {
	const line = "The parties agree as follows, on 20 May 2014.\n"
	const textBytes = 31 << 20 // just under what a file may give
	for i := range 9 {
		d.write(fmt.Sprintf("in/%d.txt", i), strconv.Itoa(i)+strings.Repeat(line, textBytes/len(line)))
	}
}
