package direct_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// OpenAI and Azure tell of a limit on tokens in the stream, after HTTP 200.
func TestARateLimitInTheStreamIsARefusalWithItsDelay(t *testing.T) {
	t.Parallel()
	failed := func(cause string) string {
		return `data: {"type":"response.failed","response":{"status":"failed","output":[],"usage":null,"error":` + cause + "}}\n\n"
	}
	event := func(cause string) string { return `data: {"type":"error","error":` + cause + "}\n\n" }
	const limit = `{"type":"too_many_requests","code":"rate_limit_exceeded"}`
	for name, c := range map[string]struct{ retryAfter, stream string }{
		"in the header":          {"3600", failed(limit)},
		"after an empty failure": {"3600", failed("null") + event(limit)},
		"known by its type":      {"3600", event(`{"type":"too_many_requests","code":"no_capacity"}`)},
		"in OpenAI's message":    {"", failed(`{"code":"rate_limit_exceeded","message":"Please try again in 59m59.5s. Visit us."}`)},
		"in Azure's message":     {"", failed(`{"code":"rate_limit_exceeded","message":"Please retry after 3600 seconds."}`)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := handle(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", c.retryAfter)
				_, _ = fmt.Fprint(w, c.stream)
			})
			_, err := extract(t, clientOf(onOpenAI(url)))
			e := wantReason(t, err, terra.ReasonRateLimit)
			testenv.Equal(t, "the bill", e.Bill.Completeness, ledger.Complete)
			testenv.Equal(t, "the wait", time.Until(e.ResetsAt).Round(10*time.Minute), time.Hour)
		})
	}
}

func TestARequestOverTheWholeRateLimitIsNotSentAgain(t *testing.T) {
	t.Parallel()
	tooLarge := func(requested int) fake.Round {
		round := refusal(429, 1, "0")
		round.Error.Code = "rate_limit_exceeded"
		round.Error.Message = fmt.Sprintf("Request too large for m on tokens per min (TPM): Limit 30000, Requested %d.", requested)
		return round
	}
	_, err := extract(t, clientOf(onOpenAI(serve(t, tooLarge(30001), answer).URL)))
	rig.Contains(t, "the error", wantReason(t, err, terra.ReasonContextExceeded).Error(), "Limit 30000", "limit on output")
	mustExtract(t, clientOf(onOpenAI(serve(t, tooLarge(30000), answer).URL)))
}

func TestARateLimitHoldsBackARunThatHasWaitedForMoney(t *testing.T) {
	t.Parallel()
	const runs = 4
	var requests, begun atomic.Int32
	config := onOpenAI(handle(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		for begun.Load() < runs {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(50 * time.Millisecond) // for the others to reach the books
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	config.Ledger.SetBudget("tenant", "acme", cents("10")) // the first run holds all of it
	client := clientOf(config)
	errs := make(chan error)
	for range runs {
		go func() {
			begun.Add(1)
			_, err := extract(t, client)
			errs <- err
		}()
	}
	for range runs {
		_ = wantReason(t, <-errs, terra.ReasonRateLimit)
	}
	testenv.Equal(t, "requests", requests.Load(), 1)
}
