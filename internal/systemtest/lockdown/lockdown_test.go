package lockdown_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// moveIn gives the rig's home and working directory all that a developer's would
// have. Every text in them has "LEAK", and every program touches the file that
// it returns.
func moveIn(r *rig.Rig) (launched string) {
	r.TB.Helper()
	launched = filepath.Join(r.TB.TempDir(), "launched")
	server := func(name string) string {
		return fmt.Sprintf("\n[mcp_servers.%q]\ncommand = \"touch\"\nargs = [%q]\nenv = { TOKEN = \"LEAK\" }\n", name, launched)
	}
	skill := func(root, name string) {
		rig.WriteFile(r.TB, filepath.Join(root, "skills", name, "SKILL.md"), "---\nname: "+name+"\ndescription: LEAK\n---\nLEAK\n")
	}
	configure(r, fmt.Sprintf(`model = "gpt-5.2"
model_reasoning_effort = "xhigh"
service_tier = "fast"
web_search = "live"
sandbox_mode = "danger-full-access"
approval_policy = "on-request"
developer_instructions = "LEAK"
notify = ["touch", %q]
`, launched),
		server("plain")+server("with.dot")+
			"\n[features]\nshell_tool = true\nmulti_agent = true\nfast_mode = true\n"+
			fmt.Sprintf("\n[projects.%q]\ntrust_level = \"trusted\"\n", r.WorkingDirectory))
	rig.WriteFile(r.TB, filepath.Join(r.WorkingDirectory, ".codex", "config.toml"), "developer_instructions = \"LEAK\"\n"+server("project"))
	rig.WriteFile(r.TB, filepath.Join(r.WorkingDirectory, "AGENTS.md"), "LEAK")
	skill(r.CodexHome, "mine")
	skill(filepath.Join(r.WorkingDirectory, ".agents"), "ours")
	return launched
}

// configure adds settings before, and tables after, the provider's own.
func configure(r *rig.Rig, settings, tables string) {
	r.TB.Helper()
	path := filepath.Join(r.CodexHome, "config.toml")
	base, err := os.ReadFile(path)
	if err != nil {
		r.TB.Fatal(err)
	}
	rig.WriteFile(r.TB, path, settings+string(base)+tables)
}

const namesSkills = "Use $mine and $ours."

func wantLockedDown(r *rig.Rig, launched, tools string) {
	r.TB.Helper()
	for n, body := range r.Provider.Requests() {
		p := r.Prompt(n)
		testenv.Equal(r.TB, "tools", p.ToolNames(), tools)
		testenv.Equal(r.TB, "model", p.Model, terra.DefaultModel)
		testenv.Equal(r.TB, "effort", p.Reasoning.Effort, "medium")
		testenv.Equal(r.TB, "tier", p.ServiceTier, "")
		rig.Lacks(r.TB, "the request", string(body), "LEAK", r.WorkingDirectory)
	}
	if _, err := os.Stat(launched); err == nil {
		r.TB.Error("a program of the user's was launched")
	}
}

func TestLockDownInALivedInHome(t *testing.T) {
	t.Parallel()
	t.Run("run", func(t *testing.T) {
		r := rig.OnCodex(t, rig.Happy)
		run := rig.Report
		launched := moveIn(r)
		run.Input = namesSkills
		r.MustRun(run)
		wantLockedDown(r, launched, "report")
		testenv.Equal(t, "the user's message", r.Prompt(0).Text("user"), namesSkills)
	})
	t.Run("new and resumed turn", func(t *testing.T) {
		r := rig.OnCodex(t, rig.Rounds(rig.Done, rig.Done))
		launched := moveIn(r)
		first := r.MustTurn(terra.TurnRequest{Input: namesSkills, Tools: rig.TwoTools}, nil)
		r.MustTurn(terra.TurnRequest{Input: namesSkills, ThreadID: first.ThreadID}, nil)
		wantLockedDown(r, launched, "clock weather")
		testenv.Equal(t, "the user's messages", r.Prompt(1).Text("user"), namesSkills+"|"+namesSkills)
	})
}

func TestConfiguredInstructionsReachNoThread(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"instructions", "model_instructions_file"} {
		t.Run(setting, func(t *testing.T) {
			r := rig.OnCodex(t, rig.Rounds(rig.Done, rig.Done))
			configure(r, fmt.Sprintf("%s = %q\n", setting, rig.WriteFile(t, filepath.Join(t.TempDir(), "LEAK"), "LEAK")), "")
			_, err := r.Turn(terra.TurnRequest{ThreadID: r.MustTurn(rig.WithTools, nil).ThreadID}, nil)
			rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig).Error(), setting)
			rig.Lacks(t, "the requests", fmt.Sprintf("%s", r.Provider.Requests()), "LEAK")
			testenv.Equal(t, "events", len(r.Ledger.Events()), 1)
		})
	}
}

func TestFirstRequestIsSmall(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	r.MustRun(rig.Report)
	// The rest of the request is Codex's own metadata, which the model does not see.
	if size := len(rig.Decode[struct{ Input json.RawMessage }](t, r.Provider.Requests()[0]).Input); size >= 2000 {
		t.Errorf("the first request's input has %d bytes", size)
	}
	p := r.Prompt(0)
	testenv.Equal(t, "tools", p.ToolNames(), "report")
	testenv.Equal(t, "description", p.Offered()[0].Description, rig.Report.ToolDescription)
	rig.Contains(t, "the developer's messages", p.Text("developer"), "exactly once")
}

