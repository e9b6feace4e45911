package stress_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// Each benchmark does its own repeats, in turn with its baseline's, and reports
// medians. Run them with "make bench"; docs/performance.md has the figures.

// A cost is what one call took in this process.
type cost struct{ ms, bytes, allocations float64 }

// measure calls the functions in turn, and returns the median cost of each.
func measure(b *testing.B, repeats int, calls ...func()) []cost {
	b.ReportMetric(0, "ns/op")
	samples := make([][3][]float64, len(calls))
	for range repeats {
		for i, call := range calls {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			start := time.Now()
			call()
			took := time.Since(start)
			runtime.ReadMemStats(&after)
			for j, v := range []float64{took.Seconds() * 1000, float64(after.TotalAlloc - before.TotalAlloc), float64(after.Mallocs - before.Mallocs)} {
				samples[i][j] = append(samples[i][j], v)
			}
		}
	}
	var costs []cost
	for _, s := range samples {
		costs = append(costs, cost{median(s[0]), median(s[1]), median(s[2])})
	}
	return costs
}

func median(v []float64) float64 { return slices.Sorted(slices.Values(v))[len(v)/2] }

func running(r *rig.Rig, run terra.ToolRun) func() { return func() { r.MustRun(run) } }

func BenchmarkFirstRequest(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	ours := rig.OnCodex(b, rig.Happy)
	theirs := rig.OnCustomProvider(b, rig.Happy)
	ours.MustRun(rig.Report)

	// Codex's own catalog and prompt. The other settings stay: they keep it on loopback.
	loop := newBareLoop(b, rig.OnFake, string(theirs.Codex("debug", "models", "--bundled")))
	thread := &loop.lines[loop.index("thread/start")]
	*thread = regexp.MustCompile(`"baseInstructions":"[^"]*",|"environments":\[\],`).ReplaceAllString(*thread, "")
	loop.run(theirs)
	b.ReportMetric(float64(len(ours.Provider.Requests()[0])), "bytes")
	b.ReportMetric(float64(len(theirs.Provider.Requests()[0])), "baseline-bytes")
}

func BenchmarkWallTime(b *testing.B) {
	loop := newBareLoop(b, rig.OnFake, "")
	r := rig.OnCodex(b, rig.Happy)
	bare := rig.OnCustomProvider(b, rig.Happy)
	c := measure(b, 61, running(r, rig.Report), func() { loop.run(bare) })
	b.ReportMetric(c[0].ms, "ms")
	b.ReportMetric(c[1].ms, "baseline-ms")
	b.ReportMetric(c[0].ms/c[1].ms, "times-baseline")
}

func flood(deltas int) fake.Script {
	return rig.Faulty(rig.Happy, fake.Fault{
		At: "item/agentMessage/delta", Action: fake.Insert, Times: deltas,
		Text: rig.Notification("item/agentMessage/delta", rig.IDs+`,"itemId":"msg_0123456789","delta":"word "`),
	})
}

func BenchmarkFlood(b *testing.B) {
	const deltas = 500_000
	loop := newBareLoop(b, rig.OnFake, "")
	r := rig.OnFake(b, flood(deltas))
	c := measure(b, 7, running(r, rig.Report), func() { loop.run(r) })
	b.ReportMetric(c[0].ms, "ms")
	b.ReportMetric(c[1].ms, "baseline-ms")
	b.ReportMetric(c[1].ms/c[0].ms, "times-as-fast")
	b.ReportMetric(c[0].allocations/deltas, "allocs/delta")
}

func BenchmarkFloodHeap(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for _, deltas := range []int{500_000, 5_000_000} {
		r := rig.OnFake(b, flood(deltas))
		base := rig.LiveHeap()
		ctx, stop := context.WithCancel(b.Context())
		var sampling sync.WaitGroup
		var samples []float64
		sampling.Go(func() {
			for live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				metrics.Read(live)
				samples = append(samples, float64(int64(live[0].Value.Uint64())-base)/(1<<20))
			}
		})
		_, err := r.Client().Run(ctx, rig.Report)
		stop()
		testenv.Equal(b, "error", err, nil)
		sampling.Wait()
		b.ReportMetric(median(samples), fmt.Sprint("MiB-at-", deltas))
		b.ReportMetric(slices.Max(samples), fmt.Sprint("peak-MiB-at-", deltas))
	}
}

