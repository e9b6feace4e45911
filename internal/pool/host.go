package pool

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
	"github.com/codex-terra/terra/stages/scope"
)

const (
	greetingWait = 30 * time.Second // for a new process to answer
	exitWait     = 2 * time.Second  // for one to exit once its input is closed
)

// A host is one process, with its one reader and its one writer.
type host struct {
	pool     *Pool
	launcher codex.Launcher
	greeting flow.Policy
	callers  guard.Group

	ready   chan struct{} // closed when the greeting is over
	server  codex.Server  // the greeting's until then
	refusal *Refusal      // why the process never served

	line flow.Line[pipeline.Msg] // nil until the process has started
	router
	writer

	runs, served int  // seats and attached lanes; all that there have been
	retired      bool // it takes no more runs, and ends with its last
	broken       bool // nor those that have a seat already
	stopping     bool
	idle, timer  *time.Timer // that retires it; that kills it

	stderr string
	exit   error
}

func newHost(p *Pool, r Request) *host {
	h := &host{pool: p, launcher: r.Launcher, ready: make(chan struct{}), router: newRouter()}
	h.greeting.Kind, h.greeting.Thread.Model, h.greeting.Log = flow.Greeting, r.Thread.Model, h.callers.Logger(r.Log)
	h.pending.L = &p.mu
	return h
}

// serves reports whether the process is the one that r would start. Its catalog
// has one model.
func (h *host) serves(r Request) bool {
	return h.greeting.Thread.Model == r.Thread.Model && reflect.DeepEqual(h.launcher, r.Launcher)
}

// purpose returns a request that the process serves.
func (h *host) purpose() Request { return Request{Launcher: h.launcher, Thread: h.greeting.Thread} }

func (h *host) starting() bool {
	select {
	case <-h.ready:
		return false
	default:
		return true
	}
}

// hasRoom is false while a run that has returned may still have a turn here, which
// is how a hung process first shows.
func (h *host) hasRoom() bool { return h.runs < h.pool.limits.Threads && h.suspects == 0 }

func (h *host) seat() {
	h.runs++
	h.served++
	h.retired = h.served >= h.pool.limits.Runs
}

// review wakes the writer, and starts or stops the clocks that end a host.
func (h *host) review() {
	if len(h.outbox) > 0 {
		h.pending.Signal()
	}
	switch {
	case h.runs > 0:
		stop(&h.idle)
	case h.retired && !h.stopping:
		h.stopping = true
		h.pending.Signal() // the writer closes the input
		h.timer = h.pool.after(exitWait, h.kill)
	case !h.retired && h.idle == nil:
		served := h.served
		h.idle = h.pool.after(h.pool.limits.Idle, func() { h.retired = h.retired || h.served == served })
	}
}

func stop(timer **time.Timer) {
	if *timer != nil {
		(*timer).Stop()
		*timer = nil
	}
}

func (h *host) kill() {
	if h.broken = true; h.line != nil {
		h.line.Kill()
		// Something outside the tree may keep writing.
		stop(&h.timer)
		h.timer = time.AfterFunc(exitWait, h.line.CloseOutput)
	}
}

// fail fails every run on the process, and retires it.
func (h *host) fail(failure *pipeline.Failure) {
	h.retired, h.broken = true, true
	for _, l := range h.lanes {
		l.push(new(*failure))
	}
}

// run is the life of the process.
func (h *host) run() {
	var helpers sync.WaitGroup
	defer h.callers.Wait()
	defer h.remove()
	defer helpers.Wait()

	launcher := h.launcher
	launcher.Shared = true
	process, err := launcher.Start(h.greeting.Thread.Model)
	if err != nil {
		failure := pipeline.Failf(fault.StartFailed, "could not start Codex: %v", err)
		failure.Cause = err
		h.greeted(pipeline.Outcome{Failure: failure})
		return
	}
	h.server = *process.Server()
	line := pipeline.Connect(process, reader.New())

	h.pool.mu.Lock()
	h.line = line
	greeter := h.newLane()
	greeter.greeter = true
	if h.broken {
		h.kill()
	}
	h.pool.unlock()
	helpers.Go(h.write)
	helpers.Go(func() { h.greet(greeter) })

	for batch := range line.Frames() {
		h.pool.mu.Lock()
		for _, m := range batch {
			h.route(m)
		}
		h.pool.unlock()
	}
	h.end()
}

// greet runs the part of the handshake that a process needs once.
func (h *host) greet(l *lane) {
	ctx, cancel := context.WithTimeout(context.Background(), greetingWait)
	defer cancel()
	out := pipeline.Chain{Line: l, Stages: []pipeline.Stage{scope.For(&h.greeting, &h.server)}}.Run(ctx)
	if out.Failure != nil && out.Failure.Reason == fault.Timeout { // not the timeout of any run
		out.Failure = pipeline.Failf(fault.ProcessFailed, "Codex did not answer within %v of its start", greetingWait)
	}
	h.greeted(out)
}

func (h *host) greeted(out pipeline.Outcome) {
	h.pool.mu.Lock()
	defer h.pool.unlock()
	if out.Failure != nil {
		h.refusal, h.retired = &Refusal{out}, true
	}
	close(h.ready)
}

// end reaps a process whose output has ended, and ends the lanes that are left.
func (h *host) end() {
	h.pool.mu.Lock()
	h.retired, h.broken, h.stopping = true, true, true
	h.pending.Signal()
	h.pool.unlock()

	select {
	case <-h.line.Exited():
	case <-time.After(exitWait):
	}
	stderr, exit := h.line.Close()

	h.pool.mu.Lock()
	defer h.pool.unlock()
	h.stderr, h.exit = stderr, exit
	for _, l := range h.lanes {
		l.lost = !l.stopped()
		l.forget()
	}
}

func (h *host) remove() {
	h.pool.mu.Lock()
	defer h.pool.unlock()
	h.stopping = true
	stop(&h.idle)
	stop(&h.timer)
	h.pool.hosts = slices.DeleteFunc(h.pool.hosts, func(other *host) bool { return other == h })
}
