// Package agent plays the caller's part in a turn of a conversation: it runs the
// functions that the model calls, and works out what the turn added.
package agent

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/rollout"
	"github.com/codex-terra/terra/pipeline"
)

// Turn is one turn, or the rest of one. Its methods are for one goroutine.
type Turn struct {
	Policy    *flow.Policy
	Functions map[string]Function
	// Show gets what the stream has for a window, and [Started], [Finished] and [Spent].
	// It must return.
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

// A Chain runs the stages over a thread's file, and feeds the stream.
type Chain func(context.Context, *pipeline.Stream) (pipeline.Outcome, error)

// Play runs the chain and the calls that come of it. It returns when the chain and
// every function have, with the items that the conversation has gained.
func (t *Turn) Play(ctx context.Context, file *rollout.File, chain Chain) (added []history.Item, out pipeline.Outcome, err error) {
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
		t.Show(Started{request})
		t.calls, t.running = append(t.calls, c), t.running+1
		goroutines.Go(func() {
			c.result = t.run(ctx, request)
			t.finished <- c
		})
	}

	t.attend(ctx, events, stream, start)
	items := file.Items()
	if out.Failure == nil && t.Suspended() {
		for _, request := range t.unasked(ctx, items) {
			start(request)
		}
		t.attend(ctx, nil, stream, start)
	}
	t.spent(out.Bill) // a run that is being stopped shows nothing
	return t.merge(items), out, err
}

// attend returns once the events have ended and no function is running.
func (t *Turn) attend(ctx context.Context, events <-chan pipeline.Msg, stream *pipeline.Stream, start func(*pipeline.Call)) {
	for events != nil || t.running > 0 {
		select {
		case m, ok := <-events:
			if request, isCall := m.(*pipeline.Call); !ok {
				events = nil
			} else if !isCall {
				t.pass(m)
			} else if ctx.Err() == nil {
				start(request)
			}
		case c := <-t.finished:
			t.running--
			t.answer(ctx, c, stream)
		}
	}
}

func (t *Turn) pass(m pipeline.Msg) {
	switch m := m.(type) {
	case pipeline.Write, flow.Stored:
		return
	case pipeline.Bill:
		t.spent(m)
		return
	case flow.Discard:
		t.discarded = append(t.discarded, m.MessageIDs...)
	case flow.MessageEnd:
		t.lastSaid = m.ID
	}
	t.Show(m)
}

func (t *Turn) spent(bill pipeline.Bill) {
	if len(bill.Rounds) > t.rounds {
		t.rounds = len(bill.Rounds)
		t.Show(Spent{bill})
	}
}

// Suspended reports whether a function has left its call for later.
func (t *Turn) Suspended() bool {
	return slices.ContainsFunc(t.calls, func(c *call) bool { return c.result.Suspended })
}

// Check returns an error if a turn that Codex completed is not all in its file. The
// model would forget it, and nobody would know.
func (t *Turn) Check(added []history.Item) error {
	if t.lastSaid != "" && !slices.ContainsFunc(added, func(i history.Item) bool { return i.ID == t.lastSaid }) {
		return errors.New("the answer is not in the thread's file: the disk is full, or this Codex writes another format")
	}
	return nil
}
