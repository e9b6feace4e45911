package integration_test

import (
	"fmt"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// Only the last of the old bills spends the budget.
func TestAWorkerWithoutBooksCatchesUpFirst(t *testing.T) {
	const bills, jobs = 2000, 60
	t.Parallel()
	s := jetStreamSite(t)
	acme := map[string]string{"tenant": "acme"}
	s.dial(t)
	cent := ledger.Usage{ledger.InputTokens: {Units: decimal.NewFromInt(5000), PriceCents: decimal.NewFromInt(1)}}
	for i := range bills {
		check(s.publisher.Publish(ledger.Topic, testenv.Must(ledger.Encode(ledger.Event{ID: fmt.Sprint(i), Labels: acme, Usage: cent}))))
	}
	s.submitOslo(jobs, acme)

	w, fake := fakeWorker(t, s, workerSpec{Budget: fmt.Sprint(bills), AckWait: longAckWait}, script())
	s.awaitAcks(t)
	testenv.Equal(t, "the exit", w.stop(), nil)
	testenv.Equal(t, "turns", turns(fake), 0)
	reasons := map[terra.Reason]int{}
	for _, result := range s.results() {
		if result.Error != nil {
			reasons[result.Error.Reason]++
		}
	}
	testenv.Equal(t, "reasons", fmt.Sprint(reasons), "map[over_budget:60]")
}
