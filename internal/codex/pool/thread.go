package pool

import (
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/pipeline"
)

// stopWait is how long a thread gets to stop and unload after its run has left.
const stopWait = 5 * time.Second

// The IDs of the lane's own requests, whose responses the run does not see.
const (
	interruptID   wire.RequestID = idsPerLane - 1
	unsubscribeID                = wire.UnsubscribeID
)

func isOwn(id wire.RequestID) bool { return id == interruptID || id == unsubscribeID }

// overloadedCode is that of the error for a request that found Codex's queue full.
const overloadedCode = -32001

// thread is what a lane knows of its thread: enough to end it for a run that
// cannot wait.
type thread struct {
	threadID, turnID string
	asked            map[wire.RequestID]*request // by ID within the lane
	stored           bool                        // others may resume it, once it is unloaded
	loaded           bool                        // Codex has the thread in memory
	turning          bool                        // a turn may be at work

	leaving      bool // the run is done with it
	interrupted  bool
	unsubscribed bool
	suspect      bool // its run has returned while its turn may go on
	deadline     *time.Timer
}

// A request is one that the lane still wants a response to.
type request struct {
	method     string
	line       []byte
	unanswered bool                        // it has been written, and not refused since
	pause      *backoff.ExponentialBackOff // nil until Codex asks for one
}

func (l *lane) name(threadID string) {
	l.threadID = threadID
	l.host.threads[threadKey(threadID)] = l
	l.host.claimEarly(l)
}

func (l *lane) awaits(method string) bool {
	for _, r := range l.asked {
		if r.method == method {
			return true
		}
	}
	return false
}

func (l *lane) send(m wire.Message, line []byte) *outgoing {
	if m.ID == 0 {
		return l.host.post(line, nil)
	}
	r := &request{method: m.Method, line: line}
	l.asked[m.ID] = r
	if m.ID == wire.TurnID {
		l.turning = true
		l.turnID = ""
	}
	return l.host.post(line, r)
}

// unsend is for a request that Codex has not acted on, and never will.
func (l *lane) unsend(id wire.RequestID) {
	delete(l.asked, id)
	if id == wire.TurnID {
		l.turning = false
	}
	l.advance()
}

func (l *lane) response(id wire.RequestID, f *pipeline.Frame) {
	r := l.asked[id]
	refused := wire.IsRefusal(f)
	// Codex cannot interrupt a turn that it has accepted and not yet begun.
	if r != nil && refused && (overloaded(f.Error) || id == interruptID) {
		l.repeat(id, r)
		return
	}
	delete(l.asked, id)
	if r != nil && !refused {
		l.granted(id, r, f.Result)
	}
	if r != nil && refused && id == wire.TurnID {
		l.turning = false
	}
	l.host.sortEarly() // first, so that no turn starts on a process that has failed
	if !isOwn(id) {
		f.ID = strconv.AppendInt(nil, int64(id), 10)
		l.push(f)
	}
	l.advance()
}

func (l *lane) granted(id wire.RequestID, r *request, result []byte) {
	switch {
	case id == wire.TurnID:
		l.turnID = wire.Identify(result).Turn.ID
	case r.method == wire.StartThreadMethod:
		l.loaded = true
		l.name(wire.Identify(result).Thread.ID)
	case r.method == wire.ResumeThreadMethod:
		l.loaded = true
	case id == unsubscribeID && !l.stored:
		l.loaded = false
	}
}

func overloaded(body []byte) bool {
	var e struct {
		Code int `json:"code"`
	}
	return json.Unmarshal(body, &e) == nil && e.Code == overloadedCode
}

// repeat sends a request again after a pause. Codex has done nothing with it.
func (l *lane) repeat(id wire.RequestID, r *request) {
	r.unanswered = false
	if r.pause == nil {
		r.pause = backoff.NewExponentialBackOff()
		r.pause.InitialInterval = 20 * time.Millisecond
		r.pause.MaxInterval = time.Second
	}
	l.host.pool.after(r.pause.NextBackOff(), func() {
		if l.host.lanes[l.number] == nil {
			return
		}
		if l.leaving && !isOwn(id) || id == interruptID && !l.turning {
			l.unsend(id)
		} else {
			l.host.post(r.line, r)
		}
	})
}

func (l *lane) event(f *pipeline.Frame) {
	switch f.Method {
	case "turn/completed":
		if l.turnID == "" || l.turnID == wire.Identify(f.Params).Turn.ID {
			l.turning = false
		}
	case "thread/closed":
		if l.unsubscribed {
			l.loaded = false
		}
	}
	l.push(f)
	l.advance()
}

// leave begins to end the thread. If that takes too long, the process is not to be
// trusted with more runs, and its end will stop the thread.
func (l *lane) leave() {
	if !l.leaving {
		l.leaving = true
		l.deadline = l.host.pool.after(stopWait, func() {
			if l.host.lanes[l.number] != nil {
				l.host.retired = true
				l.forget()
			}
		})
	}
	l.advance()
}

// stopped reports whether the run has left, with nothing of it at work in Codex.
func (l *lane) stopped() bool {
	for id := range l.asked {
		if !isOwn(id) && id != wire.InterruptID {
			return false
		}
	}
	return l.leaving && !l.turning
}

// advance takes the next step towards a thread that is gone.
func (l *lane) advance() {
	if !l.leaving || l.host.lanes[l.number] == nil {
		return
	}
	stopped := l.stopped()
	l.setSuspect(l.detached && !stopped)
	switch {
	case !stopped:
		if l.turning && l.turnID != "" && !l.interrupted {
			l.interrupted = true
			l.ask(interruptID, wire.Interrupt(l.threadID, l.turnID))
		}
	case !l.loaded:
		l.forget()
	case !l.unsubscribed:
		l.unsubscribed = true
		l.ask(unsubscribeID, wire.Unsubscribe(l.threadID))
		if !l.stored {
			l.detach()
		}
	}
}

// ask sends a request of the lane's own, under this ID in place of its usual one.
func (l *lane) ask(id wire.RequestID, m wire.Message) {
	m.ID = id
	l.send(m, m.Line(l.Offset()))
}

func (l *lane) setSuspect(suspect bool) {
	if l.suspect {
		l.host.suspects--
	}
	l.suspect = suspect
	if suspect {
		l.host.suspects++
	}
}

func (l *lane) forget() {
	l.leaving = true
	l.detach()
	l.setSuspect(false)
	stop(&l.deadline)
	delete(l.host.lanes, l.number)
	if l.threadID != "" {
		l.host.threads[threadKey(l.threadID)] = nil
	}
	close(l.gone)
}
