package codex

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/codex-terra/terra/internal/process"
)

// Login is how Codex is logged in.
type Login int

// The values of [Login].
const (
	LoggedOut Login = iota
	ChatGPT
	OtherLogin // an API key, or a method that this package does not know
)

// LoginError is a login check that did not get as far as an answer.
type LoginError struct {
	Exit   error
	Stderr string
}

func (e *LoginError) Error() string { return "codex login status: " + e.Exit.Error() + ": " + e.Stderr }

// Login runs "codex login status". The output for an API key shows part of the
// key, so output leaves this function only if it reports no login at all.
func (l Launcher) Login(ctx context.Context) (Login, error) {
	cmd, err := l.command("login", "status")
	if err != nil {
		return 0, err
	}
	p, err := process.Start(cmd)
	if err != nil {
		return 0, err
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
		return 0, ctx.Err()
	case exit == nil && slices.Contains(lines, "Logged in using ChatGPT"):
		return ChatGPT, nil
	case strings.Contains(output, "Not logged in"):
		return LoggedOut, nil
	case exit == nil:
		return OtherLogin, nil
	case strings.Contains(output, "Logged in"):
		return LoggedOut, nil
	}
	return 0, &LoginError{Exit: exit, Stderr: stderr}
}
