package direct_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

// A replay is an HTTP transport that asks the provider once, and then repeats its answer.
type replay struct{ stream []byte }

func (r *replay) RoundTrip(q *http.Request) (*http.Response, error) {
	if r.stream == nil {
		response := testenv.Must(http.DefaultTransport.RoundTrip(q))
		defer func() { _ = response.Body.Close() }()
		r.stream = testenv.Must(io.ReadAll(response.Body))
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(r.stream))}, nil
}

// BenchmarkExtractWithoutANetwork is Terra's own part of a run, for profiling.
func BenchmarkExtractWithoutANetwork(b *testing.B) {
	provider := fake.NewProvider(fake.Script{Rounds: []fake.Round{answer}})
	defer provider.Close()
	config := onOpenAI("")
	config.Provider = terra.OpenAI{BaseURL: provider.URL + "/v1", APIKey: fake.Key, HTTPClient: &http.Client{Transport: new(replay)}}
	client := clientOf(config)
	b.ReportAllocs()
	for b.Loop() {
		testenv.Must(terra.Extract[ticket](b.Context(), client, terra.Extraction{Input: "My parcel is late.", Labels: acme}))
	}
}
