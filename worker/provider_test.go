package worker_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

// refusing answers 401 to so many requests for a round, and passes all others on.
func refusing(times int64, target string) http.HandlerFunc {
	proxy := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(target)))
	var rounds atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.Path != "/api/show" && rounds.Add(1) <= times {
			http.Error(w, "{}", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}
}

// The provider refuses the key three times, which is more often than a job has attempts.
func TestAJobOutlastsARefusedKeyOnEachDirectProvider(t *testing.T) {
	for name, at := range map[string]func(url string) terra.Provider{
		"openai": func(url string) terra.Provider { return terra.OpenAI{APIKey: fakeserver.Key, BaseURL: url + "/v1"} },
		"ollama": func(url string) terra.Provider { return terra.Ollama{URL: url} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider := fakeserver.NewProvider(rig.Rounds(rig.GoodCall))
			defer provider.Close()
			server := httptest.NewServer(refusing(3, provider.URL))
			defer server.Close()
			client := testenv.Must(terra.New(terra.Config{
				Provider: at(server.URL), Model: terra.DefaultModel, Ledger: ledger.New(), Timeout: time.Minute,
			}))
			w, b := newWorker(worker.Config{Run: client.Run, MaxAttempts: 2, Backoff: time.Millisecond})
			testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
			testenv.Equal(t, "Shutdown", w.Shutdown(t.Context()), nil)
			testenv.Equal(t, "arguments", string(b.result(t).Arguments), `{"city":"Oslo"}`)
			bills := b.bills()
			testenv.Equal(t, "bills", len(bills), 4)
			testenv.Equal(t, "the first", bills[0].Outcome+" "+rig.Cents(bills[0].Usage), "unauthorized 0")
			testenv.Equal(t, "the provider", bills[3].Provider, name)
		})
	}
}
