package pool

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

// Request is what a run needs of a process.
type Request struct {
	Launcher codex.Launcher
	Thread   codex.Thread
	Log      *slog.Logger // the caller's, for a process that this request starts
}

// ErrUnshared says that the run needs a process of its own. Its thread is a stored
// one, and this Codex would keep it open after the run.
var ErrUnshared = errors.New("this Codex cannot unload a thread")

// Refusal is why a run got no lane.
type Refusal struct{ pipeline.Outcome }

func (r *Refusal) Error() string { return r.Failure.Message }

func refuse(f *pipeline.Failure) *Refusal { return &Refusal{pipeline.Outcome{Failure: f}} }

// A ticket is a place in the queue.
type ticket struct {
	Request
	host chan *host // gets the host that has a seat for the run, or nil if Close gives up
}

// Acquire waits for a lane on a greeted process. The error is a [*Refusal],
// [ErrUnshared] or ctx's.
func (p *Pool) Acquire(ctx context.Context, r Request) (flow.Line[pipeline.Msg], *codex.Server, error) {
	for {
		h, err := p.wait(ctx, r)
		if err != nil {
			return nil, nil, err
		}
		select {
		case <-h.ready:
		case <-ctx.Done():
		}
		l, busy, err := p.attach(ctx, h, r)
		if err != nil {
			return nil, nil, err
		}
		if l != nil {
			return l, &h.server, nil
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// wait returns a host on which the run has a seat, even if ctx has ended too.
func (p *Pool) wait(ctx context.Context, r Request) (*host, error) {
	t := &ticket{r, make(chan *host, 1)}
	p.mu.Lock()
	if p.closed {
		t.host <- nil
	} else {
		p.queue = append(p.queue, t)
	}
	p.unlock()

	var h *host
	select {
	case h = <-t.host:
	case <-ctx.Done():
		if p.leaveQueue(t) {
			return nil, ctx.Err()
		}
		h = <-t.host
	}
	if h == nil {
		return nil, refuse(closedFailure())
	}
	return h, nil
}

func (p *Pool) leaveQueue(t *ticket) bool {
	p.mu.Lock()
	defer p.unlock()
	i := slices.Index(p.queue, t)
	if i >= 0 {
		p.queue = slices.Delete(p.queue, i, i+1)
	}
	return i >= 0
}

// attach turns a seat into a lane, or gives it up. With neither a lane nor an
// error, the run may try again once busy is closed; nothing has been sent for it.
func (p *Pool) attach(ctx context.Context, h *host, r Request) (l *lane, busy <-chan struct{}, err error) {
	p.mu.Lock()
	defer p.unlock()
	defer func() {
		if l == nil {
			h.runs--
		}
	}()
	stored := r.Thread.ResumeID != "" || !r.Thread.Ephemeral
	switch other := p.holder(r); {
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	case h.refusal != nil:
		return nil, nil, h.refusal
	case h.broken:
		return nil, h.ready, nil
	case stored && !h.server.Unloads():
		return nil, nil, ErrUnshared
	case other != nil && other.detached:
		return nil, other.gone, nil
	case other != nil:
		return nil, nil, refuse(pipeline.Failf(fault.ThreadInUse, "another run is using the thread"))
	}
	l = h.newLane()
	if l.stored = stored; r.Thread.ResumeID != "" {
		l.name(r.Thread.ResumeID)
	}
	return l, nil, nil
}

// holder returns the lane that has the thread which r would resume, or nil.
func (p *Pool) holder(r Request) *lane {
	for _, h := range p.hosts {
		if l := h.threads[threadKey(r.Thread.ResumeID)]; l != nil && reflect.DeepEqual(h.launcher, r.Launcher) {
			return l
		}
	}
	return nil
}
