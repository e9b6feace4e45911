package otelterra_test

import (
	"maps"
	"testing"

	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/worker/otelterra"
)

// The tests that need the SDK are in the integration module.
func TestMain(m *testing.M) { testenv.Main(m) }

func TestNoOpProvidersLeaveMetadataAlone(t *testing.T) {
	observe, err := otelterra.NewObserver(tracenoop.NewTracerProvider(), metricnoop.NewMeterProvider())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []map[string]string{
		{},
		{"traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "tracestate": "a=b", "job_id": "j"},
	} {
		got := maps.Clone(want)
		_, end := observe(t.Context(), terra.Operation{Metadata: got})
		end(nil, nil)
		if !maps.Equal(got, want) {
			t.Errorf("Metadata = %v, want %v", got, want)
		}
	}
}

func TestProvidersAreRequired(t *testing.T) {
	if _, err := otelterra.NewObserver(tracenoop.NewTracerProvider(), nil); err == nil {
		t.Error("NewObserver took a nil provider")
	}
	if _, err := otelterra.ObservePool(nil, terra.NewPool(terra.PoolConfig{}), "main"); err == nil {
		t.Error("ObservePool took a nil provider")
	}
	if _, err := otelterra.ObservePool(metricnoop.NewMeterProvider(), nil, "main"); err == nil {
		t.Error("ObservePool took a nil pool")
	}
}
