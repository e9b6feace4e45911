// Package storetest is the conformance suite that every back end must pass. Its own
// tests and benchmarks try both stores with real clients and real processes.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// Store is a store of either kind.
type Store interface {
	ledger.Store
	Close() error
}

// Kind is a kind of back end. Without New and Open it is a ledger that has no store.
type Kind struct {
	// New returns the path or URL of books that are not yet made.
	New  func(testing.TB) string
	Open func(ctx context.Context, where string) (Store, error)
	// Bubble runs the suite on synctest's clock, which a network would not follow.
	Bubble bool
	// Volatile says that the books die with the process, and so have no outbox.
	Volatile bool
}

// Books is one set of books, which any number of ledgers can share as processes would.
type Books struct {
	testing.TB
	Kind  Kind
	Where string

	only *Process // of books without a store
}

// Books returns new, empty books.
func (k Kind) Books(tb testing.TB) *Books {
	if k.New == nil {
		return &Books{TB: tb, Kind: k, only: &Process{Ledger: ledger.New(), tb: tb}}
	}
	return &Books{TB: tb, Kind: k, Where: k.New(tb)}
}

// Context has a deadline, so that a ledger which retries for ever fails a test soon.
func (b *Books) Context() context.Context { return Within(b.TB, 2*time.Minute) }

// Process is a ledger with a store of its own.
type Process struct {
	*ledger.Ledger
	tb    testing.TB
	Store *Flaky
}

// Start returns a process that ends with the test. Without a store there is only one.
func (b *Books) Start(options ...ledger.Option) *Process {
	b.Helper()
	if b.only != nil {
		return b.only
	}
	store, err := b.Kind.Open(b.Context(), b.Where)
	if err != nil {
		b.Fatal(err)
	}
	flaky := &Flaky{Store: store}
	p := &Process{ledger.New(append(options, ledger.WithStore(flaky))...), b, flaky}
	b.Cleanup(func() {
		p.Kill()
		_ = p.Shutdown(Within(b.TB, 0)) // the test has judged what it cares about
	})
	return p
}

// Kill cuts the process off from the books for good, whatever it has in flight.
func (p *Process) Kill() { Is(p.tb, p.Store.Close(), nil) }

// Run runs the conformance suite.
func Run(t *testing.T, kind Kind) {
	claims := slices.Concat(entryClaims, budgetClaims, holdClaims, reserveClaims, statementClaims)
	if kind.Open != nil {
		claims = slices.Concat(claims, fleetClaims)
	}
	if !kind.Volatile {
		claims = slices.Concat(claims, outboxClaims)
		t.Run("processes that start at once make the books once", func(t *testing.T) { startAtOnce(kind.Books(t)) })
	}
	for _, c := range claims {
		test := func(t *testing.T) { c.test(kind.Books(t)) }
		if kind.Bubble {
			testenv.Bubble(t, c.name, test)
		} else {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	}
}

type claim struct {
	name string
	test func(*Books)
}

// shortLease is for processes whose death a test waits for.
var shortLease = ledger.WithLease(400 * time.Millisecond)

// Acme is the labels of most bills.
var Acme = Tenant("acme")

// Tenant returns the labels of a tenant.
func Tenant(name string) map[string]string { return map[string]string{"tenant": name} }

// D parses a decimal.
func D(s string) decimal.Decimal { return decimal.RequireFromString(s) }

// Costing returns a usage with this price.
func Costing(cents string) ledger.Usage {
	return ledger.Usage{ledger.InputTokens: {Units: D("500"), PriceCents: D(cents)}}
}

// Bill returns a bill of acme's.
func Bill(id, cents string) ledger.Event {
	return ledger.Event{ID: id, Source: "m", Labels: Acme, Usage: Costing(cents), Outcome: ledger.OutcomeOK}
}

// At parses a time.
func At(s string) time.Time { return testenv.Must(time.Parse(time.RFC3339Nano, s)) }

// Is fails the test unless err is or wraps want, which may be nil.
func Is(tb testing.TB, err, want error) {
	tb.Helper()
	if !errors.Is(err, want) {
		tb.Errorf("got the error %v, want %v", err, want)
	}
}

// Says fails the test unless the text of err has this part.
func Says(tb testing.TB, err error, part string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		tb.Errorf("got the error %v, want one that says %q", err, part)
	}
}

// Within returns a context that ends after d.
func Within(tb testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	tb.Cleanup(cancel)
	return ctx
}

// Eventually waits until get returns want.
func Eventually[T comparable](tb testing.TB, what string, get func() T, want T) {
	tb.Helper()
	for deadline := time.Now().Add(testenv.Patience); get() != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("%s: still %v, want %v", what, get(), want)
		}
	}
}

// Begin opens an entry for e, with an estimate of 1 cent.
func (p *Process) Begin(e ledger.Event) *ledger.Entry {
	p.tb.Helper()
	e.Usage = nil
	e.Outcome = ""
	entry, err := p.Ledger.Begin(Within(p.tb, time.Minute), e, ledger.Admission{Estimate: D("1")})
	if err != nil {
		p.tb.Fatalf("Begin: %v", err)
	}
	return entry
}

// Pay makes a whole run.
func (p *Process) Pay(e ledger.Event) { p.tb.Helper(); p.Begin(e).Close(p.tb.Context(), e) }

// Try returns the refusal, if any, of a run that then spends nothing. A zero time is now.
func (p *Process) Try(labels map[string]string, at time.Time) error {
	entry, err := p.Ledger.Begin(Within(p.tb, time.Minute), ledger.Event{Labels: labels, Time: at}, ledger.Admission{})
	if err == nil {
		entry.Withdraw(p.tb.Context())
	}
	return err
}

// Put stores a budget.
func (p *Process) Put(b ledger.Budget) { p.tb.Helper(); Is(p.tb, p.PutBudget(p.tb.Context(), b), nil) }

// All returns the entries that q selects.
func (p *Process) All(q ledger.Query) (events []ledger.Event) {
	p.tb.Helper()
	for e, err := range p.Entries(p.tb.Context(), q) {
		Is(p.tb, err, nil)
		events = append(events, e)
	}
	return events
}

// Summary describes each closed entry.
func (p *Process) Summary() string {
	var all []string
	for _, e := range p.All(ledger.Query{}) {
		all = append(all, summary(e))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

func summary(e ledger.Event) string {
	cents, _ := e.Usage.Cents()
	return fmt.Sprint(e.ID, " ", e.Outcome, " ", e.Completeness, " ", cents)
}

// wantHealth checks what Check finds, where the books have an outbox or not.
func (b *Books) wantHealth(p *Process, want ledger.Health) {
	b.Helper()
	if b.Kind.Volatile {
		want.Unpublished = 0
	}
	testenv.Equal(b, "health", p.Health(), want)
}

// Health returns what Check finds.
func (p *Process) Health() ledger.Health { return testenv.Must(p.Check(p.tb.Context())) }

// Balance describes the balances of some labels.
func (p *Process) Balance(labels map[string]string) string {
	var all []string
	for _, b := range testenv.Must(p.Balances(p.tb.Context(), labels)) {
		all = append(all, fmt.Sprintf("spent %v held %v left %v", b.Spent, b.Held, b.Left))
	}
	return strings.Join(all, ", ")
}
