// Package rig is the harness of the tests that drive a whole client, on the fake
// or on the real Codex.
package rig

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// A Rig is a client's configuration and the server or provider behind it.
type Rig struct {
	terra.Config
	TB       testing.TB
	Server   *fake.Server   // on the fake
	Provider *fake.Provider // on the real Codex
	Marker   string         // in the environment of every process that the rig starts
}

// A Backend makes a rig that plays a script.
type Backend func(testing.TB, fake.Script) *Rig

func OnFake(tb testing.TB, script fake.Script) *Rig {
	tb.Helper()
	return OnServer(tb, fake.New(script))
}

func OnServer(tb testing.TB, server *fake.Server) *Rig {
	tb.Helper()
	tb.Cleanup(server.Close)
	r := New(tb, server.Executable, server.Env)
	r.Server = server
	tb.Cleanup(func() {
		for _, path := range TemporaryFiles(server) {
			if _, err := os.Stat(path); err == nil {
				tb.Errorf("a file is left: %s", path)
			}
		}
	})
	return r
}

var temporaryFile = regexp.MustCompile(regexp.QuoteMeta(filepath.Join(os.TempDir(), "terra-")) + `[^"]+`)

// TemporaryFiles returns the files of Terra's that the server has been told of.
func TemporaryFiles(server *fake.Server) (paths []string) {
	for _, session := range server.Sessions() {
		for _, text := range slices.Concat(session.Args, session.Received) {
			paths = append(paths, temporaryFile.FindAllString(text, -1)...)
		}
	}
	return paths
}

func OnCodex(tb testing.TB, script fake.Script) *Rig {
	tb.Helper()
	executable := codexFor(tb)
	provider := fake.NewProvider(script)
	tb.Cleanup(provider.Close)
	r := New(tb, executable, []string{"HOME=" + tb.TempDir()})
	r.Provider = provider
	r.CodexHome = provider.Home
	if r.IsOlderCodex(SetsUpAHomeAtOnce) {
		r.Finish(r.AppServer()) // it creates its databases
	}
	return r
}

// OnCustomProvider is the real Codex with a provider of its home's own, which
// retries once. It is for tests in which Codex's back-off is not the point.
func OnCustomProvider(tb testing.TB, script fake.Script) *Rig {
	tb.Helper()
	script.CustomProvider = true
	return OnCodex(tb, script)
}

func OnBoth(t *testing.T, test func(*testing.T, Backend)) {
	t.Helper()
	t.Run("fake", func(t *testing.T) { test(t, OnFake) })
	t.Run("codex", func(t *testing.T) { test(t, OnCodex) })
}

// New makes the test fail if it leaves a process behind. Goroutines and pipes are
// looked for when the package's tests are over, by [testenv.Main].
func New(tb testing.TB, executable string, env []string) *Rig {
	tb.Helper()
	r := &Rig{TB: tb, Marker: "TERRA_TEST_MARKER=" + rand.Text()}
	r.Config = terra.Config{
		Ledger: ledger.New(), Executable: executable, Env: r.Marked(env),
		WorkingDirectory: tb.TempDir(), Timeout: testenv.Patience,
	}
	tb.Cleanup(func() {
		if pids := testenv.Processes(r.Marker); len(pids) > 0 {
			tb.Errorf("processes left running: %v", pids)
		}
	})
	return r
}

func (r *Rig) Marked(env []string) []string { return append(env, r.Marker) }

func (r *Rig) Client() *terra.Client {
	r.TB.Helper()
	c, err := terra.New(r.Config)
	if err != nil {
		r.TB.Fatal(err)
	}
	return c
}

func (r *Rig) MustRun(run terra.ToolRun) terra.ToolRunResult {
	r.TB.Helper()
	result, err := r.Client().Run(r.TB.Context(), run)
	if err != nil {
		r.TB.Fatal(err)
	}
	return result
}

// Bill returns the ledger's only event.
func (r *Rig) Bill() ledger.Event {
	r.TB.Helper()
	events := r.Ledger.Events()
	if len(events) != 1 {
		r.TB.Fatalf("the ledger has %d events, want 1", len(events))
	}
	return events[0]
}

// WantNothingStarted checks that the fake never ran and nothing was billed.
func (r *Rig) WantNothingStarted() {
	r.TB.Helper()
	if processes, events := len(r.Server.Sessions()), len(r.Ledger.Events()); processes+events > 0 {
		r.TB.Errorf("%d processes started and %d events were recorded, want none", processes, events)
	}
}

// RecordOutput makes the rig's first process copy its standard output to the file that it returns.
func (r *Rig) RecordOutput() (path string) {
	r.TB.Helper()
	recorder := filepath.Join(r.TB.TempDir(), "codex")
	r.Env = append(r.Env, "RECORDED="+r.Executable)
	r.Executable = WriteFile(r.TB, recorder, `#!/bin/sh
[ -e "$0.out" ] && exec "$RECORDED" "$@"
"$RECORDED" "$@" | tee "$0.out"
`)
	return recorder + ".out"
}
