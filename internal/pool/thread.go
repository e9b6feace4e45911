package pool

import (
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/pipeline"
)

// stopWait is how long a thread gets to stop and unload after its run has left.
const stopWait = 5 * time.Second

// The IDs of the lane's own requests, whose responses the run does not see.
const (
	interruptID = idsPerLane - 1 - iota
	unsubscribeID
)

// thread is what a lane knows of its thread: enough to end it for a run that
// cannot wait.
type thread struct {
	threadID, turnID string
	asked            map[int]*request // by ID within the lane
	stored           bool             // others may resume it, once it is unloaded
	loaded, turning  bool

	leaving, interrupted, unsubscribed, suspect bool
	deadline                                    *time.Timer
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

func (l *lane) send(line []byte) *letter {
	var r *request
	if id, method, ok := codex.Head(line); ok {
		r = &request{method: method, line: line}
		l.asked[id%idsPerLane] = r
		if method == codex.StartTurnMethod {
			l.turning, l.turnID = true, ""
		}
	}
	return l.host.post(line, r)
}

// unsend is for a line that Codex has not acted on, and never will.
func (l *lane) unsend(line []byte) {
	if id, method, ok := codex.Head(line); ok {
		delete(l.asked, id%idsPerLane)
		l.turning = l.turning && method != codex.StartTurnMethod
		l.advance()
	}
}

func (l *lane) response(id int, f *pipeline.Frame) {
	r, refused := l.asked[id], f.Error != nil && string(f.Error) != "null"
	// Codex cannot interrupt a turn that it has accepted and not yet begun.
	if r != nil && refused && (overloaded(f.Error) || id == interruptID) {
		l.repeat(id, r)
		return
	}
	delete(l.asked, id)
	switch {
	case r == nil:
	case r.method == codex.StartTurnMethod && refused:
		l.turning = false
	case refused:
	case r.method == codex.StartTurnMethod:
		l.turnID = identify(f.Result).Turn.ID
	case r.method == codex.StartThreadMethod:
		l.loaded = true
		l.name(identify(f.Result).Thread.ID)
	case r.method == codex.ResumeThreadMethod:
		l.loaded = true
	case id == unsubscribeID && !l.stored:
		l.loaded = false
	}
	l.host.sortEarly() // first, so that no turn starts on a process that has failed
	if id < unsubscribeID {
		f.ID = strconv.AppendInt(nil, int64(id), 10)
		l.push(f)
	}
	l.advance()
}

func overloaded(body []byte) bool {
	var e struct {
		Code int `json:"code"`
	}
	return json.Unmarshal(body, &e) == nil && e.Code == codex.Overloaded
}

// repeat sends a request again after a pause. Codex has done nothing with it.
func (l *lane) repeat(id int, r *request) {
	if r.unanswered = false; r.pause == nil {
		r.pause = backoff.NewExponentialBackOff()
		r.pause.InitialInterval, r.pause.MaxInterval = 20*time.Millisecond, time.Second
	}
	l.host.pool.after(r.pause.NextBackOff(), func() {
		switch {
		case l.host.lanes[l.number] == nil:
		case l.leaving && id < unsubscribeID, id == interruptID && !l.turning:
			l.unsend(r.line)
		default:
			l.host.post(r.line, r)
		}
	})
}

func (l *lane) event(f *pipeline.Frame) {
	switch f.Method {
	case "turn/completed":
		l.turning = l.turning && l.turnID != "" && l.turnID != identify(f.Params).Turn.ID
	case "thread/closed":
		l.loaded = l.loaded && !l.unsubscribed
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
		if id < unsubscribeID && l.asked[id].method != codex.InterruptMethod {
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
			l.ask(interruptID, codex.Interrupt(l.threadID, l.turnID))
		}
	case !l.loaded:
		l.forget()
	case !l.unsubscribed:
		l.unsubscribed = true
		l.ask(unsubscribeID, codex.Unsubscribe(l.threadID))
		if !l.stored {
			l.detach()
		}
	}
}

// ask sends a request of the lane's own, under this ID in place of its usual one.
func (l *lane) ask(id int, line []byte) {
	usual, _, _ := codex.Head(line)
	l.send(codex.Renumber(line, l.number*idsPerLane+id-usual))
}

func (l *lane) setSuspect(suspect bool) {
	if l.suspect {
		l.host.suspects--
	}
	if l.suspect = suspect; suspect {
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
