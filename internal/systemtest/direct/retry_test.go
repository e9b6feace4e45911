package direct_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestOnlyARefusalThatMayPassIsSentAgain(t *testing.T) {
	t.Parallel()
	broken := answer
	broken.Failure = fake.StreamCut
	never := refusal(500, 0, "0")
	never.Error.Header["X-Should-Retry"] = "false"
	for name, c := range map[string]struct {
		round          fake.Round
		reason         terra.Reason // empty for success
		requests, lost int
	}{
		"four rate limits":          {refusal(429, 4, "0"), "", 5, 0},
		"five":                      {refusal(429, 5, "0"), terra.ReasonRateLimit, 5, 0},
		"a server error":            {refusal(503, 1, "0"), "", 2, 0},
		"overloaded, in the stream": {fake.Round{Failure: fake.Overloaded, Times: 1}, "", 2, 0},
		"a bad request":             {refusal(400, 1, "0"), terra.ReasonTurnFailed, 1, 0},
		"no credit":                 {fake.Round{Failure: fake.UsageLimit, Times: 1}, terra.ReasonUsageLimit, 1, 0},
		"the provider says not to":  {never, terra.ReasonProviderUnavailable, 1, 0},
		"no credit at a gateway":    {refusal(402, 1, "0"), terra.ReasonUsageLimit, 1, 0},
		"a gateway's timeout":       {refusal(504, 1, "0"), terra.ReasonProviderUnavailable, 1, 1},
		"Cloudflare's timeout":      {refusal(524, 1, "0"), terra.ReasonProviderUnavailable, 1, 1},
		"a broken stream":           {broken, terra.ReasonProviderUnavailable, 1, 1},
		"an error in mid-stream":    {fake.Round{Error: fake.Error{Code: "server_error"}, Times: 1}, terra.ReasonProviderUnavailable, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider := serve(t, c.round, answer)
			config := onOpenAI(provider.URL)
			if c.reason == "" {
				mustExtract(t, clientOf(config))
			} else {
				_, err := extract(t, clientOf(config))
				_ = wantReason(t, err, c.reason)
			}
			bill := config.Ledger.Events()[0]
			testenv.Equal(t, "requests", len(provider.Requests()), c.requests)
			testenv.Equal(t, "lost requests", bill.LostRequests, c.lost)
			testenv.Equal(t, "the bill is complete", bill.Completeness == ledger.Complete, c.lost == 0)
		})
	}
}

func TestRetryAfterIsWaitedFor(t *testing.T) {
	t.Parallel()
	began := time.Now()
	mustExtract(t, clientOf(onOpenAI(serve(t, refusal(503, 1, "1"), answer).URL)))
	if waited := time.Since(began); waited < time.Second {
		t.Errorf("the retry came after %v", waited)
	}
}

func TestALimitBeyondTheDeadlineFailsEveryRunAtOnce(t *testing.T) {
	t.Parallel()
	provider := serve(t, refusal(429, 1, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), answer)
	client := clientOf(onOpenAI(provider.URL))
	for range 3 {
		_, err := extract(t, client)
		if left := time.Until(wantReason(t, err, terra.ReasonRateLimit).ResetsAt); left < 55*time.Minute || left > time.Hour {
			t.Errorf("the limit resets in %v", left)
		}
	}
	testenv.Equal(t, "requests", len(provider.Requests()), 1)
}

func TestARateLimitHoldsBackTheClientsOtherRuns(t *testing.T) {
	t.Parallel()
	var first atomic.Pointer[time.Time]
	url := handle(t, func(w http.ResponseWriter, _ *http.Request) {
		if first.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After-Ms", "700")
			w.Header().Set("X-Should-Retry", "false")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		if waited := time.Since(*first.Load()); waited < 700*time.Millisecond {
			t.Errorf("a request came %v after the limit", waited)
		}
		sendAnswer(w, "")
	})
	client := clientOf(onOpenAI(url))
	_, err := extract(t, client)
	_ = wantReason(t, err, terra.ReasonRateLimit)
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			if _, err := extract(t, client); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
}

func TestARequestIsLostOnlyIfItCanHaveArrived(t *testing.T) {
	t.Parallel()
	var dials atomic.Int32
	noRoute := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		if dials.Add(1) == 1 {
			return nil, net.ErrClosed
		}
		return nil, &net.DNSError{IsNotFound: true}
	}}
	config := onOpenAI("")
	config.Provider = terra.OpenAI{BaseURL: "http://127.0.0.1:1", APIKey: fake.Key, HTTPClient: &http.Client{Transport: noRoute}}
	_, err := extract(t, clientOf(config))
	testenv.Equal(t, "the unsent run's bill", wantReason(t, err, terra.ReasonProviderUnavailable).Bill.Completeness, ledger.Complete)
	testenv.Equal(t, "dials", dials.Load(), 2)

	url := handle(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err = extract(t, clientOf(onOpenAI(url)))
	testenv.Equal(t, "lost requests", wantReason(t, err, terra.ReasonProviderUnavailable).Bill.LostRequests, 1)
}

func TestRunsShareAConnectionThoughTheStreamEndsLate(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		sendAnswer(w, "")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(5 * time.Millisecond)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	client := clientOf(onOpenAI(server.URL))
	const runs = 12
	for range runs {
		mustExtract(t, client)
	}
	if n := connections.Load(); n > runs/2 { // under load, a few ends come too late
		t.Errorf("%d runs opened %d connections", runs, n)
	}
}
