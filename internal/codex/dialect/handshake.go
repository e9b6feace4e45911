package dialect

import (
	"errors"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// ErrLogsCalls is the cause of a failure that asks for a process with private databases.
var ErrLogsCalls = errors.New("this Codex may write a conversation to the log in its home")

func (d *Dialect) begin() {
	if d.server.Greeted {
		d.inspect()
	} else {
		d.request(wire.Initialize())
	}
}

func (d *Dialect) request(m wire.Message) {
	d.awaited[m.ID] = true
	d.emit(m)
}

func (d *Dialect) response(f *pipeline.Frame) {
	id := wire.RequestID(wire.ResponseID(f))
	// The response to an interrupt lands here too. By then the run is ending.
	if !d.awaited[id] {
		d.failf(fault.OutOfScope, "a response has the ID %.40q, which no open request has", f.ID)
		return
	}
	if wire.IsRefusal(f) {
		d.refused(id, f.Error)
		return
	}
	switch id {
	case wire.ConfigID, wire.RequirementsID, wire.SkillsID, wire.DefaultsID, wire.LoginID:
		d.inspected(id, f.Result)
		return
	}
	delete(d.awaited, id)

	switch id {
	case wire.InitializeID:
		d.initialized(f.Result)
	case wire.ThreadID:
		d.threadOpened(f.Result)
	case wire.FeaturesID:
		d.featuresListed(f.Result)
	case wire.LimitsID:
		d.limitsRead(parseAccount(f.Result, d.policy.Model))
	case wire.TurnsID:
		d.turnListed(f.Result)
	case wire.RevertID:
		d.listTurn("")
	case wire.TurnID:
		d.turnStarted(f.Result)
	}
}

// refused leaves the request open unless the run can do without its answer, so the
// handshake goes no further.
func (d *Dialect) refused(id wire.RequestID, body []byte) {
	var e struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	if !d.decode("error response", body, &e) {
		return
	}
	if id == wire.ThreadID && d.threadRefused(e.Message) {
		return
	}
	if id == wire.TurnID {
		d.emit(pipeline.RequestFailed{Refused: true}) // the provider never heard of it
	}
	reason, cause := d.server.Diagnose(e.Message)
	switch {
	case id == wire.LoginID:
		d.inspected(id, nil)
	case id == wire.LimitsID:
		d.limitsRead(refusedAccount(e.Message))
	case id == wire.TurnsID: // at worst, the model gets a message twice
		d.startTurn(false)
	case id == wire.RevertID:
		d.failf(fault.ContextExceeded, "the thread has overflowed the context, and Codex cannot take that turn back; start a new one")
	case reason != "" && !otherProvider.MatchString(e.Message): // Codex calls that a fault of its configuration
		d.emit(&pipeline.Failure{Reason: reason, Message: cause, Reconnect: reason == fault.Unauthorized})
	case id == wire.ConfigID, id == wire.RequirementsID: // the message can quote the user's configuration
		d.failf(fault.RequestRefused, "Codex could not read its configuration (code %d)", e.Code)
	default:
		d.failf(fault.RequestRefused, "Codex refused a request: %.500s (code %d)", e.Message, e.Code)
	}
}

// explain blames the executable for a line that comes before Codex's first. That
// is the work of a wrapper, such as a version manager's.
func (d *Dialect) explain(failure *pipeline.Failure) *pipeline.Failure {
	if failure.Reason == fault.MalformedMessage && !d.server.Greeted {
		failure.Message = "the executable wrote something to its standard output before Codex did"
		failure.Cure = "Use Codex itself as the executable, or make the wrapper print to standard error."
	}
	return failure
}

func (d *Dialect) initialized(result []byte) {
	var r struct {
		UserAgent string `json:"userAgent"`
	}
	if !d.decode("initialize response", result, &r) {
		return
	}
	d.server.Greeted = true
	d.server.UserAgent = r.UserAgent
	d.emit(wire.Initialized())
	d.learn()
	d.inspect()
}

// lockedDown goes on with a thread that is safe to use.
func (d *Dialect) lockedDown() {
	if d.options.Goal == OpenThread {
		d.Found.LockedDown = true
		d.request(wire.ReadLimits())
	} else {
		d.recall()
	}
}

func (d *Dialect) startTurn(repeated bool) {
	d.awaited[wire.TurnID] = true
	d.emit(pipeline.StartTurn{ThreadID: d.scope.ThreadID, GoesOn: repeated || d.policy.History != nil})
}

func (d *Dialect) turnStarted(result []byte) {
	var named wire.Identified
	if !d.decode("turn/start response", result, &named) {
		return
	}
	if named.Turn.ID == "" {
		d.failf(fault.MalformedMessage, "the turn/start response has no turn ID")
		return
	}
	d.scope.TurnID = named.Turn.ID
	d.policy.Log.Debug("terra: turn started", "thread", d.scope.ThreadID, "turn", d.scope.TurnID)
	d.emit(d.scope)
}
