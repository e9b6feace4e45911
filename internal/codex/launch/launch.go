// Package launch starts Codex: its command line, its environment and its model catalog.
// It also looks after the login in Codex's home.
package launch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/codex/lockdown"
	"github.com/codex-terra/terra/internal/codex/process"
	"github.com/codex-terra/terra/internal/codex/scratch"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
)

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

	// Login is from [Launcher.WithLogin]. A process keeps the login that it started with.
	Login Login
}

// AppServer is a running app-server. It is a [wire.Line].
type AppServer struct {
	*process.Process
	Server wire.Server // what is known of it before it is greeted

	frames chan []pipeline.Msg
	files  *scratch.Dir
}

// Start starts a locked-down app-server for model. The caller must drain its frames,
// and call Close.
func (l Launcher) Start(model string) (*AppServer, error) {
	files, err := scratch.New("codex")
	if err != nil {
		return nil, err
	}
	s, err := l.startWith(files, model)
	if err != nil {
		_ = files.Remove() // the first error says more
		return nil, err
	}
	go func() { // whoever drains the frames has waited for it
		defer close(s.frames)
		s.frames <- []pipeline.Msg{pipeline.Begin{}}
		_ = pipeline.Read(s.Process, make([]byte, 64<<10), reader.New(reader.JSONRPC), s.frames)
	}()
	return s, nil
}

func (l Launcher) startWith(files *scratch.Dir, model string) (*AppServer, error) {
	args, err := l.arguments(files.Path, model)
	if err != nil {
		return nil, err
	}
	cmd, err := l.command(args...)
	if err != nil {
		return nil, err
	}
	if l.Login.Kind == ledger.LoginSubscription {
		cmd.Env = append(cmd.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+wire.NoRenewal)
	}
	started, err := process.Start(cmd)
	if err != nil {
		return nil, err
	}
	return &AppServer{
		Process: started,
		Server:  wire.Server{Dir: cmd.Dir, Login: l.Login.Kind, Off: l.Off, Shared: l.Shared, Expired: l.Login.expired()},
		frames:  make(chan []pipeline.Msg),
		files:   files,
	}, nil
}

// arguments returns the command line. The process's own files go into dir.
func (l Launcher) arguments(dir, model string) ([]string, error) {
	catalog := l.Catalog
	if catalog == "" {
		catalog = filepath.Join(dir, "catalog.json")
		if err := writeCatalog(catalog, model); err != nil {
			return nil, fmt.Errorf("write the model catalog: %w", err)
		}
	}
	quoted, err := quotePath(catalog)
	if err != nil {
		return nil, fmt.Errorf("model catalog path: %w", err)
	}
	args := []string{"app-server", "-c", "model_catalog_json=" + string(quoted), "-c", `model_reasoning_effort="` + l.Effort + `"`}
	if l.Shared {
		args = append(args, "-c", "thread_unload_delay_secs=0") // as soon as nobody listens
	}
	if l.Private {
		quoted, err := quotePath(dir)
		if err != nil {
			return nil, fmt.Errorf("temporary folder: %w", err)
		}
		args = append(args, "-c", "sqlite_home="+string(quoted))
	}
	return append(args, lockdown.Flags(l.Off)...), nil
}

// Frames implements [wire.Line].
func (s *AppServer) Frames() <-chan []pipeline.Msg { return s.frames }

// Offset implements [wire.Line].
func (s *AppServer) Offset() int { return 0 }

// Write implements [wire.Line].
func (s *AppServer) Write(_ wire.Message, line []byte) error {
	_, err := s.Process.Write(line)
	return err
}

// Close ends the process as [process.Process.Close] does, and removes its files.
func (s *AppServer) Close() (stderr string, exit error) {
	defer s.files.Remove() //nolint:errcheck // what stays is swept by a later client
	return s.Process.Close()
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
	cmd.Dir, err = filepath.Abs(l.Dir)
	if err != nil {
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
