// Package codex is the transport through OpenAI's Codex app-server.
//
// Beneath it, launch starts a process and pool shares one, lockdown decides what to
// switch off, wire is what Terra says, dialect is what Codex says, and rollout is the
// file of a thread.
package codex

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/codex-terra/terra/internal/codex/dialect"
	"github.com/codex-terra/terra/internal/codex/launch"
	"github.com/codex-terra/terra/internal/codex/lockdown"
	"github.com/codex-terra/terra/internal/codex/pool"
	"github.com/codex-terra/terra/internal/codex/rollout"
	"github.com/codex-terra/terra/internal/codex/scratch"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// Transport is a [pipeline.Transport]. Set its fields before its first use.
type Transport struct {
	Launcher launch.Launcher
	Pool     *pool.Pool // nil means a process for each run
	Schemas  *schema.Cache
	Log      *slog.Logger // the caller's

	AllowInstructionFiles bool

	firstUse sync.Once

	// What earlier connections have shown.
	restart   atomic.Pointer[lockdown.Restart]
	logsCalls atomic.Bool
}

// Connect implements [pipeline.Transport].
func (t *Transport) Connect(ctx context.Context, p *pipeline.Policy, _ pipeline.Account, previous *pipeline.Failure,
) (pipeline.Connection, pipeline.Dialect, *pipeline.Failure) {
	if failure := effortFailure(cmp.Or(p.Effort, t.Launcher.Effort)); failure != nil {
		return nil, nil, failure
	}
	launcher := t.prepare(ctx, p, previous)
	if p.History != nil {
		return t.connectConversation(ctx, p, launcher, previous)
	}
	conn, options, failure := t.open(ctx, p, launcher, p.ThreadID)
	if failure != nil {
		return nil, nil, failure
	}
	if p.Resumed() {
		conn = rollout.Resume(ctx, conn, p, t.Schemas)
	}
	return conn, dialect.New(p, options), nil
}

// connectConversation has Codex resume a thread from a file of Terra's.
func (t *Transport) connectConversation(ctx context.Context, p *pipeline.Policy, launcher launch.Launcher, previous *pipeline.Failure,
) (pipeline.Connection, pipeline.Dialect, *pipeline.Failure) {
	launcher.Private = t.logsCalls.Load()
	inUse := previous != nil && previous.Reason == fault.ThreadInUse
	file, err := rollout.Create(p, rollout.Options{Branch: inUse, OldCodex: launcher.Private})
	if err != nil {
		return nil, nil, pipeline.Wrap(fault.StartFailed, err, "could not write the conversation for Codex")
	}
	conn, options, failure := t.open(ctx, p, launcher, file.ThreadID)
	if failure != nil {
		_ = file.Close() // it is empty
		failure.Reconnect = failure.Reconnect || failure.Reason == fault.ThreadInUse
		return nil, nil, failure
	}
	options.File = file.ThreadFile
	return file.Follow(conn), dialect.New(p, options), nil
}

// prepare learns from the failure of the previous connection, if any, and returns the
// launcher for the next one.
func (t *Transport) prepare(ctx context.Context, p *pipeline.Policy, previous *pipeline.Failure) launch.Launcher {
	t.firstUse.Do(func() {
		scratch.Sweep()
		for _, problem := range t.catalogProblems() {
			p.Log.WarnContext(ctx, "terra: "+problem.What, "cure", problem.Cure)
		}
	})
	previous = cmp.Or(previous, &pipeline.Failure{})
	if restart, ok := errors.AsType[*lockdown.Restart](previous.Cause); ok {
		t.restart.Store(restart)
	}
	if errors.Is(previous.Cause, dialect.ErrLogsCalls) {
		t.logsCalls.Store(true)
	}

	launcher := t.Launcher.WithLogin()
	if restart := t.restart.Load(); restart != nil {
		launcher.Off = restart.Off
	}
	if launcher.Login.Expiring() || previous.Reason == fault.Unauthorized {
		launcher.Renew(ctx, p.Model)
		launcher = launcher.WithLogin()
	}
	return launcher
}

// open returns a connection on a lane of the pool, or on a process of its own.
func (t *Transport) open(ctx context.Context, p *pipeline.Policy, launcher launch.Launcher, threadID string,
) (pipeline.Connection, dialect.Options, *pipeline.Failure) {
	var line wire.Line
	var server *wire.Server
	var failure *pipeline.Failure
	if t.Pool != nil {
		line, server, failure = t.Pool.Acquire(ctx, pool.Request{
			Launcher: launcher, Model: p.Model, ThreadID: threadID, Stored: p.Stored || threadID != "", Log: t.Log,
		})
	}
	if t.Pool == nil || failure != nil && errors.Is(failure.Cause, pool.ErrUnshared) {
		line, server, failure = start(ctx, launcher, p.Model)
	}
	if failure != nil {
		return nil, dialect.Options{}, failure
	}
	conn := renewing{wire.Connect(line, p), func() { launcher.Renew(ctx, p.Model) }}
	return conn, dialect.Options{Server: server, Private: launcher.Private, AllowInstructionFiles: t.AllowInstructionFiles}, nil
}

func start(ctx context.Context, launcher launch.Launcher, model string) (wire.Line, *wire.Server, *pipeline.Failure) {
	if ctx.Err() != nil {
		return nil, nil, pipeline.Expired(ctx, "before Codex started")
	}
	process, err := launcher.Start(model)
	if err != nil {
		return nil, nil, launch.StartFailure(err)
	}
	return process, &process.Server, nil
}

// renewing is a connection that carries out [dialect.Renew].
type renewing struct {
	pipeline.Connection
	renew func()
}

func (c renewing) Send(packet pipeline.Packet) error {
	if _, ok := packet.Command.(dialect.Renew); ok {
		c.renew()
		return nil
	}
	return c.Connection.Send(packet)
}

// effortFailure refuses the efforts that Codex takes for modes of its own agent.
func effortFailure(effort string) *pipeline.Failure {
	if effort != "ultra" && effort != "persistent" {
		return nil
	}
	failure := pipeline.Failf(fault.InvalidConfig, "the effort %q is a mode of Codex's own agent, and the provider would be sent another", effort)
	failure.Cure = `Choose an effort that the model has, such as "xhigh" or "max".`
	return failure
}
