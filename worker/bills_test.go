package worker_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/tally"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/sqlite"
	"github.com/codex-terra/terra/worker"
)

// handedBack returns the IDs of the bills in an error of Shutdown.
func handedBack(err error) string {
	if e, ok := errors.AsType[*ledger.UndeliveredError](err); ok {
		return fmt.Sprint(billIDs(e.Events))
	}
	return "[]"
}

func storedLedger(t *testing.T, path string, options ...ledger.Option) *ledger.Ledger {
	store := testenv.Must(sqlite.Open(t.Context(), path))
	book := ledger.New(append(options, ledger.WithStore(store))...)
	t.Cleanup(func() {
		testenv.Equal(t, "closing the books", errors.Join(book.Shutdown(context.Background()), store.Close()), nil)
	})
	return book
}

func TestWhoPublishesTheBills(t *testing.T) {
	for name, test := range map[string]struct {
		store, publisher bool
		byWorker         int
	}{
		"the worker, for a ledger in memory":         {false, false, 1},
		"both, if that ledger has a publisher":       {false, true, 1},
		"the worker, for a store with no publisher":  {true, false, 1},
		"the outbox alone, for a store that has one": {true, true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var options []ledger.Option
			own := new(broker)
			if test.publisher {
				options = append(options, ledger.WithPublisher(own))
			}
			book := ledger.New(options...)
			if test.store {
				book = storedLedger(t, filepath.Join(t.TempDir(), "books.db"), options...)
			}
			w, b := newWorker(worker.Config{Run: fakeClient(t, book, succeeds).Run})
			testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
			testenv.Equal(t, "Shutdown", errors.Join(w.Shutdown(t.Context()), book.Shutdown(t.Context())), nil)

			testenv.Equal(t, "bills from the worker", len(b.bills()), test.byWorker)
			testenv.Equal(t, "the ledger published one", len(own.bills()) == 1, test.publisher)
			testenv.Equal(t, "unbilled attempts", len(worker.Unbilled(b.markers(), append(b.bills(), own.bills()...))), 0)
		})
	}
}

func TestAStoredBillDoesNotWaitForTheBroker(t *testing.T) {
	b := new(broker)
	path := filepath.Join(t.TempDir(), "books.db")
	msg := jobMessage("j")
	b.refuse(ledger.Topic)
	book := storedLedger(t, path, ledger.WithPublisher(b))
	w := testenv.Must(worker.New(worker.Config{Run: fakeClient(t, book, succeeds).Run, Publisher: b}))
	testenv.Equal(t, "Handle", w.Handle(msg), nil)
	testenv.Equal(t, "the job", state(msg), "acked")
	testenv.Equal(t, "Shutdown", errors.Join(w.Shutdown(t.Context()), book.Shutdown(t.Context())), nil)
	testenv.Equal(t, "unbilled attempts in the outage", b.unbilled(), 1)

	b.refuse("")
	storedLedger(t, path, ledger.WithPublisher(b)) // the next process
	rig.WaitUntil(t, func() bool { return b.unbilled() == 0 })
	testenv.Equal(t, "bills", fmt.Sprint(billIDs(b.bills())), fmt.Sprint(b.result(t).BillIDs))
}

func TestABillThatItsOutboxCannotTakeIsPublished(t *testing.T) {
	store := testenv.Must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "books.db")))
	defer func() { testenv.Equal(t, "Close", store.Close(), nil) }()
	book := ledger.New(ledger.WithStore(store), ledger.WithPublisher(new(broker)))
	testenv.Equal(t, "Shutdown", book.Shutdown(t.Context()), nil)
	w, b := newWorker(worker.Config{Run: func(ctx context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
		bill := ledger.Event{ID: "late"}
		book.Record(bill)
		tally.Begin(ctx, book, &run.Metadata)(&bill)
		return terra.ToolRunResult{Arguments: []byte(answer)}, nil
	}})
	testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
	testenv.Equal(t, "bills", fmt.Sprint(billIDs(b.bills())), "[late]")
	testenv.Equal(t, "the bills that the ledger hands back", handedBack(book.Shutdown(t.Context())), "[late]")
}

// choosy is a broker that never takes one bill.
type choosy struct{ *broker }

func (c choosy) Publish(topic string, messages ...*message.Message) error {
	if messages[0].UUID == "bill-0" {
		return errors.New("too large")
	}
	return c.broker.Publish(topic, messages...)
}

func TestARefusedBillHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := new(model)
		b := new(broker)
		log, logged := newLog()
		w := testenv.Must(worker.New(worker.Config{Run: m.Run, Publisher: choosy{b}, Concurrency: 2, Logger: log}))
		start(w, jobMessage("first"))
		time.Sleep(2 * time.Minute)
		testenv.Equal(t, "jobs answered", answered(t, w, b, 5), 6)
		testenv.Equal(t, "runs", m.count(), 6)
		testenv.Equal(t, "bills", len(b.bills()), 5)
		testenv.Equal(t, "the bills handed back", handedBack(w.Shutdown(t.Context())), "[bill-0]")
		testenv.Equal(t, "the log has it", strings.Contains(logged.String(), "job=first id=bill-0"), true)
	})
}
