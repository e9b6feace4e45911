package stress_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// fast returns a backend whose rigs have a pool with the defaults, and one round.
func fast(on rig.Backend) rig.Backend {
	return func(tb testing.TB, script fake.Script) *rig.Rig {
		r := rig.Pooled(on)(tb, script)
		r.OneRound = true
		return r
	}
}

// batch returns a function that makes so many runs, so many at a time.
func batch(r *rig.Rig, runs, atOnce int) func() {
	client := r.Client()
	return func() {
		for job := range terra.Each(r.TB.Context(), slices.Values(slices.Repeat([]terra.ToolRun{rig.Report}, runs)), atOnce, client.Run) {
			testenv.Equal(r.TB, "error", job.Err, nil)
		}
	}
}

func BenchmarkThroughput(b *testing.B) {
	loop := newBareLoop(b, fast(rig.OnFake), "")
	bare := loop.warm(rig.OnCustomProvider(b, rig.Happy))
	plain := rig.OnCodex(b, rig.Happy)
	both := fast(rig.OnCodex)(b, rig.Happy)
	pooled := *both
	single := *both
	pooled.OneRound = false
	single.Share(terra.PoolConfig{Processes: 1}) // as the bare client has
	plain.MustRun(rig.Report)
	batch(both, 64, 16)()
	single.MustRun(rig.Report)

	const few, many = 48, 200
	cases := []struct {
		name string
		runs float64
		call func()
	}{
		{"default", few, batch(plain, few, 16)},
		{"pool", few * 2, batch(&pooled, few*2, 16)},
		{"fast", many, batch(both, many, 16)},
		{"fast-at-200", many * 2, batch(both, many*2, 200)},
		{"one-process", many, batch(&single, many, 16)},
		{"bare", many, func() { bare(many, 16) }},
	}
	var calls []func()
	for _, c := range cases {
		calls = append(calls, c.call)
	}
	rates := map[string]float64{}
	for i, cost := range measure(b, 5, calls...) {
		rates[cases[i].name] = cases[i].runs * 1000 / cost.ms
		b.ReportMetric(rates[cases[i].name], "runs/s-"+cases[i].name)
	}
	b.ReportMetric(rates["fast"]/rates["default"], "times-default")
	b.ReportMetric(rates["fast"]/rates["bare"], "times-bare")
	b.ReportMetric(rates["one-process"]/rates["bare"], "one-process-times-bare")
}

var privateLine = regexp.MustCompile(`Private_(?:Clean|Dirty): +(\d+) kB`)

// privateMB is the memory that only this process has, and that only the rig's have.
func privateMB(r *rig.Rig) (host, codex float64) {
	of := func(pid string) (mb float64) {
		rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // a process may have ended
		for _, line := range privateLine.FindAllSubmatch(rollup, -1) {
			mb += testenv.Must(strconv.ParseFloat(string(line[1]), 64)) * 1024 / 1e6
		}
		return mb
	}
	for _, pid := range testenv.Processes(r.Marker) {
		codex += of(fmt.Sprint(pid))
	}
	return of("self"), codex
}

// sampleMemory returns what privateMB says five times a second, while work runs.
func sampleMemory(r *rig.Rig, work func()) (host, codex []float64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return host, codex
		case <-time.After(200 * time.Millisecond):
			h, c := privateMB(r)
			host = append(host, h)
			codex = append(codex, c)
		}
	}
}

func BenchmarkMemoryAtOnce(b *testing.B) {
	testenv.NeedProc(b)
	b.ReportMetric(0, "ns/op")
	slow := rig.GoodCall
	slow.Delay = time.Second
	r := fast(rig.OnCodex)(b, rig.Rounds(slow))
	debug.FreeOSMemory()
	before, _ := privateMB(r)
	host, codex := sampleMemory(r, batch(r, 800, 200))
	b.ReportMetric((slices.Max(host)-before+slices.Max(codex))/200, "peak-MB/run")
}

func BenchmarkMemoryOverTime(b *testing.B) {
	testenv.NeedProc(b)
	b.ReportMetric(0, "ns/op")
	r := fast(rig.OnCodex)(b, rig.Happy)
	r.Ledger = ledger.New(ledger.WithWindow(10))
	thousand := batch(r, 1000, 16)
	for n := 1; n <= 10; n++ {
		// The provider, which is in this process, keeps each request.
		_, codex := sampleMemory(r, thousand)
		heap := rig.LiveHeap()
		for _, request := range r.Provider.Requests() {
			heap -= int64(cap(request))
		}
		if n == 2 || n == 10 {
			b.ReportMetric(median(codex), fmt.Sprintf("codex-MB-at-%d000", n))
			b.ReportMetric(float64(heap)/1e6, fmt.Sprintf("heap-MB-at-%d000", n))
		}
	}
}
