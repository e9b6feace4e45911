// Package otelterra reports Terra's runs to OpenTelemetry, as spans and metrics
// under the GenAI conventions, version 1.41.0. It also reports the state of a pool.
// It imports only the API, and works with or without package worker.
//
// It records no input, arguments, labels or error text.
package otelterra

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/ledger"
)

const scope = "github.com/codex-terra/terra/worker/otelterra"

type observer struct {
	tracer   trace.Tracer
	duration metric.Float64Histogram
	tokens   metric.Int64Histogram
	cost     metric.Float64Counter
}

// NewObserver returns a value for terra.Config.Observer. Both providers are
// required; pass the API's no-op one to do without a signal.
//
// A run's span is a child of the span in its context or, failing that, of the W3C
// trace context in its Metadata. The span's own context goes on the bill.
func NewObserver(traces trace.TracerProvider, metrics metric.MeterProvider) (terra.Observer, error) {
	if traces == nil || metrics == nil {
		return nil, errors.New("otelterra: both providers are required")
	}
	o := &observer{tracer: traces.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL))}
	meter := metrics.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	var errs [3]error
	o.duration, errs[0] = meter.Float64Histogram("gen_ai.client.operation.duration",
		metric.WithUnit("s"), metric.WithDescription("How long a run took."), buckets(0.01, 2))
	o.tokens, errs[1] = meter.Int64Histogram("gen_ai.client.token.usage",
		metric.WithUnit("{token}"), metric.WithDescription("The input or output tokens of a run."), buckets(1, 4))
	o.cost, errs[2] = meter.Float64Counter("terra.cost",
		metric.WithUnit("{cent}"), metric.WithDescription("The price of runs, rounded. The bills are exact."))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("otelterra: %w", err)
	}
	return o.observe, nil
}

// buckets returns a geometric series of 14 bounds, as the conventions advise.
func buckets(first, factor float64) metric.HistogramOption {
	bounds := make([]float64, 14)
	for i := range bounds {
		bounds[i] = first
		first *= factor
	}
	return metric.WithExplicitBucketBoundaries(bounds...)
}

func (o *observer) observe(ctx context.Context, op terra.Operation) (context.Context, func(*ledger.Event, error)) {
	var w3c propagation.TraceContext
	carrier := propagation.MapCarrier(op.Metadata)
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = w3c.Extract(ctx, carrier)
	}
	// A run can be several model requests: to the conventions, an agent. Codex is an
	// agent that calls OpenAI. With any other provider, the agent is Terra.
	agent := "terra"
	provider := semconv.GenAIProviderNameKey.String(op.Provider)
	if op.Provider == "codex" {
		agent = "codex"
		provider = semconv.GenAIProviderNameOpenAI
	}
	common := []attribute.KeyValue{semconv.GenAIOperationNameInvokeAgent, provider, semconv.GenAIRequestModel(op.Model)}
	began := time.Now()
	ctx, span := o.tracer.Start(ctx, "invoke_agent "+agent, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(common...),
		trace.WithAttributes(semconv.GenAIAgentName(agent), attribute.String("terra.operation", op.Name)))
	if span.SpanContext().IsValid() {
		delete(carrier, "tracestate") // Inject would leave another trace's in place
		w3c.Inject(ctx, carrier)
	}

	return ctx, func(bill *ledger.Event, err error) {
		defer span.End()
		var failure []attribute.KeyValue
		if e, ok := errors.AsType[*terra.Error](err); ok {
			failure = append(failure, semconv.ErrorTypeKey.String(string(e.Reason)))
			span.SetAttributes(failure...)
			span.SetStatus(codes.Error, string(e.Reason))
		}
		o.duration.Record(ctx, time.Since(began).Seconds(), metric.WithAttributes(append(failure, common...)...))
		if bill != nil {
			o.recordBill(ctx, bill, metric.WithAttributes(common...))
		}
	}
}

func (o *observer) recordBill(ctx context.Context, bill *ledger.Event, common metric.MeasurementOption) {
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(
		attribute.String("terra.bill.id", bill.ID),
		attribute.String("terra.bill.completeness", string(bill.Completeness)))
	if bill.ThreadID != "" {
		span.SetAttributes(semconv.GenAIConversationID(bill.ThreadID))
	}
	if bill.ServedModel != "" {
		span.SetAttributes(semconv.GenAIResponseModel(bill.ServedModel))
	}
	if !bill.EstimatedCents.IsZero() {
		span.SetAttributes(attribute.String("terra.cost.estimated_cents", bill.EstimatedCents.String()))
	}
	if len(bill.Rounds) == 0 {
		return // no tokens were reported
	}

	// The conventions' counts overlap as those of the rounds do; the keys of Usage do not.
	var sum ledger.Counts
	for _, round := range bill.Rounds {
		sum.Input += round.Input
		sum.Cached += round.Cached
		sum.CacheWrite += round.CacheWrite
		sum.Output += round.Output
		sum.Reasoning += round.Reasoning
	}
	span.SetAttributes(
		semconv.GenAIUsageInputTokensKey.Int64(sum.Input),
		semconv.GenAIUsageCacheReadInputTokensKey.Int64(sum.Cached),
		semconv.GenAIUsageCacheCreationInputTokensKey.Int64(sum.CacheWrite),
		attribute.Int64("gen_ai.usage.cache_write.input_tokens", sum.CacheWrite), // later conventions' name for it
		semconv.GenAIUsageOutputTokensKey.Int64(sum.Output),
		semconv.GenAIUsageReasoningOutputTokensKey.Int64(sum.Reasoning))
	o.tokens.Record(ctx, sum.Input, common, metric.WithAttributes(semconv.GenAITokenTypeInput))
	o.tokens.Record(ctx, sum.Output, common, metric.WithAttributes(semconv.GenAITokenTypeOutput))

	if cents, known := bill.Usage.Cents(); known {
		span.SetAttributes(attribute.String("terra.cost.cents", cents.String()))
		o.cost.Add(ctx, cents.InexactFloat64(), common)
	}
}
