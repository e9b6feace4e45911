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
	Ledger *ledger.Ledger // nil if the bill came through Add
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

// Begin counts a run in, if ctx has a tally, and then replaces *metadata with a
// copy that has the tally's too. Call end once, with a bill that the tally may
// keep, or with nil if the run has none. Without a tally, end is nil.
func Begin(ctx context.Context, book *ledger.Ledger, metadata *map[string]string) (end func(*ledger.Event)) {
	t, ok := ctx.Value(key{}).(*Tally)
	if !ok {
		return nil
	}
	*metadata = t.stamp(*metadata)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.running++
	return func(bill *ledger.Event) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if bill != nil {
			t.bills = append(t.bills, Bill{*bill, book})
		}
		t.running--
		t.idle.Broadcast()
	}
}

// Add counts the bill of a run that was made under another context. It ignores one
// that the tally has.
func (t *Tally) Add(bill ledger.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.ContainsFunc(t.bills, func(b Bill) bool { return b.ID == bill.ID }) {
		bill.Metadata = t.stamp(bill.Metadata)
		t.bills = append(t.bills, Bill{Event: bill})
	}
}

func (t *Tally) stamp(metadata map[string]string) map[string]string {
	stamped := map[string]string{}
	maps.Copy(stamped, metadata)
	maps.Copy(stamped, t.metadata)
	return stamped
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
