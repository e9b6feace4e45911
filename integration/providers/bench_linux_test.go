package providers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/integration/providers/load"
)

// Each client is a program of its own, so that neither's memory counts for the other.
// The provider is in the benchmark's process, and counts for neither.

// runs is the size of a batch.
const runs = 5000

func build(b *testing.B, program string, flags ...string) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), program)
	args := slices.Concat([]string{"build", "-o", path}, flags, []string{"./" + program})
	if out, err := exec.CommandContext(b.Context(), "go", args...).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return path
}

// benchProvider returns the URL of a provider that answers at once.
func benchProvider(b *testing.B) string {
	round := fakeserver.Call("record", load.Answer)
	provider := fakeserver.NewProvider(fakeserver.Script{Rounds: []fakeserver.Round{round}, Unrecorded: true})
	b.Cleanup(provider.Close)
	return provider.URL
}

// slowProvider begins each response at once, as OpenAI does, and ends it after a second.
// On a slow machine it waits longer, until all the runs are in flight together.
func slowProvider(b *testing.B) string {
	const begun = "event: response.output_item.added\ndata: {}\n\n"
	ended := fmt.Sprintf("event: response.completed\ndata: "+`{"response":{"usage":{"input_tokens":90,"output_tokens":9},`+
		`"output":[{"type":"message","content":[{"type":"output_text","text":%q}]}]}}`+"\n\n", load.Answer)
	var requests atomic.Int64
	all := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, begun)
		_ = http.NewResponseController(w).Flush()
		number := requests.Add(1) - 1 // the first warms up
		if number == runs {
			close(all)
		}
		time.Sleep(time.Second)
		if number > 0 {
			select {
			case <-all:
			case <-r.Context().Done():
			}
		}
		_, _ = io.WriteString(w, ended)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func measure(b *testing.B, program, provider string, atOnce int, flags ...string) (report load.Report) {
	b.Helper()
	args := []string{"-url", provider + "/v1", "-key", fakeserver.Key, "-runs", strconv.Itoa(runs), "-at-once", strconv.Itoa(atOnce)}
	cmd := exec.CommandContext(b.Context(), program, append(args, flags...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &report)
	}
	if err != nil {
		b.Fatal(err)
	}
	return report
}

func median(reports []load.Report, figure func(load.Report) float64) float64 {
	var figures []float64
	for _, report := range reports {
		figures = append(figures, figure(report))
	}
	slices.Sort(figures)
	return figures[len(figures)/2]
}

func BenchmarkSideBySide(b *testing.B) {
	const atOnce, batches = 16, 7
	provider := benchProvider(b)
	terraProgram := build(b, "terra-load")
	openAIProgram := build(b, "openai-load")
	var ours, theirs []load.Report
	for range batches {
		ours = append(ours, measure(b, terraProgram, provider, atOnce))
		theirs = append(theirs, measure(b, openAIProgram, provider, atOnce))
	}

	compare := func(unit string, most float64, figure func(load.Report) float64) {
		ratio := median(ours, figure) / median(theirs, figure)
		b.ReportMetric(median(ours, figure), "terra-"+unit)
		b.ReportMetric(median(theirs, figure), "openai-go-"+unit)
		if ratio > most {
			b.Errorf("Terra takes %.2f times openai-go's %s, and may take %.1f", ratio, unit, most)
		}
	}
	compare("cpu-µs/run", 1.5, func(r load.Report) float64 { return float64(r.Processor.Microseconds()) / runs })
	compare("peak-MiB", 2, func(r load.Report) float64 { return float64(r.PeakBytes) / (1 << 20) })
	b.ReportMetric(0, "ns/op")
}

func BenchmarkFiveThousandAtOnce(b *testing.B) {
	report := measure(b, build(b, "terra-load"), slowProvider(b), runs)
	each := float64(report.PeakBytes-report.IdleBytes) / runs / 1000
	b.ReportMetric(each, "KB/run")
	b.ReportMetric(report.Wall.Seconds(), "seconds")
	b.ReportMetric(0, "ns/op")
	if each >= 100 {
		b.Errorf("a run takes %.0f KB, and must take under 100", each)
	}
}

func BenchmarkBooks(b *testing.B) {
	const atOnce = 16
	provider := benchProvider(b)
	inMemory := build(b, "terra-load")
	onDisk := build(b, "terra-load", "-tags", "sqlite")
	books := func() string { return "-books=" + filepath.Join(b.TempDir(), "books.db") }
	for _, c := range []struct {
		name, program string
		flags         []string
	}{
		{"memory", inMemory, nil},
		{"memory with a budget", inMemory, []string{"-budget"}},
		{"SQLite", onDisk, []string{books()}},
		{"SQLite with a budget", onDisk, []string{books(), "-budget"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			report := measure(b, c.program, provider, atOnce, c.flags...)
			b.ReportMetric(runs/report.Wall.Seconds(), "runs/s")
			b.ReportMetric(float64(report.Processor.Microseconds())/runs, "cpu-µs/run")
			b.ReportMetric(0, "ns/op")
		})
	}
}
