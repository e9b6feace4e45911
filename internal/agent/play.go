package agent

import (
	"context"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/rollout"
	"github.com/codex-terra/terra/pipeline"
)

// Extras are what an agent adds to the chain of a general turn.
type Extras struct {
	File    *rollout.File    // for the line to follow
	Stages  []pipeline.Stage // after the others
	Private bool             // see [codex.Launcher]
}

// A Chain runs the stages under the turn's policy, and feeds the stream.
type Chain func(context.Context, *pipeline.Stream, Extras) (pipeline.Outcome, error)

// Play takes an unfinished history as far as the model gets. It returns when the chain
// and every function have, and the thread's file is gone. The error is the chain's; a
// failure outside it is in the outcome alone.
func (t *Turn) Play(ctx context.Context, h history.History, chain Chain) (_ history.History, out pipeline.Outcome, err error) {
	if t.Answer != nil {
		t.Policy.OutputSchema = t.Answer.form.Schema
	}
	thread := rollout.Thread{History: h, Tools: t.Policy.Thread.Tools, OldCodex: t.OldCodex.Load()}
	for {
		var added []history.Item
		added, out, err = t.attempt(ctx, thread, chain)
		// Neither cause for another attempt comes after turn/start, so nothing is paid twice.
		switch unstarted := out.Event == nil; {
		case unstarted && t.OldCodex.Load() && !thread.OldCodex:
			thread.OldCodex = true
		case unstarted && t.InUse(err) && !thread.Branch:
			thread.Branch = true
		default:
			h = h.With(added...)
			h.Unfinished = out.Failure != nil || t.suspended()
			return h, out, err
		}
	}
}

func (t *Turn) attempt(ctx context.Context, thread rollout.Thread, chain Chain) (added []history.Item, out pipeline.Outcome, err error) {
	file, err := rollout.Create(thread)
	if err != nil {
		out.Failure = pipeline.Failf(fault.StartFailed, "could not write the conversation for Codex: %v", err)
		out.Failure.Cause = err
		return nil, out, nil
	}
	defer func() {
		if err := file.Close(); err != nil {
			t.Policy.Log.ErrorContext(ctx, "terra: could not remove a conversation's temporary file", "error", err)
		}
	}()
	t.Policy.Thread.ResumeID, t.Policy.Thread.File = file.ThreadID, file.Path

	extras := Extras{File: file, Stages: []pipeline.Stage{limit(t.Policy.MaxCalls), refusals()}, Private: thread.OldCodex}
	if !thread.OldCodex {
		extras.Stages = append(extras.Stages, t.refuseOldCodex)
	}
	if t.Answer != nil {
		extras.Stages = append(extras.Stages, t.Answer.stage(ctx, t.Policy))
	}
	added, out, err = t.drive(ctx, file, func(ctx context.Context, s *pipeline.Stream) (pipeline.Outcome, error) {
		return chain(ctx, s, extras)
	})
	switch {
	case out.Failure == nil && t.forgot(added):
		out.Failure = pipeline.Failf(fault.MalformedMessage,
			"the answer is not in the thread's file: the disk is full, or this Codex writes another format than %s", codex.NewestTested)
	case out.Failure != nil && out.Failure.Reason == fault.InvalidArguments:
		added = withoutAnswer(added)
	}
	return added, out, err
}

// refuseOldCodex stops a run before an older Codex has seen any text, so that it can be
// made again on a private one.
func (t *Turn) refuseOldCodex(m pipeline.Msg, emit func(pipeline.Msg)) {
	if scope, ok := m.(pipeline.Scope); ok && scope.ThreadID == "" && codex.LogsCalls(scope.UserAgent) {
		t.OldCodex.Store(true)
		emit(pipeline.Failf(fault.Internal, "this Codex needs databases of its own"))
	}
	emit(m)
}