func BenchmarkLongLine(b *testing.B) {
	for name, fault := range map[string]func(text string) fake.Fault{
		"message": func(text string) fake.Fault {
			return rig.Insert(rig.ToolCall, rig.Notification("item/completed", rig.IDs+`,"item":{"type":"agentMessage","text":"`+text+`"}`))
		},
		"call": func(text string) fake.Fault {
			return rig.Replace(rig.ToolCall, `{"id":0,"method":"item/tool/call","params":{`+rig.IDs+`,"callId":"c","tool":"report","arguments":{"city":"`+text+`"}}}`)
		},
		"raw-call": func(text string) fake.Fault {
			text = strings.ReplaceAll(text, `.\n`, `\\n`)
			return rig.Insert(rig.ToolCall, rig.Notification("rawResponseItem/completed", rig.IDs+`,"item":{"type":"function_call","name":"report","arguments":"{\"city\":\"`+text+`\"}"}`))
		},
	} {
		b.Run(name, func(b *testing.B) {
			const size, sentence = 8 << 20, `An escape makes a decoder copy.\n`
			with := func(n int) func() {
				return running(rig.OnFake(b, rig.Faulty(rig.Happy, fault(strings.Repeat(sentence, n/len(sentence))))), rig.Report)
			}
			c := measure(b, 15, with(0), with(size/8), with(size-300))
			b.ReportMetric((c[2].bytes-c[0].bytes)/size, "times-its-size")
			b.ReportMetric(c[1].ms-c[0].ms, "ms/MiB-at-1")
			b.ReportMetric((c[2].ms-c[0].ms)/8, "ms/MiB-at-8")
		})
	}
}

func BenchmarkTenfold(b *testing.B) {
	for name, sized := range map[string]func(scale int) (fake.Script, terra.ToolRun){
		"input": func(scale int) (fake.Script, terra.ToolRun) {
			run := rig.Report
			run.Input = strings.Repeat("ticket.\n", scale*12_500)
			return rig.Happy, run
		},
		"schema": func(scale int) (fake.Script, terra.ToolRun) {
			var properties []string
			for i := range scale * 100 {
				properties = append(properties, fmt.Sprintf(`"field%d":{"type":"string","maxLength":80}`, i))
			}
			run := rig.Report
			run.InputSchema = json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`)
			return rig.Happy, run
		},
		"arguments": func(scale int) (fake.Script, terra.ToolRun) {
			run := rig.Report
			run.InputSchema = json.RawMessage(`{"properties":{"rows":{"items":` + rig.CitySchema + `}}}`)
			return rig.Rounds(fake.Call("report", `{"rows":[`+strings.Repeat(`{"city":"Oslo"},`, scale*1000)+`{"city":""}]}`), rig.Done), run
		},
		"held": func(scale int) (fake.Script, terra.ToolRun) {
			script := flood(scale * 1000)
			script.Faults[0].At = "turn/start"
			return script, rig.Report
		},
	} {
		b.Run(name, func(b *testing.B) {
			with := func(scale int) func() {
				script, run := sized(scale)
				return running(rig.OnFake(b, script), run) // a new client each time, so nothing is cached
			}
			c := measure(b, 15, with(1), with(10))
			b.ReportMetric(c[1].ms/c[0].ms, "times-the-time")
			b.ReportMetric(c[1].bytes/c[0].bytes, "times-the-memory")
		})
	}
}

func BenchmarkCancel(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	r := rig.OnCodex(b, rig.Rounds(rig.Failing(rig.Done, fake.Hang)))
	slowest := time.Duration(0)
	for n := range 20 {
		var canceled time.Time
		ctx := rig.CancelWhen(b, func() bool { canceled = time.Now(); return len(r.Provider.Requests()) > n })
		_, err := r.Client().Run(ctx, rig.Report)
		rig.WantError(b, err, terra.Canceled, terra.ReasonCanceled)
		slowest = max(slowest, time.Since(canceled))
	}
	b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
}
