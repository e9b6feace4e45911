package launch

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/codex-terra/terra/internal/codex/process"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// StartFailure is the failure of a run for which Codex could not be started.
func StartFailure(err error) *pipeline.Failure {
	return pipeline.Wrap(fault.StartFailed, err, "could not start Codex")
}

// CheckLogin runs "codex login status", and returns a failure unless Codex is logged in
// with ChatGPT. The output for an API key shows part of the key, so output leaves this
// function only if it reports no login at all.
func (l Launcher) CheckLogin(ctx context.Context) *pipeline.Failure {
	const activity = "while the login was checked"
	if ctx.Err() != nil {
		return pipeline.Expired(ctx, activity)
	}
	cmd, err := l.command("login", "status")
	if err != nil {
		return StartFailure(err)
	}
	p, err := process.Start(cmd)
	if err != nil {
		return StartFailure(err)
	}
	defer context.AfterFunc(ctx, p.Kill)()
	p.CloseInput()
	stdout, _ := io.ReadAll(io.LimitReader(p, 1<<16))
	<-p.Exited()
	stderr, exit := p.Close()

	output := string(stdout) + "\n" + stderr
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	switch {
	case ctx.Err() != nil:
		return pipeline.Expired(ctx, activity)
	case exit == nil && slices.Contains(lines, "Logged in using ChatGPT"):
		return nil
	case strings.Contains(output, "Not logged in"), exit != nil && strings.Contains(output, "Logged in"):
		return pipeline.Failf(fault.NotLoggedIn, "Codex is not logged in")
	case exit == nil:
		return pipeline.Failf(fault.NotLoggedIn, "Codex is logged in with an API key or some other method, not with ChatGPT")
	}
	if reason, cause := wire.Diagnose(stderr); reason != "" {
		return pipeline.Failf(reason, "%s", cause)
	}
	failure := pipeline.Wrap(fault.NotLoggedIn, exit, `"codex login status" failed`)
	failure.Stderr = stderr
	return failure
}
