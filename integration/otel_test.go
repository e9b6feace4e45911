package integration_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
	"github.com/codex-terra/terra/worker/otelterra"
)

const (
	traceID  = "0af7651916cd43dd8448eb211c80319c"
	parentID = "b7ad6b7169203331"
)

// observed is what one job has left behind.
type observed struct {
	span         tracetest.SpanStub
	attributes   map[attribute.Key]string
	metrics      map[string]float64 // sums, by name and token type or error type
	bill, result *message.Message
}

// observe has a worker handle one traced job. ctx stands for a router's middleware.
func observe(ctx context.Context, t *testing.T, model string, s fakeserver.Script) observed {
	spans := tracetest.NewInMemoryExporter()
	reader := sdkmetric.NewManualReader()
	observer := testenv.Must(otelterra.NewObserver(
		sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans)), sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))))
	fake := fakeserver.New(s)
	defer fake.Close()
	client := testenv.Must(terra.New(terra.Config{
		Ledger: ledger.New(), Executable: fake.Executable, Env: fake.Env, Timeout: time.Minute, Model: model, Observer: observer,
	}))
	pubsub := gochannel.NewGoChannel(gochannel.Config{}, nil)
	t.Cleanup(func() { check(pubsub.Close()) })
	bills := testenv.Must(pubsub.Subscribe(ctx, ledger.Topic))
	results := testenv.Must(pubsub.Subscribe(ctx, worker.ResultTopic))

	job := testenv.Must(worker.EncodeJob(newJob("j", "Ship it to Lima", map[string]string{"city": "Lima"})))
	job.Metadata = message.Metadata{"traceparent": "00-" + traceID + "-" + parentID + "-01", "tracestate": "a=b"}
	job.SetContext(ctx)
	check(testenv.Must(worker.New(worker.Config{Run: client.Run, Publisher: pubsub, MaxAttempts: 1})).Handle(job))

	if n := len(spans.GetSpans()); n != 1 {
		t.Fatalf("got %d spans, want 1", n)
	}
	o := observed{spans.GetSpans()[0], map[attribute.Key]string{}, map[string]float64{}, <-bills, <-results}
	for _, a := range o.span.Attributes {
		o.attributes[a.Key] = fmt.Sprint(a.Value.AsInterface())
	}
	var collected metricdata.ResourceMetrics
	check(reader.Collect(ctx, &collected))
	testenv.Equal(t, "the telemetry has the user's text", strings.Contains(fmt.Sprint(o.attributes, o.span, collected), "Lima"), false)
	for _, m := range collected.ScopeMetrics[0].Metrics {
		name := func(attributes attribute.Set, key attribute.Key) string {
			v, _ := attributes.Value(key)
			return strings.TrimSpace(m.Name + " " + v.AsString())
		}
		switch data := m.Data.(type) {
		case metricdata.Histogram[int64]:
			for _, p := range data.DataPoints {
				o.metrics[name(p.Attributes, "gen_ai.token.type")] = float64(p.Sum)
			}
		case metricdata.Histogram[float64]: // a duration's count is exact, and its sum is not
			o.metrics[name(data.DataPoints[0].Attributes, "error.type")] = float64(data.DataPoints[0].Count)
		case metricdata.Sum[float64]:
			o.metrics[m.Name] = data.DataPoints[0].Value
		}
	}
	return o
}

