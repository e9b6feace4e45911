package integration_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

var (
	cities = []string{"Oslo", "Lima", "Pune"}

	// The costs of a run for each city, worked out from the price list without the
	// library: 0.239 cents for the call, and 0.0002 for each input token after it.
	closingTokens = map[string]int64{"Oslo": 1, "Lima": 777, "Pune": 123_457}
	runCents      = map[string]string{"Oslo": "0.2392", "Lima": "0.3944", "Pune": "24.9304"}
)

func arguments(city string) string { return fmt.Sprintf(`{"city":%q}`, city) }

// script answers with the city in the input.
func script(faults ...fakeserver.Fault) fakeserver.Script {
	s := fakeserver.Script{ByInput: map[string][]fakeserver.Round{}, Faults: faults}
	for city, tokens := range closingTokens {
		s.ByInput[city] = []fakeserver.Round{fakeserver.Call("report", arguments(city)), {Usage: fakeserver.Usage{Input: tokens}}}
	}
	return s
}

// turns returns how many turns the processes of a fake were asked for.
func turns(fake *fakeserver.Server) (n int) {
	for _, session := range fake.Sessions() {
		if slices.ContainsFunc(session.Received, func(line string) bool { return strings.Contains(line, `"turn/start"`) }) {
			n++
		}
	}
	return n
}

