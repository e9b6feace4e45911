// Package codex holds all that Terra says to Codex: the command line, the
// environment, the model catalog and the requests. Package lockdown decides
// what they switch off.
package codex

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/lockdown"
	"github.com/codex-terra/terra/internal/process"
	"github.com/codex-terra/terra/ledger"
)

// ResultCutBytes is the size above which Codex cuts a tool result without saying
// so: four bytes a token, and a fifth more.
const ResultCutBytes = lockdown.ToolOutputTokens * 4 * 6 / 5

// withheld are the variables that no child gets. The keys and the token would
// move the bill to another account, and the last two copy the input to standard
// error and to files.
var withheld = []string{"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "RUST_LOG", "CODEX_ROLLOUT_TRACE_ROOT"}

// Launcher starts Codex. Relative paths are relative to this process.
type Launcher struct {
	Executable string
	Dir        string   // empty: this process's directory
	Home       string   // empty: inherited
	Env        []string // added to the inherited environment
	Effort     string
	Catalog    string // empty: a catalog is written for each process
	Off        lockdown.Off
	Shared     bool // the process is a pool's

	// Private gives the process temporary databases, in place of those in its home.
	Private bool
}

// AppServer is a running app-server.
type AppServer struct {
	*process.Process
	Dir string // its working directory, absolute

	catalog   string // the temporary file, if there is one
	databases string // the temporary folder, if there is one
	login     ledger.Login
	off       lockdown.Off
}

// Server returns what is known of the process before it is greeted.
func (s *AppServer) Server() *Server { return &Server{Dir: s.Dir, Login: s.login, Off: s.off} }

// Start starts a locked-down app-server for model. The caller must call Close.
func (l Launcher) Start(model string) (_ *AppServer, err error) {
	s := &AppServer{off: l.Off}
	defer func() {
		if err != nil {
			s.removeFiles()
		}
	}()
	catalog := l.Catalog
	if catalog == "" {
		if s.catalog, err = writeCatalog(model); err != nil {
			return nil, fmt.Errorf("write the model catalog: %w", err)
		}
		catalog = s.catalog
	}
	quoted, err := quotePath(catalog)
	if err != nil {
		return nil, fmt.Errorf("model catalog path: %w", err)
	}

	args := []string{"app-server", "-c", "model_catalog_json=" + string(quoted), "-c", `model_reasoning_effort="` + l.Effort + `"`}
	if l.Shared {
		args = append(args, "-c", sharedSetting)
	}
	if l.Private {
		if s.databases, err = os.MkdirTemp("", "terra-databases-"); err != nil {
			return nil, err
		}
		if quoted, err = quotePath(s.databases); err != nil {
			return nil, fmt.Errorf("temporary folder: %w", err)
		}
		args = append(args, "-c", "sqlite_home="+string(quoted))
	}
	cmd, err := l.command(append(args, lockdown.Flags(l.Off)...)...)
	if err != nil {
		return nil, err
	}
	s.Dir, s.login = cmd.Dir, logins[readLogin(l.home()).Mode]
	if s.Process, err = process.Start(cmd); err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the process as [process.Process.Close] does, and removes its files.
func (s *AppServer) Close() (stderr string, exit error) {
	defer s.removeFiles()
	return s.Process.Close()
}

func (s *AppServer) removeFiles() {
	if s.catalog != "" {
		_ = os.Remove(s.catalog)
	}
	if s.databases != "" {
		_ = os.RemoveAll(s.databases)
	}
}

// quotePath returns an absolute path as a JSON string, which is also a TOML one.
func quotePath(path string) ([]byte, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return jsontext.AppendQuote(nil, path)
}

func (l Launcher) command(args ...string) (*exec.Cmd, error) {
	// Paths are made absolute because the child resolves them from Dir.
	path, err := exec.LookPath(l.Executable)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...) //nolint:noctx // the pipeline ends the process in stages, to save the bill
	if cmd.Dir, err = filepath.Abs(l.Dir); err != nil {
		return nil, err
	}
	// os/exec would blame the executable for a missing directory.
	if _, err := os.Stat(cmd.Dir); err != nil {
		return nil, fmt.Errorf("working directory: %w", err)
	}
	cmd.Env = slices.DeleteFunc(append(cmd.Environ(), l.Env...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(withheld, strings.ToUpper(name))
	})
	if l.Home != "" {
		home, err := filepath.Abs(l.Home)
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, "CODEX_HOME="+home)
	}
	return cmd, nil
}