func TestTelemetry(t *testing.T) {
	t.Run("the trace passes from job to span to bill and result", func(t *testing.T) {
		o := observe(t.Context(), t, "", script())
		testenv.Equal(t, "the span's parent", o.span.Parent.SpanID().String(), parentID)
		want := "00-" + traceID + "-" + o.span.SpanContext.SpanID().String() + "-01"
		for _, headers := range []map[string]string{o.bill.Metadata, o.result.Metadata, testenv.Must(ledger.Decode(o.bill)).Metadata} {
			testenv.Equal(t, "traceparent", headers["traceparent"], want)
			testenv.Equal(t, "tracestate", headers["tracestate"], "a=b")
		}
	})
	t.Run("a span in the context outranks the job's headers", func(t *testing.T) {
		ctx, parent := sdktrace.NewTracerProvider().Tracer("router").Start(t.Context(), "process")
		o := observe(ctx, t, "", script())
		testenv.Equal(t, "the span's parent", o.span.Parent.SpanID(), parent.SpanContext().SpanID())
		testenv.Equal(t, "the bill's tracestate", o.bill.Metadata["tracestate"], "")
	})
	t.Run("a span names a direct provider, and has the estimate apart", func(t *testing.T) {
		spans := tracetest.NewInMemoryExporter()
		observer := testenv.Must(otelterra.NewObserver(sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans)), sdkmetric.NewMeterProvider()))
		server := fakeserver.NewProvider(fakeserver.Script{Rounds: []fakeserver.Round{{Failure: fakeserver.EarlyBreak}}})
		defer server.Close()
		for name, provider := range map[string]terra.Provider{
			"openai": terra.OpenAI{APIKey: fakeserver.Key, BaseURL: server.URL + "/v1"},
			"ollama": terra.Ollama{URL: server.URL},
		} {
			spans.Reset()
			client := testenv.Must(terra.New(terra.Config{
				Provider: provider, Model: terra.DefaultModel, Ledger: ledger.New(), Timeout: time.Minute, Observer: observer,
			}))
			_, err := terra.Extract[struct{ City string }](t.Context(), client, terra.Extraction{Input: "Ship it to " + name})
			testenv.Equal(t, "it failed", err != nil, true)
			span := spans.GetSpans()[0]
			attributes := attribute.NewSet(span.Attributes...)
			named, _ := attributes.Value("gen_ai.provider.name")
			testenv.Equal(t, "the span", span.Name+" "+named.AsString(), "invoke_agent terra "+name)
			testenv.Equal(t, "it has an estimate", attributes.HasValue("terra.cost.estimated_cents"), name == "openai")
		}
	})
	t.Run("token counts are inclusive", func(t *testing.T) {
		o := observe(t.Context(), t, "", script())
		testenv.Equal(t, "name", o.span.Name, "invoke_agent codex")
		testenv.Equal(t, "attributes", fmt.Sprint(o.attributes), fmt.Sprint(map[string]string{
			"gen_ai.operation.name": "invoke_agent", "gen_ai.provider.name": "openai", "gen_ai.agent.name": "codex",
			"gen_ai.request.model": terra.DefaultModel, "gen_ai.conversation.id": testenv.Must(ledger.Decode(o.bill)).ThreadID,
			"gen_ai.usage.input_tokens": "1777", "gen_ai.usage.cache_read.input_tokens": "200", "gen_ai.usage.cache_creation.input_tokens": "300",
			"gen_ai.usage.cache_write.input_tokens": "300", "gen_ai.usage.output_tokens": "50", "gen_ai.usage.reasoning.output_tokens": "20",
			"terra.operation": "run tool", "terra.bill.id": o.bill.UUID, "terra.bill.completeness": "complete", "terra.cost.cents": "0.3944",
		}))
		testenv.Equal(t, "metrics", fmt.Sprint(o.metrics), fmt.Sprint(map[string]float64{
			"gen_ai.client.operation.duration": 1, "terra.cost": 0.3944,
			"gen_ai.client.token.usage input": 1777, "gen_ai.client.token.usage output": 50,
		}))
	})
	t.Run("a failure has its reason, and unknown usage is not zero", func(t *testing.T) {
		o := observe(t.Context(), t, "", fakeserver.Script{Rounds: []fakeserver.Round{{Failure: fakeserver.RateLimit}}})
		testenv.Equal(t, "status", o.span.Status, sdktrace.Status{Code: codes.Error, Description: "rate_limit"})
		testenv.Equal(t, "error type", o.attributes["error.type"], "rate_limit")
		testenv.Equal(t, "input tokens", o.attributes["gen_ai.usage.input_tokens"], "")
		testenv.Equal(t, "metrics", fmt.Sprint(o.metrics), "map[gen_ai.client.operation.duration rate_limit:1]")
	})
	t.Run("an unpriced model has tokens and no cost", func(t *testing.T) {
		o := observe(t.Context(), t, "another-model", script())
		_, costed := o.metrics["terra.cost"]
		testenv.Equal(t, "input tokens", o.attributes["gen_ai.usage.input_tokens"], "1777")
		testenv.Equal(t, "has a cost", costed || o.attributes["terra.cost.cents"] != "", false)
	})
}

func TestPoolTelemetry(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	metrics := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	collect := func() string {
		var collected metricdata.ResourceMetrics
		check(reader.Collect(t.Context(), &collected))
		values := map[string]int64{}
		for _, m := range collected.ScopeMetrics[0].Metrics {
			for _, p := range m.Data.(metricdata.Sum[int64]).DataPoints {
				name, _ := p.Attributes.Value("terra.pool.name")
				values[name.AsString()+strings.TrimPrefix(m.Name, "terra.pool")] = p.Value
			}
		}
		return fmt.Sprint(values)
	}
	const idle = "idle.processes:0 idle.queued:0 idle.threads:0]"
	testenv.Must(otelterra.ObservePool(metrics, terra.NewPool(terra.PoolConfig{}), "idle"))
	pool := terra.NewPool(terra.PoolConfig{Processes: 1, ThreadsPerProcess: 2})
	registration := testenv.Must(otelterra.ObservePool(metrics, pool, "busy"))

	fake := fakeserver.New(fakeserver.Script{Rounds: []fakeserver.Round{{Failure: fakeserver.Hang}}})
	defer fake.Close()
	client := testenv.Must(terra.New(terra.Config{Ledger: ledger.New(), Executable: fake.Executable, Env: fake.Env, Timeout: time.Hour, Pool: pool}))
	ctx, cancel := context.WithCancel(t.Context())
	var runs sync.WaitGroup
	for range 5 {
		runs.Go(func() {
			_, _ = client.Run(ctx, terra.ToolRun{Input: "Wait.", ToolName: "report", ToolDescription: "Report.", InputSchema: []byte(`{}`)})
		})
	}
	await(t, "the pool is full", func() bool { return pool.Stats() == terra.PoolStats{Processes: 1, Threads: 2, Queued: 3} })
	testenv.Equal(t, "when it is full", collect(), "map[busy.processes:1 busy.queued:3 busy.threads:2 "+idle)

	cancel()
	runs.Wait()
	check(pool.Close(t.Context()))
	testenv.Equal(t, "when it is closed", collect(), "map[busy.processes:0 busy.queued:0 busy.threads:0 "+idle)
	check(registration.Unregister())
	testenv.Equal(t, "when it is unregistered", collect(), "map["+idle)
}
