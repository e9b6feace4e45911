// Package dialect turns Codex's frames into the neutral messages of package pipeline.
// It also runs the handshake that opens a locked-down thread. It does no I/O.
package dialect

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/lockdown"
	"github.com/codex-terra/terra/internal/codex/rollout"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// Goal is how far the handshake goes.
type Goal int

// The goals.
const (
	StartTurn  Goal = iota
	OpenThread      // and read the account's limits
	Greet           // the part that a process needs only once
)

// Options are what the dialect must know beside the run's policy.
type Options struct {
	// Server is the process. If it is not greeted yet, the dialect greets it and fills it in.
	Server *wire.Server
	Goal   Goal

	File    wire.ThreadFile // of the policy's History
	Private bool            // the process keeps its databases out of the home

	AllowInstructionFiles bool
}

// Findings are what the handshake has found out about Codex.
type Findings struct {
	lockdown.Plan
	UserAgent        string
	Login            ledger.Login // what the provider is paid with; empty if unknown
	InstructionFiles []string     // those that Codex puts into the prompt by itself

	// Only the goal OpenThread finds the rest.
	LockedDown bool // the thread is open, and has no breach
	Account    Account
}

// Dialect is a [pipeline.Dialect].
type Dialect struct {
	Found Findings // read it once the chain has ended

	policy  *pipeline.Policy
	options Options
	server  *wire.Server
	emit    func(pipeline.Msg)

	scope   pipeline.Scope
	awaited map[wire.RequestID]bool
	survey  lockdown.Survey
	verify  bool // ask for the features of the open thread
	past    past

	storedTools pipeline.Tools // of a resumed thread

	turn     turn
	stream   stream
	resetsAt time.Time // when the usage limit that is spent, if any, resets
	renewed  bool      // the connection has been asked to renew the login
}

// New returns the dialect of one run.
func New(p *pipeline.Policy, options Options) *Dialect {
	return &Dialect{policy: p, options: options, server: options.Server, awaited: map[wire.RequestID]bool{}}
}

// Subject implements [pipeline.Dialect]. Whether a method is expected needs no ID, so
// that is decided here.
func (d *Dialect) Subject(f *pipeline.Frame, emit func(pipeline.Msg)) pipeline.Subject {
	d.emit = emit
	if f.Method == "" {
		return pipeline.AtOnce
	}
	rule, listed := methods[f.Method]
	isRequest := f.ID != nil
	switch {
	case isRequest != (f.Method == wire.ToolCall):
		d.failf(fault.ForbiddenEvent, "unexpected request from Codex: %.80q", f.Method)
	case !listed:
		d.unknown(f.Method)
	case f.Method == "thread/reverted" && d.past.overflow != "":
		return pipeline.Ignored // this run has asked for it
	case rule.forbidden:
		d.failf(fault.ForbiddenEvent, "Codex sent %q, which a locked-down run never causes", f.Method)
	case f.Method == wire.TokenUsage && d.policy.Resumed():
		return pipeline.AnyTurn
	case d.address(f):
		return rule.about
	}
	return pipeline.Ignored
}

func (d *Dialect) unknown(method string) {
	if d.policy.Tolerant {
		d.policy.Log.Warn("terra: ignored an unknown event", "method", method[:min(80, len(method))])
		return
	}
	d.failf(fault.UnknownEvent, "unknown event %.80q; if this Codex is newer than %s, Config.AllowUnknownEvents lets such events pass",
		method, wire.NewestTested)
}

// address fills in an ID that the frame keeps one level down.
func (d *Dialect) address(f *pipeline.Frame) (ok bool) {
	if f.Method != "thread/started" && f.Method != "turn/started" && f.Method != "turn/completed" {
		return true
	}
	var named wire.Identified
	if !d.decode(f.Method, f.Params, &named) {
		return false
	}
	if f.Method == "thread/started" {
		f.ThreadID = named.Thread.ID
	} else {
		f.TurnID = named.Turn.ID
	}
	return true
}

// Translate implements [pipeline.Dialect].
func (d *Dialect) Translate(m pipeline.Msg, emit func(pipeline.Msg)) {
	d.emit = emit
	switch m := m.(type) {
	case pipeline.Begin:
		d.begin()
	case *pipeline.Frame:
		if m.Method == "" {
			d.response(m)
		} else if translate := methods[m.Method].translate; translate != nil {
			translate(d, m)
		}
	case *pipeline.Failure:
		emit(d.explain(m))
	case wire.ProviderItem:
		d.providerItem(m)
	case pipeline.Item:
		d.recorded(m)
	case pipeline.Tools:
		d.storedTools = m
		emit(m)
	case rollout.EndOfFile:
		d.checkRecord()
	default:
		emit(m)
	}
}

// decode reports a failure that quotes nothing, since data may be private.
func (d *Dialect) decode(what string, data []byte, into any) (ok bool) {
	if json.Unmarshal(data, into) != nil {
		d.failf(fault.MalformedMessage, "malformed %s from Codex", what)
		return false
	}
	return true
}

func (d *Dialect) failf(reason fault.Reason, format string, args ...any) {
	d.emit(pipeline.Failf(reason, format, args...))
}
