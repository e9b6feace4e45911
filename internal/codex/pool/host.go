package pool

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/codex-terra/terra/internal/codex/dialect"
	"github.com/codex-terra/terra/internal/codex/launch"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/scope"
)

const (
	greetingWait = 30 * time.Second // for a new process to answer
	exitWait     = 2 * time.Second  // for one to exit once its input is closed
)

// A host is one process, with its one reader and its one writer.
type host struct {
	pool     *Pool
	launcher launch.Launcher
	greeting pipeline.Policy
	callers  guard.Group

	ready   chan struct{}     // closed when the greeting is over
	server  wire.Server       // the greeting's until then
	refusal *pipeline.Failure // why the process never served

	line wire.Line // nil until the process has started
	router
	writer

	runs     int  // seats and attached lanes
	served   int  // all the runs that there have been
	retired  bool // it takes no more runs, and ends with its last
	broken   bool // nor those that have a seat already
	stopping bool

	idle  *time.Timer // retires it
	timer *time.Timer // kills it

	stderr string
	exit   error
}

func newHost(p *Pool, r Request) *host {
	h := &host{pool: p, launcher: r.Launcher, ready: make(chan struct{}), router: newRouter()}
	h.greeting = pipeline.Policy{Kind: pipeline.Kind{Tolerant: true}, Model: r.Model, Log: h.callers.Logger(r.Log)}
	h.pending.L = &p.mu
	return h
}

// serves reports whether the process is the one that r would start. Its catalog
// has one model.
func (h *host) serves(r Request) bool {
	return h.greeting.Model == r.Model && reflect.DeepEqual(h.launcher, r.Launcher)
}

// purpose returns a request that the process serves.
func (h *host) purpose() Request { return Request{Launcher: h.launcher, Model: h.greeting.Model} }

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
	h.broken = true
	if h.line != nil {
		h.line.Kill()
		// Something outside the tree may keep writing.
		stop(&h.timer)
		h.timer = time.AfterFunc(exitWait, h.line.CloseOutput)
	}
}

// fail fails every run on the process, and retires it.
func (h *host) fail(failure *pipeline.Failure) {
	h.retired = true
	h.broken = true
	for _, l := range h.lanes {
		l.push(new(*failure))
	}
}

// failUnattributed fails the runs for output that could be any one's. Among several,
// none can be blamed, so each gets a failure that is worth another try.
func (h *host) failUnattributed(failure *pipeline.Failure) {
	if h.runs > 1 && !h.starting() {
		failure = pipeline.Failf(fault.ProcessFailed, "a shared Codex process failed, perhaps through another run: %s", failure.Message)
	}
	h.fail(failure)
}

// run is the life of the process.
func (h *host) run() {
	var helpers sync.WaitGroup
	defer h.callers.Wait()
	defer h.remove()
	defer helpers.Wait()

	launcher := h.launcher
	launcher.Shared = true
	line, err := launcher.Start(h.greeting.Model)
	if err != nil {
		h.greeted(launch.StartFailure(err))
		return
	}
	h.server = line.Server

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
	greeter := dialect.New(&h.greeting, dialect.Options{Server: &h.server, Goal: dialect.Greet})
	failure := pipeline.Chain{
		Connection: wire.Connect(l, &h.greeting),
		Stages:     []pipeline.Stage{scope.New(&h.greeting, greeter)},
	}.Run(ctx).Failure
	if failure != nil && failure.Reason == fault.Timeout { // not the timeout of any run
		failure.Reason = fault.ProcessFailed
		failure.Message = fmt.Sprintf("Codex did not answer within %v of its start", greetingWait)
		failure.Cause = nil
	}
	h.greeted(failure)
}

func (h *host) greeted(failure *pipeline.Failure) {
	h.pool.mu.Lock()
	defer h.pool.unlock()
	if failure != nil {
		h.refusal = failure
		h.retired = true
	}
	close(h.ready)
}

// end reaps a process whose output has ended, and ends the lanes that are left.
func (h *host) end() {
	h.pool.mu.Lock()
	h.retired = true
	h.broken = true
	h.stopping = true
	h.pending.Signal()
	h.pool.unlock()

	select {
	case <-h.line.Exited():
	case <-time.After(exitWait):
	}
	stderr, exit := h.line.Close()

	h.pool.mu.Lock()
	defer h.pool.unlock()
	h.stderr = stderr
	h.exit = exit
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
