// Package codex holds all that Terra says to Codex: the command line, the
// environment, the model catalog and the requests. Together they are the
// lock-down, which docs/lockdown.md explains.
package codex

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/process"
)

// The Codex releases that the tests pass on.
const (
	OldestTested = "0.153.4"
	NewestTested = "0.177.3"
)

const (
	toolOutputTokens = 180_000

	// ResultCutBytes is the size above which Codex cuts a tool result without
	// saying so: four bytes a token, and a fifth more.
	ResultCutBytes = toolOutputTokens * 4 * 6 / 5

	// contextWindow is out of reach. Codex compacts at a share of the window,
	// whatever the compaction limit says.
	contextWindow = 1_000_000_000
)

var disabledFeatures = []string{
	"apps", "browser_use", "code_mode", "code_mode_only", "computer_use", "fast_mode", "goals", "hooks",
	"image_generation", "memories", "multi_agent", "multi_agent_v2", "plugins", "remote_plugin",
	"shell_snapshot", "shell_tool", "skill_search", "sleep_tool", "tool_suggest",
	"unbounded_connection_retries", "unified_exec", "view_image",
	"incremental_tools", // with it, the base instructions are sent and paid for twice
}

var settings = []string{
	`agents.enabled=false`,
	`approval_policy="never"`,
	`developer_instructions=""`,
	`include_apps_instructions=false`,
	`include_collaboration_mode_instructions=false`,
	`include_environment_context=false`,
	`include_permissions_instructions=false`,
	`model_auto_compact_token_limit=9223372036854775807`,
	fmt.Sprint(`model_context_window=`, contextWindow),
	`notify=[]`,
	`orchestrator.mcp.enabled=false`,
	`orchestrator.skills.enabled=false`,
	`project_doc_max_bytes=0`,
	`sandbox_mode="read-only"`,
	`skills.bundled.enabled=false`,
	`skills.include_instructions=false`,
	fmt.Sprint(`tool_output_token_limit=`, toolOutputTokens),
	`tools.experimental_request_user_input.enabled=false`,
	`tools.update_plan.enabled=false`,
	`web_search="disabled"`,
}

// withheld are the variables that no child gets. The keys would move the bill
// to an API account, and RUST_LOG can copy the input to standard error.
var withheld = []string{"OPENAI_API_KEY", "CODEX_API_KEY", "RUST_LOG"}

// Launcher starts Codex. Relative paths are relative to this process.
type Launcher struct {
	Executable string
	Dir        string   // empty: this process's directory
	Home       string   // empty: inherited
	Env        []string // added to the inherited environment
	Effort     string
	Catalog    string // empty: a catalog is written for each process
}

// AppServer is a running app-server.
type AppServer struct {
	*process.Process
	Dir string // its working directory, absolute

	catalog string // the temporary file, if there is one
}

// Start starts a locked-down app-server for model. The caller must call Close.
func (l Launcher) Start(model string) (_ *AppServer, err error) {
	s := &AppServer{}
	defer func() {
		if err != nil {
			s.removeCatalog()
		}
	}()
	catalog := l.Catalog
	if catalog == "" {
		if s.catalog, err = writeCatalog(model); err != nil {
			return nil, fmt.Errorf("write the model catalog: %w", err)
		}
		catalog = s.catalog
	}
	if catalog, err = filepath.Abs(catalog); err != nil {
		return nil, err
	}
	quoted, err := jsontext.AppendQuote(nil, catalog) // also a TOML string
	if err != nil {
		return nil, fmt.Errorf("model catalog path: %w", err)
	}

	args := []string{"app-server", "-c", "model_catalog_json=" + string(quoted), "-c", `model_reasoning_effort="` + l.Effort + `"`}
	for _, feature := range disabledFeatures {
		args = append(args, "-c", "features."+feature+"=false")
	}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	cmd, err := l.command(args...)
	if err != nil {
		return nil, err
	}
	s.Dir = cmd.Dir
	if s.Process, err = process.Start(cmd); err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the process as [process.Process.Close] does, and removes its files.
func (s *AppServer) Close() (stderr string, exit error) {
	defer s.removeCatalog()
	return s.Process.Close()
}

func (s *AppServer) removeCatalog() {
	if s.catalog != "" {
		_ = os.Remove(s.catalog)
	}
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
