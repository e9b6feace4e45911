package direct_test

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

// The real server is in integration/providers. These are the states that it passes too quickly.

const llamaProps = `{"chat_template_caps":{"supports_tools":true},"modalities":{"vision":false},"default_generation_settings":{"n_ctx":110}}`

func withoutKey(url string) terra.Config {
	config := onOpenAI(url)
	config.Provider = terra.OpenAI{BaseURL: url + "/v1"}
	return config
}

func TestALlamaCppThatIsLoadingIsWaitedFor(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	url := handle(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			requests.Add(1)
		}
		w.Header().Set("Server", "llama.cpp")
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	_, err := extract(t, clientOf(withoutKey(url)))
	_ = wantReason(t, err, terra.ReasonProviderUnavailable)
	testenv.Equal(t, "requests", requests.Load(), 1)
}

func TestALlamaCppBehindAProxyIsKnownOnceItIsUp(t *testing.T) {
	t.Parallel()
	var isUp atomic.Bool
	client := clientOf(withoutKey(handle(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isUp.Swap(true):
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/props":
			_, _ = fmt.Fprint(w, llamaProps)
		default:
			sendAnswer(w, "")
		}
	})))
	mustExtract(t, client)

	_, err := terra.Extract[ticket](t.Context(), client, terra.Extraction{Images: [][]byte{sample.PNG(sample.Quarters(8, 8))}})
	_ = wantReason(t, err, terra.ReasonModelNotServed)
	_, err = extract(t, client) // its 110 tokens fill the window
	_ = wantReason(t, err, terra.ReasonContextExceeded)
}

func TestARequestIsMadeAgainOnceItsServerIsKnownAsLlamaCpp(t *testing.T) {
	t.Parallel()
	url := handle(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Server", "llama.cpp")
		if r.URL.Path == "/props" {
			return
		}
		request := rig.Decode[map[string]any](t, testenv.Must(io.ReadAll(r.Body)))
		if request["response_format"] == nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		sendAnswer(w, "")
	})
	mustExtract(t, clientOf(onOpenAI(url)))
}
