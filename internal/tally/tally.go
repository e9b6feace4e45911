// Package tally collects, through a context, the bills of the runs made under it.
// So the worker learns what a caller's function has spent, whatever that function
// returns.
package tally

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/codex-terra/terra/ledger"
)

// Bill is a run's event, and the ledger that recorded it.
type Bill struct {
	ledger.Event
	Ledger *ledger.Ledger
}

// Tally is the bills of one context. Its methods are safe for concurrent use.
type Tally struct {
	metadata map[string]string

	mu      sync.Mutex
	idle    sync.Cond // signalled when a run ends
	running int
	bills   []Bill
}

type key struct{}

// With returns a context whose runs are tallied, and get metadata on their bills.
func With(ctx context.Context, metadata map[string]string) (context.Context, *Tally) {
	t := &Tally{metadata: metadata}
	t.idle.L = &t.mu
	return context.WithValue(ctx, key{}, t), t
}

// Begin counts a run in, if ctx has a tally. It returns the metadata for the run's
// bill, and a function to call once with that bill, or with nil if there is none.
func Begin(ctx context.Context, book *ledger.Ledger, metadata map[string]string) (map[string]string, func(*ledger.Event)) {
	t, ok := ctx.Value(key{}).(*Tally)
	if !ok {
		return metadata, func(*ledger.Event) {}
	}
	stamped := map[string]string{}
	maps.Copy(stamped, metadata)
	maps.Copy(stamped, t.metadata)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.running++
	return stamped, func(bill *ledger.Event) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if bill != nil {
			// The caller gets the original, and may change it.
			e := *bill
			e.Usage, e.Rounds = maps.Clone(e.Usage), slices.Clone(e.Rounds)
			e.Labels, e.Metadata = maps.Clone(e.Labels), maps.Clone(e.Metadata)
			t.bills = append(t.bills, Bill{e, book})
		}
		t.running--
		t.idle.Broadcast()
	}
}

// Wait returns once every run that has begun has ended.
func (t *Tally) Wait() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.running > 0 {
		t.idle.Wait()
	}
}

// Bills returns the bills so far, in the order in which their runs ended.
func (t *Tally) Bills() []Bill {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.bills)
}
