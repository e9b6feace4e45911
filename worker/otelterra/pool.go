package otelterra

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/codex-terra/terra"
)

// ObservePool reports [terra.Pool.Stats] at each collection, as terra.pool.processes,
// terra.pool.threads and terra.pool.queued. Give each pool its own name: it becomes
// the attribute terra.pool.name. Unregister the result when the pool is closed.
func ObservePool(metrics metric.MeterProvider, pool *terra.Pool, name string) (metric.Registration, error) {
	if metrics == nil || pool == nil {
		return nil, errors.New("otelterra: the provider and the pool are required")
	}
	meter := metrics.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	// These are no gauges, because their sum over a fleet has a meaning.
	processes, processesErr := meter.Int64ObservableUpDownCounter("terra.pool.processes",
		metric.WithUnit("{process}"), metric.WithDescription("The Codex processes that a pool has alive."))
	threads, threadsErr := meter.Int64ObservableUpDownCounter("terra.pool.threads",
		metric.WithUnit("{thread}"), metric.WithDescription("The runs and turns in flight in a pool."))
	queued, queuedErr := meter.Int64ObservableUpDownCounter("terra.pool.queued",
		metric.WithUnit("{run}"), metric.WithDescription("The runs and turns that wait for room in a pool."))
	if err := errors.Join(processesErr, threadsErr, queuedErr); err != nil {
		return nil, fmt.Errorf("otelterra: %w", err)
	}

	named := metric.WithAttributes(attribute.String("terra.pool.name", name))
	registration, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		stats := pool.Stats()
		o.ObserveInt64(processes, int64(stats.Processes), named)
		o.ObserveInt64(threads, int64(stats.Threads), named)
		o.ObserveInt64(queued, int64(stats.Queued), named)
		return nil
	}, processes, threads, queued)
	if err != nil {
		return nil, fmt.Errorf("otelterra: %w", err)
	}
	return registration, nil
}
