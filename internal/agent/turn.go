// Package agent plays the caller's part in a turn of a conversation: it runs the
// functions that the model calls, and works out what the turn added.
package agent

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/rollout"
	"github.com/codex-terra/terra/pipeline"
)

// Turn is one turn, or the rest of one. Its methods are for one goroutine.
type Turn struct {
	Policy    *flow.Policy
	Functions map[string]Function
	Answer    *Answer      // nil if the answer is text
	OldCodex  *atomic.Bool // set once the client has met a Codex for which [codex.LogsCalls] holds
	// InUse reports whether the chain's error says that another run has the thread.
	InUse func(error) bool
	// Show gets what the stream has for a window, and [Started], [Finished] and [Spent].
	// It may be nil.
	Show func(flow.Msg)

	calls     []*call
	running   int
	finished  chan *call
	discarded []string // the IDs of messages
	lastSaid  string   // the ID of the latest whole message
	rounds    int      // that have been shown
}

// Started says that a call has begun.
type Started struct{ *pipeline.Call }

// Finished says that a call has its result, or is suspended.
type Finished struct {
	*pipeline.Call
	Result
}

// Spent is the bill after a round.
type Spent struct{ pipeline.Bill }

// Flows makes the type a [flow.Msg].
func (Spent) Flows() {}

// drive runs the chain and the calls that come of it, and returns the items that the
// conversation has gained.
func (t *Turn) drive(ctx context.Context, file *rollout.File, chain func(context.Context, *pipeline.Stream) (pipeline.Outcome, error),
) (added []history.Item, out pipeline.Outcome, err error) {
	var goroutines sync.WaitGroup
	defer goroutines.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.finished = make(chan *call)

	stream, events := pipeline.NewParallelStream(), make(chan pipeline.Msg)
	goroutines.Go(func() {
		defer stream.Close()
		out, err = chain(ctx, stream)
		// A limit is no reason to break off work that was within it.
		if f := out.Failure; f != nil && f.Reason != fault.TooManyCalls && f.Reason != fault.OverCap {
			cancel()
		}
	})
	goroutines.Go(func() {
		defer close(events)
		for m := range stream.All() {
			events <- m
		}
	})
	start := func(request *pipeline.Call) {
		c := &call{Call: request}
		t.show(ctx, Started{request})
		t.calls, t.running = append(t.calls, c), t.running+1
		goroutines.Go(func() {
			c.result = t.run(ctx, request)
			t.finished <- c
		})
	}

	t.attend(ctx, events, stream, start)
	items := file.Items()
	if out.Failure == nil && t.suspended() {
		for _, request := range t.unasked(ctx, items) {
			start(request)
		}
		t.attend(ctx, nil, stream, start)
	}
	t.spent(ctx, out.Bill) // a run that is being stopped shows nothing
	return t.merge(items), out, err
}

// attend returns once the events have ended and no function is running.
func (t *Turn) attend(ctx context.Context, events <-chan pipeline.Msg, stream *pipeline.Stream, start func(*pipeline.Call)) {
	for events != nil || t.running > 0 {
		select {
		case m, ok := <-events:
			switch request, isCall := m.(*pipeline.Call); {
			case !ok:
				events = nil
			case !isCall:
				t.pass(ctx, m)
			case ctx.Err() == nil:
				start(request)
			}
		case c := <-t.finished:
			t.running--
			t.answer(ctx, c, stream)
		}
	}
}

func (t *Turn) pass(ctx context.Context, m pipeline.Msg) {
	switch m := m.(type) {
	case pipeline.Write, flow.Stored:
		return
	case pipeline.Bill:
		t.spent(ctx, m)
		return
	case flow.Discard:
		t.discarded = append(t.discarded, m.MessageIDs...)
	case flow.MessageEnd:
		t.lastSaid = m.ID
	}
	t.show(ctx, m)
}

func (t *Turn) spent(ctx context.Context, bill pipeline.Bill) {
	if len(bill.Rounds) > t.rounds {
		t.rounds = len(bill.Rounds)
		t.show(ctx, Spent{bill})
	}
}

// suspended reports whether a function has left its call for later.
func (t *Turn) suspended() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.result.Suspended })
}

// forgot reports whether the latest message is missing from what the turn added. The
// model would not remember it, and nobody would know.
func (t *Turn) forgot(added []history.Item) bool {
	return t.lastSaid != "" && !slices.ContainsFunc(added, func(i history.Item) bool { return i.ID == t.lastSaid })
}

func (t *Turn) show(ctx context.Context, m flow.Msg) {
	if t.Show == nil {
		return
	}
	if err := guard.Do(func() { t.Show(m) }); err != nil {
		t.Show = nil
		t.Policy.Log.ErrorContext(ctx, "terra: the stream's function panicked, and gets no more events", "stack", stackOf(err))
	}
}
