// Package agent plays the caller's part in a turn of a conversation: it runs the
// functions that the model calls, and works out what the turn added. It knows no transport.
package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/pipeline"
)

// Turn is one turn, or the rest of one. Its methods are for one goroutine.
type Turn struct {
	Policy    *pipeline.Policy
	Functions map[string]Function // by the names that the model knows
	// Show gets what the stream has for a window, and each [Started] and [Finished].
	// It may be nil.
	Show func(pipeline.Msg)

	// Failures are the calls whose functions returned an error or panicked.
	Failures []Finished

	stream     *pipeline.Stream
	goroutines sync.WaitGroup
	calls      []*call
	running    int
	finished   chan *call
	discarded  []string // the IDs of messages
	rounds     int      // that have been shown
}

// Started says that a call has begun.
type Started struct{ *pipeline.Call }

// Finished says that a call has its result, or is suspended.
type Finished struct {
	*pipeline.Call
	Result
}

// Serve answers the calls of the run behind stream. It returns the items that the
// conversation has gained, once the run and every function have ended.
func (t *Turn) Serve(stream *pipeline.Stream) []history.Item {
	defer t.goroutines.Wait()
	t.stream = stream
	t.finished = make(chan *call)
	events := make(chan pipeline.Msg)
	t.goroutines.Go(func() {
		defer close(events)
		for m := range stream.All() {
			events <- m
		}
	})
	first, began := <-events
	if !began {
		return nil
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	t.take(ctx, first)

	for events != nil {
		select {
		case m, ok := <-events:
			if ok {
				t.take(ctx, m)
			} else {
				events = nil
			}
		case c := <-t.finished:
			t.answer(ctx, c)
		}
	}

	out := stream.Outcome()
	if breaksOff(out.Failure) {
		cancel()
	}
	t.awaitFunctions(ctx)
	if out.Failure == nil && t.Suspended() {
		for _, request := range t.unasked(ctx, out.Items) {
			t.start(ctx, request)
		}
		t.awaitFunctions(ctx)
	}
	t.take(ctx, out.Bill) // a run that is being stopped shows nothing
	return t.merge(out.Items)
}

// breaksOff reports whether a failure ends the functions that are running. A limit is
// no reason to break off work that was within it.
func breaksOff(failure *pipeline.Failure) bool {
	return failure != nil && failure.Reason != fault.TooManyCalls && failure.Reason != fault.OverCap && failure.Reason != fault.OverBudget
}

func (t *Turn) awaitFunctions(ctx context.Context) {
	for t.running > 0 {
		t.answer(ctx, <-t.finished)
	}
}

func (t *Turn) take(ctx context.Context, m pipeline.Msg) {
	switch event := m.(type) {
	case *pipeline.Call:
		if ctx.Err() == nil {
			t.start(ctx, event)
		}
	case pipeline.Bill:
		if len(event.Rounds) > t.rounds {
			t.rounds = len(event.Rounds)
			t.show(ctx, m)
		}
	case pipeline.Discard:
		t.discarded = append(t.discarded, event.MessageIDs...)
		t.show(ctx, m)
	case pipeline.MessageStart, pipeline.Delta, pipeline.MessageEnd:
		t.show(ctx, m)
	}
}

// Suspended reports whether a function has left its call for later.
func (t *Turn) Suspended() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.result.Suspended })
}

func (t *Turn) show(ctx context.Context, m pipeline.Msg) {
	if t.Show == nil {
		return
	}
	if err := guard.Do(func() { t.Show(m) }); err != nil {
		t.Show = nil
		t.Policy.Log.ErrorContext(ctx, "terra: the stream's function panicked, and gets no more events", "stack", stackOf(err))
	}
}