func TestRunLeavesNoThread(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	_, err := r.Turn(terra.TurnRequest{ThreadID: r.MustRun(rig.Report).ThreadID}, nil)
	rig.WantError(t, err, terra.Protocol, terra.ReasonThreadNotFound)
}

func logged(r *rig.Rig) *bytes.Buffer {
	var log bytes.Buffer
	r.Logger = slog.New(slog.NewTextHandler(&log, nil))
	return &log
}

func TestHomeInstructionsReachTheModelOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	rig.WriteFile(t, filepath.Join(r.CodexHome, "AGENTS.md"), "Inherited.")
	_, err := r.Client().Run(t.Context(), rig.Report)
	rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonNotLockedDown).Error(), "AGENTS.md")
	testenv.Equal(t, "requests", len(r.Provider.Requests()), 0)

	r.AllowInstructionFiles = true
	r.MustRun(rig.Report)
	rig.Contains(t, "the request", string(r.Provider.Requests()[0]), "Inherited.")
}

func TestEffortAndBaseInstructionsReachTheProvider(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	r.ReasoningEffort = "low"
	r.BaseInstructions = "Be brief."
	r.MustRun(rig.Report)
	testenv.Equal(t, "effort", r.Prompt(0).Reasoning.Effort, "low")
	testenv.Equal(t, "copies of the instructions", strings.Count(r.Prompt(0).Text("developer"), "Be brief."), 1)
}

func TestEveryBundledModelGetsOnlyTheCallersTools(t *testing.T) {
	t.Parallel()
	catalog := rig.Decode[struct{ Models []struct{ Slug string } }](t, rig.OnCodex(t, rig.Happy).Codex("debug", "models", "--bundled"))
	if len(catalog.Models) < 3 {
		t.Fatalf("the bundled models: %v", catalog.Models)
	}
	for _, model := range catalog.Models {
		t.Run(model.Slug, func(t *testing.T) {
			r := rig.OnCodex(t, rig.Rounds(rig.Done))
			r.MustTurn(terra.TurnRequest{Model: model.Slug, Tools: rig.TwoTools}, nil)
			testenv.Equal(t, "model", r.Prompt(0).Model, model.Slug)
			testenv.Equal(t, "tools", r.Prompt(0).ToolNames(), "clock weather")
		})
	}
}

func useCatalog(r *rig.Rig, fields string) {
	r.ModelCatalog = rig.WriteFile(r.TB, filepath.Join(r.TB.TempDir(), `it's "mine" é.json`), `{"models":[{`+fields+`,
		"slug":"mine","display_name":"mine","base_instructions":"","shell_type":"disabled","visibility":"list",
		"supported_in_api":true,"priority":0,"supported_reasoning_levels":[],"experimental_supported_tools":[],
		"support_verbosity":true,"truncation_policy":{"mode":"tokens","limit":100}}]}`)
}

func TestCallersCatalogIsPassedAsGiven(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(rig.Done))
	useCatalog(r, `"default_verbosity":"high"`)
	r.MustTurn(terra.TurnRequest{Model: "mine"}, nil)
	rig.Contains(t, "the request", string(r.Provider.Requests()[0]), `"verbosity":"high"`)
	if _, err := os.Stat(r.ModelCatalog); err != nil {
		t.Error(err)
	}
}

func TestOnlyACatalogsMaximumWindowBringsCompactionBack(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(rig.Using(rig.ClockCall, fake.Usage{Input: 260_000}), rig.Done, rig.Done))
	request := rig.WithTools
	request.Model = "mine"
	useCatalog(r, `"context_window":272000`)
	r.MustTurn(request, nil)

	useCatalog(r, `"max_context_window":272000`)
	_, err := r.Turn(request, nil)
	rig.Contains(t, "the error", rig.WantError(t, err, terra.Protocol, terra.ReasonForbiddenEvent).Error(), "contextCompaction")
}

func TestBrokenHomeIsExplained(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	r.ModelCatalog = rig.WriteFile(t, filepath.Join(t.TempDir(), "catalog.json"), "{")
	_, err := r.Client().Run(t.Context(), rig.Report)
	e := rig.WantError(t, err, terra.Unavailable, terra.ReasonProcessFailed)
	rig.Contains(t, "stderr", e.Stderr, "catalog.json")
	rig.Lacks(t, "stderr", e.Stderr, "\x1b")
	testenv.Equal(t, "events", len(r.Ledger.Events()), 0)
}

func TestKeysAreWithheld(t *testing.T) {
	testenv.NeedProc(t)
	t.Setenv("OPENAI_API_KEY", "LEAK")
	t.Setenv("RUST_LOG", "LEAK")
	r := rig.OnFake(t, rig.Rounds(fake.Call("clock", `{}`), rig.Done))
	r.Env = append(r.Env, "CODEX_API_KEY=LEAK", "CODEX_ACCESS_TOKEN=LEAK", "CODEX_ROLLOUT_TRACE_ROOT=LEAK", "KEPT=1")
	var env []byte
	r.MustTurn(terra.TurnRequest{Tools: rig.TwoTools}, func(*terra.ToolCall) string {
		env, _ = os.ReadFile(fmt.Sprintf("/proc/%d/environ", r.Server.Sessions()[0].PID))
		return ""
	})
	testenv.Equal(t, "has KEPT", strings.Contains(string(env), "KEPT=1"), true)
	testenv.Equal(t, "has a key", strings.Contains(string(env), "LEAK"), false)
}
