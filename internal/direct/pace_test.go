package direct

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// starts returns how long each of n requests at once waits.
func starts(t *testing.T, p *pace, n int) string {
	began := time.Now()
	waits := make([]time.Duration, n)
	var requests sync.WaitGroup
	for i := range waits {
		requests.Go(func() {
			if failure := p.wait(t.Context(), time.Time{}); failure != nil {
				t.Error(failure.Message)
			}
			waits[i] = time.Since(began)
		})
	}
	requests.Wait()
	slices.Sort(waits)
	return fmt.Sprint(waits)
}

func TestThePaceSlowsAtEachLimitAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace
		limit := func() {
			time.Sleep(time.Second)
			began := time.Now()
			for range 16 { // requests that were in flight together count once
				p.limited(began, began.Add(time.Second))
			}
		}
		testenv.Equal(t, "at first", starts(t, &p, 3), "[0s 0s 0s]")
		limit()
		testenv.Equal(t, "after a limit", starts(t, &p, 3), "[1s 1.01s 1.02s]")
		limit()
		testenv.Equal(t, "after another", starts(t, &p, 3), "[1s 1.02s 1.04s]")
		for range 30 {
			p.accepted()
		}
		time.Sleep(time.Second)
		testenv.Equal(t, "in the end", starts(t, &p, 3), "[0s 0s 0s]")
	})
}

func TestACanceledRequestLeavesTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace
		p.limited(time.Now(), time.Now().Add(time.Minute))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		var requests sync.WaitGroup
		for range 2 {
			requests.Go(func() { p.wait(ctx, time.Time{}) })
		}
		requests.Wait()
		testenv.Equal(t, "the next wait", starts(t, &p, 1), "[59s]")
	})
}

func TestRetryAfterInAllItsForms(t *testing.T) {
	for text, want := range map[string]string{
		"2": "2s true", "0.5": "500ms true", "0": "0s true", "1e99": "24h0m0s true",
		"Wed, 21 Oct 2015 07:28:00 GMT": "0s true", "": "0s false", "-1": "0s false", "NaN": "0s false", "soon": "0s false",
	} {
		testenv.Equal(t, "Retry-After: "+text, fmt.Sprint(retryAfter(http.Header{"Retry-After": {text}})), want)
	}
}