func TestFleet(t *testing.T) {
	testenv.NeedProc(t)
	const jobs, beforeKill = 500, 30

	// One worker meets passing failures. The victim's last processes freeze in
	// mid-turn and ignore their pipes, so that only a signal can end them.
	limited := fakeserver.Script{Rounds: []fakeserver.Round{{Failure: fakeserver.RateLimit}}}
	frozen := script(fakeserver.Fault{At: "item/tool/call", Action: fakeserver.Freeze})
	fakes := map[string]*fakeserver.Server{
		"steady": fakeserver.New(script()),
		"shaky":  fakeserver.New(limited, script(fakeserver.Fault{At: "initialize"}), script(fakeserver.Fault{At: "turn/completed"}), script()),
		"victim": fakeserver.New(script(), append(slices.Repeat([]fakeserver.Script{script()}, beforeKill-1), frozen)...),
	}
	codexes := func(name string) int { return len(testenv.Processes(fakes[name].Env[0])) }

	f := newFleet(t)
	wanted := map[string]string{}
	for i := range jobs {
		id := fmt.Sprint("job-", i)
		city := cities[i%len(cities)]
		f.submit(id, "Ship it to "+city, map[string]string{"city": city})
		wanted[id] = city
	}
	workers := map[string]process{}
	for name, fake := range fakes {
		t.Cleanup(fake.Close)
		workers[name] = f.startWorker(workerSpec{Name: name, Executable: fake.Executable, Env: fake.Env})
	}

	await(t, "the victim is stuck", func() bool { return turns(fakes["victim"]) == beforeKill+concurrency })
	testenv.Equal(t, "the victim's Codex processes", codexes("victim"), concurrency)
	workers["victim"].kill()
	await(t, "they have died with it", func() bool { return codexes("victim") == 0 })

	await(t, "half the jobs are done", func() bool { return f.stored(worker.JobTopic) <= jobs/2 })
	testenv.Equal(t, "jobs are left for after the restart", f.stored(worker.JobTopic) > concurrency, true)
	f.restartBroker(time.Second)
	await(t, "every job is acked", func() bool { return f.stored(worker.JobTopic) == 0 })
	for _, name := range []string{"steady", "shaky"} {
		testenv.Equal(t, "the exit of "+name, workers[name].stop(), nil)
		testenv.Equal(t, "its Codex processes", codexes(name), 0)
	}

	results := read(f, worker.ResultTopic, worker.DecodeResult)
	markers := read(f, worker.MarkerTopic, worker.DecodeMarker)
	bills := read(f, ledger.Topic, ledger.Decode)
	t.Logf("%d jobs: %d results, %d markers, %d bills", jobs, len(results), len(markers), len(bills))
	byID := map[string]ledger.Event{}
	byAttempt := map[string]ledger.Event{}
	for _, bill := range bills {
		byID[bill.ID] = bill
		byAttempt[bill.Metadata[worker.AttemptIDKey]] = bill
	}

	t.Run("every job has a result, and every result its bills", func(t *testing.T) {
		answered := map[string]bool{}
		for _, result := range results {
			answered[result.JobID] = true
			testenv.Equal(t, "the arguments of "+result.JobID, string(result.Arguments), arguments(wanted[result.JobID]))
			testenv.Equal(t, "it names a bill", len(result.BillIDs) > 0, true)
			for _, id := range result.BillIDs {
				testenv.Equal(t, "the job of bill "+id, byID[id].Metadata[worker.JobIDKey], result.JobID)
			}
		}
		testenv.Equal(t, "jobs answered", len(answered), jobs)
	})
	t.Run("only the killed worker's last attempts are unbilled", func(t *testing.T) {
		accounted := map[string]int{}
		for _, marker := range worker.Unbilled(markers, bills) {
			testenv.Equal(t, "the worker of an unbilled attempt", marker.Worker, "victim")
			accounted[marker.Worker]++
		}
		testenv.Equal(t, "unbilled attempts", accounted["victim"], concurrency)

		testenv.Equal(t, "billed attempts", len(byAttempt), len(byID))
		workerOf := map[string]string{}
		for _, marker := range markers {
			workerOf[marker.AttemptID] = marker.Worker
		}
		for attempt := range byAttempt {
			accounted[workerOf[attempt]]++
		}
		for name, fake := range fakes {
			testenv.Equal(t, "turns accounted for by "+name, accounted[name], turns(fake))
		}
	})
	t.Run("rebuilt totals are exact, though every bill comes twice", func(t *testing.T) {
		book := rebuild(f, bills)
		var all decimal.Decimal
		byCity := map[string]decimal.Decimal{}
		for _, bill := range byAttempt {
			if city := bill.Labels["city"]; bill.Outcome != "rate_limit" {
				cost := decimal.RequireFromString(runCents[city])
				all = all.Add(cost)
				byCity[city] = byCity[city].Add(cost)
			}
		}
		testenv.Equal(t, "cents", cents(book.Totals()), all.String())
		for _, city := range cities {
			testenv.Equal(t, "cents for "+city, cents(book.TotalsBy("city")[city]), byCity[city].String())
		}

		book.SetBudget("city", "Oslo", byCity["Oslo"])
		_, err := book.Begin(t.Context(), ledger.Event{Labels: map[string]string{"city": "Oslo"}}, ledger.Admission{})
		testenv.Equal(t, "the budget is spent", errors.Is(err, ledger.ErrOverBudget), true)
	})
}

// rebuild publishes bills once more, and feeds a new ledger the whole stream.
func rebuild(f *fleet, bills []ledger.Event) *ledger.Ledger {
	for i, bill := range append(slices.Clone(bills), ledger.Event{ID: "the end"}) {
		msg := testenv.Must(ledger.Encode(bill))
		msg.UUID = fmt.Sprint("again-", i) // or JetStream would drop the repeat itself
		check(f.Publisher.Publish(ledger.Topic, msg))
	}
	book := ledger.New(ledger.WithWindow(1))
	ctx, cancel := context.WithCancel(f.t.Context())
	consumed := make(chan error, 1)
	go func() { consumed <- book.Consume(ctx, f.Replay) }()
	await(f.t, "the stream is read", func() bool {
		return slices.ContainsFunc(book.Events(), func(e ledger.Event) bool { return e.ID == "the end" })
	})
	cancel()
	check(<-consumed)
	return book
}

func cents(u ledger.Usage) string {
	sum, _ := u.Cents()
	return sum.String()
}
