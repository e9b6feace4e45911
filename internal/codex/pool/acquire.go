package pool

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/codex-terra/terra/internal/codex/launch"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// Request is what a run needs of a process.
type Request struct {
	Launcher launch.Launcher
	Model    string
	ThreadID string       // of the thread to resume, if any
	Stored   bool         // the thread has a file, so Codex must unload it after the run
	Log      *slog.Logger // the caller's, for a process that this request starts
}

// ErrUnshared is the cause of a failure for a run that needs a process of its own. Its
// thread is a stored one, and this Codex would keep it open after the run.
var ErrUnshared = errors.New("this Codex cannot unload a thread")

func expired(ctx context.Context) *pipeline.Failure {
	return pipeline.Expired(ctx, "while waiting for a process of the pool")
}

// A ticket is a place in the queue.
type ticket struct {
	Request
	host chan *host // gets the host that has a seat for the run, or nil if Close gives up
}

// Acquire waits for a lane on a greeted process.
func (p *Pool) Acquire(ctx context.Context, r Request) (wire.Line, *wire.Server, *pipeline.Failure) {
	for {
		h, failure := p.wait(ctx, r)
		if failure != nil {
			return nil, nil, failure
		}
		select {
		case <-h.ready:
		case <-ctx.Done():
		}
		l, busy, failure := p.attach(ctx, h, r)
		if failure != nil {
			return nil, nil, failure
		}
		if l != nil {
			return l, &h.server, nil
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, nil, expired(ctx)
		}
	}
}

// wait returns a host on which the run has a seat, even if ctx has ended too.
func (p *Pool) wait(ctx context.Context, r Request) (*host, *pipeline.Failure) {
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
			return nil, expired(ctx)
		}
		h = <-t.host
	}
	if h == nil {
		return nil, closedFailure()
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

// attach turns a seat into a lane, or gives it up. With neither a lane nor a failure,
// the run may try again once busy is closed; nothing has been sent for it.
func (p *Pool) attach(ctx context.Context, h *host, r Request) (l *lane, busy <-chan struct{}, _ *pipeline.Failure) {
	p.mu.Lock()
	defer p.unlock()
	defer func() {
		if l == nil {
			h.runs--
		}
	}()
	other := p.holder(r)
	switch {
	case ctx.Err() != nil:
		return nil, nil, expired(ctx)
	case h.refusal != nil:
		return nil, nil, new(*h.refusal)
	case h.broken:
		return nil, h.ready, nil
	case r.Stored && !h.server.Unloads():
		return nil, nil, pipeline.Wrap(fault.StartFailed, ErrUnshared, "the pool cannot serve the run")
	case other != nil && other.detached:
		return nil, other.gone, nil
	case other != nil:
		return nil, nil, pipeline.Failf(fault.ThreadInUse, "another run is using the thread")
	}
	l = h.newLane()
	l.stored = r.Stored
	if r.ThreadID != "" {
		l.name(r.ThreadID)
	}
	return l, nil, nil
}

// holder returns the lane that has the thread which r would resume, or nil.
func (p *Pool) holder(r Request) *lane {
	for _, h := range p.hosts {
		if l := h.threads[threadKey(r.ThreadID)]; l != nil && h.launcher.Home == r.Launcher.Home && slices.Equal(h.launcher.Env, r.Launcher.Env) {
			return l
		}
	}
	return nil
}
