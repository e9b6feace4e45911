package transports_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// A strike is what happens to the provider's second response, once so many of its events have arrived.
type strike struct {
	events int
	half   bool   // of the next event arrives too
	reset  bool   // the connection breaks, where otherwise the body would end
	stop   func() // if set, the provider hangs and this ends the run

	requests int
	struck   bool // false if the response had no more events
}

// A saboteur stands between a client and the provider, and strikes.
type saboteur struct {
	provider string

	mu   sync.Mutex
	next *strike
}

// sabotage puts a saboteur before the rig's provider.
func sabotage(r *rig.Rig) *saboteur {
	s := &saboteur{provider: r.Provider.URL, next: &strike{}}
	server := httptest.NewServer(s)
	r.TB.Cleanup(server.Close)
	switch r.Config.Provider.(type) {
	case terra.OpenAI:
		r.Config.Provider = terra.OpenAI{BaseURL: server.URL + "/v1", APIKey: fake.Key}
	case terra.Ollama:
		r.Config.Provider = terra.Ollama{URL: server.URL}
	default:
		path := filepath.Join(r.CodexHome, "config.toml")
		config := string(testenv.Must(os.ReadFile(path)))
		rig.WriteFile(r.TB, path, strings.Replace(config, s.provider+"/v1", server.URL+"/v1", 1))
	}
	return s
}

func (s *saboteur) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := testenv.Must(http.NewRequestWithContext(r.Context(), r.Method, s.provider+r.URL.Path, r.Body))
	request.Header = r.Header
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return // the client has hung up
	}
	body, _ := io.ReadAll(response.Body)
	_ = response.Body.Close()
	kind := response.Header.Get("Content-Type")
	w.Header().Set("Content-Type", kind)
	w.WriteHeader(response.StatusCode)

	separator := map[string]string{"text/event-stream": "\n\n", "application/x-ndjson": "\n"}[kind]
	events := bytes.SplitAfter(body, []byte(separator))
	k, due := s.due(separator != "", len(events)-1)
	if !due {
		_, _ = w.Write(body)
		return
	}
	_, _ = w.Write(bytes.Join(events[:k.events], nil))
	if cut := events[k.events]; k.half {
		_, _ = w.Write(cut[:len(cut)/2])
	}
	_ = http.NewResponseController(w).Flush()
	if k.reset {
		panic(http.ErrAbortHandler)
	}
	if k.stop != nil {
		k.stop()
		<-r.Context().Done()
	}
}

// due counts a response, and returns the strike if it is for this one.
func (s *saboteur) due(isRound bool, events int) (strike, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !isRound {
		return strike{}, false
	}
	s.next.requests++
	if s.next.requests != 2 || s.next.events >= events {
		return strike{}, false
	}
	s.next.struck = true
	return *s.next, true
}

// swap sets the next strike, and returns what became of the last.
func (s *saboteur) swap(k strike) strike {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := *s.next
	s.next = &k
	return last
}

// The first response is an invalid answer, and the second is struck. Only Codex asks again.
func TestAMishapAtEveryEvent(t *testing.T) {
	t.Parallel()
	for _, mishap := range []string{"end", "end in mid-event", "reset", "cancel", "timeout"} {
		t.Run(mishap, func(t *testing.T) {
			t.Parallel()
			rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
				r := on(t, rig.Rounds(bad, good, good))
				r.OneRound = true
				s := sabotage(r)
				events := 0
				for strikeOnce(r, s, mishap, events) {
					events++
				}
				if events < 2 {
					t.Errorf("the response had %d events", events)
				}
			})
		})
	}
}

func strikeOnce(r *rig.Rig, s *saboteur, mishap string, events int) (struck bool) {
	ctx, expire := rig.Expirable(r.TB)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	k := strike{events: events, half: mishap == "end in mid-event", reset: mishap == "reset"}
	want := terra.ReasonProviderUnavailable
	switch mishap {
	case "cancel":
		k.stop = cancel
		want = terra.ReasonCanceled
	case "timeout":
		k.stop = expire
		want = terra.ReasonTimeout
	}
	s.swap(k)
	r.Ledger = ledger.New()
	run := rig.Report
	run.Attempts = 2
	_, err := r.Client().Run(ctx, run)
	k = s.swap(strike{})
	if !k.struck {
		testenv.Equal(r.TB, "the error of a whole response", err, nil)
		return false
	}

	at := fmt.Sprintf("after %d events: ", events)
	if k.requests == 3 {
		want = ""
	}
	if reason(err) != want {
		r.TB.Errorf("%serror: %v, want %q", at, err, want)
	}
	bill := r.Bill()
	testenv.Equal(r.TB, at+"billed rounds", len(bill.Rounds), k.requests-1)
	testenv.Equal(r.TB, at+"lost requests", bill.LostRequests, 1)
	testenv.Equal(r.TB, at+"completeness", bill.Completeness, ledger.Partial)
	testenv.Equal(r.TB, at+"the bill has an estimate", bill.EstimatedCents.IsPositive(), true)
	return true
}
