package integration_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/postgres"
	"github.com/codex-terra/terra/worker"
)

func TestAFleetSharesItsBooks(t *testing.T) {
	const paid, refused = 10, 60
	acme := map[string]string{"tenant": "acme"}
	cost := decimal.RequireFromString(runCents["Oslo"])
	budget := cost.Mul(decimal.NewFromInt(paid))
	onEachBroker(t, func(t *testing.T, s *site) {
		spec := workerSpec{Books: testservers.Postgres(t).URL, AckWait: longAckWait}
		store := testenv.Must(postgres.Open(t.Context(), spec.Books))
		book := ledger.New(ledger.WithStore(store))
		defer func() { check(errors.Join(book.Shutdown(context.Background()), store.Close())) }()
		check(book.PutBudget(t.Context(), ledger.Budget{Label: "tenant", Value: "acme", Cents: budget, Hold: cost}))

		// Two workers spend the budget between them.
		s.submitOslo(2*paid, acme)
		first, firstFake := fakeWorker(t, s, spec, script())
		second, secondFake := fakeWorker(t, s, spec, script())
		s.awaitAcks(t)
		await(t, "the outbox is empty", func() bool { return testenv.Must(book.Check(t.Context())).Unpublished == 0 })
		testenv.Equal(t, "the exits", errors.Join(first.stop(), second.stop()), nil)
		testenv.Equal(t, "turns", turns(firstFake)+turns(secondFake), paid)

		// A new one knows that from its first job on.
		s.submitOslo(refused, acme)
		restarted, fake := fakeWorker(t, s, spec, script())
		s.awaitAcks(t)
		testenv.Equal(t, "the exit", restarted.stop(), nil)
		testenv.Equal(t, "turns after the restart", turns(fake), 0)

		overBudget := 0
		for _, result := range s.results() {
			if result.Error != nil && result.Error.Reason == terra.ReasonOverBudget {
				overBudget++
			}
		}
		testenv.Equal(t, "jobs answered", s.answered(), paid)
		testenv.Equal(t, "jobs over budget", overBudget, paid+refused)
		testenv.Equal(t, "bills published", len(s.bills()), paid)
		testenv.Equal(t, "unbilled attempts", len(worker.Unbilled(s.markers(), s.bills())), 0)
		testenv.Equal(t, "the statement", testenv.Must(book.Statement(t.Context(), ledger.Query{})).Total.Cents.String(), budget.String())
	})
}

func TestAKilledWorkersAttemptsAreBilled(t *testing.T) {
	testenv.NeedProc(t)
	t.Parallel()
	s := postgresSite(t)
	s.dial(t)
	spec := workerSpec{Books: s.url, Lease: 3 * time.Second} // the queue and the books in one database
	s.submitOslo(concurrency, nil)
	victim, frozen := fakeWorker(t, s, spec, script(fakeserver.Fault{At: "turn/completed", Action: fakeserver.Freeze}))
	await(t, "the victim is stuck", func() bool { return turns(frozen) == concurrency })
	victim.kill()

	w, _ := fakeWorker(t, s, spec, script())
	s.awaitAcks(t)
	await(t, "every attempt has a bill", func() bool { return len(worker.Unbilled(s.markers(), s.bills())) == 0 })
	testenv.Equal(t, "the exit", w.stop(), nil)
	outcomes := map[string]int{}
	for _, bill := range s.bills() {
		outcomes[bill.Outcome]++
	}
	testenv.Equal(t, "outcomes", fmt.Sprint(outcomes), fmt.Sprint(map[string]int{ledger.OutcomeAbandoned: concurrency, ledger.OutcomeOK: concurrency}))
	testenv.Equal(t, "jobs answered", s.answered(), concurrency)
}

// JetStream drops a message whose UUID it has seen in the last two minutes.
func TestALateBillReachesJetStreamAfterItsAbandonedOne(t *testing.T) {
	t.Parallel()
	s := jetStreamSite(t)
	s.dial(t)
	book := ledger.New(ledger.WithPublisher(s.publisher))
	book.Record(ledger.Event{ID: "a", Outcome: ledger.OutcomeAbandoned})
	book.Record(ledger.Event{ID: "a", Outcome: ledger.OutcomeAbandoned, Rounds: make([]ledger.Counts, 1)})
	book.Record(ledger.Event{ID: "a", Outcome: ledger.OutcomeOK})
	check(book.Shutdown(t.Context()))
	var got []string
	for _, bill := range s.bills() {
		got = append(got, bill.ID+" "+bill.Outcome)
	}
	testenv.Equal(t, "the stream", fmt.Sprint(got), "[a abandoned a abandoned a ok]")
}
