package terra_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

// moveIn gives the rig's home and working directory all that a developer's would
// have. Every text in them has "LEAK", and every program touches the file that
// it returns.
func (r *rig) moveIn() (launched string) {
	r.tb.Helper()
	launched = filepath.Join(r.tb.TempDir(), "launched")
	server := func(name string) string {
		return fmt.Sprintf("\n[mcp_servers.%q]\ncommand = \"touch\"\nargs = [%q]\nenv = { TOKEN = \"LEAK\" }\n", name, launched)
	}
	skill := func(root, name string) {
		writeFile(r.tb, filepath.Join(root, "skills", name, "SKILL.md"), "---\nname: "+name+"\ndescription: LEAK\n---\nLEAK\n")
	}
	r.configure(fmt.Sprintf(`model = "gpt-5.2"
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
	writeFile(r.tb, filepath.Join(r.WorkingDirectory, ".codex", "config.toml"), "developer_instructions = \"LEAK\"\n"+server("project"))
	writeFile(r.tb, filepath.Join(r.WorkingDirectory, "AGENTS.md"), "LEAK")
	skill(r.CodexHome, "mine")
	skill(filepath.Join(r.WorkingDirectory, ".agents"), "ours")
	return launched
}

// configure adds settings before, and tables after, the provider's own.
func (r *rig) configure(settings, tables string) {
	r.tb.Helper()
	path := filepath.Join(r.CodexHome, "config.toml")
	base, err := os.ReadFile(path)
	if err != nil {
		r.tb.Fatal(err)
	}
	writeFile(r.tb, path, settings+string(base)+tables)
}

const namesSkills = "Use $mine and $ours."

func (r *rig) wantLockedDown(launched, tools string) {
	r.tb.Helper()
	for n, body := range r.provider.Requests() {
		p := r.prompt(n)
		testenv.Equal(r.tb, "tools", p.toolNames(), tools)
		testenv.Equal(r.tb, "model", p.Model, terra.DefaultModel)
		testenv.Equal(r.tb, "effort", p.Reasoning.Effort, "medium")
		testenv.Equal(r.tb, "tier", p.ServiceTier, "")
		lacks(r.tb, "the request", string(body), "LEAK", r.WorkingDirectory)
	}
	if _, err := os.Stat(launched); err == nil {
		r.tb.Error("a program of the user's was launched")
	}
}

func TestLockDownInALivedInHome(t *testing.T) {
	t.Run("run", func(t *testing.T) {
		r, run := onCodex(t, happy), report
		launched := r.moveIn()
		run.Input = namesSkills
		r.mustRun(run)
		r.wantLockedDown(launched, "report")
		testenv.Equal(t, "the user's message", r.prompt(0).text("user"), namesSkills)
	})
	t.Run("new and resumed turn", func(t *testing.T) {
		r := onCodex(t, rounds(done, done))
		launched := r.moveIn()
		first := r.mustTurn(terra.TurnRequest{Input: namesSkills, Tools: twoTools}, nil)
		r.mustTurn(terra.TurnRequest{Input: namesSkills, ThreadID: first.ThreadID}, nil)
		r.wantLockedDown(launched, "clock weather")
		testenv.Equal(t, "the user's messages", r.prompt(1).text("user"), namesSkills+"|"+namesSkills)
	})
}

func TestConfiguredInstructionsReachNoThread(t *testing.T) {
	for _, setting := range []string{"instructions", "model_instructions_file"} {
		t.Run(setting, func(t *testing.T) {
			r := onCodex(t, rounds(done, done))
			r.configure(fmt.Sprintf("%s = %q\n", setting, writeFile(t, filepath.Join(t.TempDir(), "LEAK"), "LEAK")), "")
			_, err := r.turn(terra.TurnRequest{ThreadID: r.mustTurn(withTools, nil).ThreadID}, nil)
			contains(t, "the error", wantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig).Error(), setting)
			lacks(t, "the requests", fmt.Sprintf("%s", r.provider.Requests()), "LEAK")
			testenv.Equal(t, "events", len(r.Ledger.Events()), 1)
		})
	}
}

func TestFirstRequestIsSmall(t *testing.T) {
	r := onCodex(t, happy)
	r.mustRun(report)
	if size := len(r.provider.Requests()[0]); size >= 3000 {
		t.Errorf("the first request has %d bytes", size)
	}
	p := r.prompt(0)
	testenv.Equal(t, "tools", p.toolNames(), "report")
	testenv.Equal(t, "description", p.tools()[0].Description, report.ToolDescription)
	contains(t, "the developer's messages", p.text("developer"), "exactly once")
}

func TestRunLeavesNoThread(t *testing.T) {
	r := onCodex(t, happy)
	_, err := r.turn(terra.TurnRequest{ThreadID: r.mustRun(report).ThreadID}, nil)
	wantError(t, err, terra.Protocol, terra.ReasonThreadNotFound)
}

func TestHomeInstructionsAreWarnedOf(t *testing.T) {
	var log bytes.Buffer
	r := onCodex(t, happy)
	r.Logger = slog.New(slog.NewTextHandler(&log, nil))
	writeFile(t, filepath.Join(r.CodexHome, "AGENTS.md"), "Inherited.")
	r.mustRun(report)
	contains(t, "the request", string(r.provider.Requests()[0]), "Inherited.")
	contains(t, "the log", log.String(), "level=WARN", "AGENTS.md")
}

func TestEffortAndBaseInstructionsReachTheProvider(t *testing.T) {
	r := onCodex(t, happy)
	r.ReasoningEffort, r.BaseInstructions = "low", "Be brief."
	r.mustRun(report)
	testenv.Equal(t, "effort", r.prompt(0).Reasoning.Effort, "low")
	testenv.Equal(t, "copies of the instructions", strings.Count(r.prompt(0).text("developer"), "Be brief."), 1)
}

func TestEveryBundledModelGetsOnlyTheCallersTools(t *testing.T) {
	catalog := decode[struct{ Models []struct{ Slug string } }](t, onCodex(t, happy).codex("debug", "models", "--bundled"))
	if len(catalog.Models) < 3 {
		t.Fatalf("the bundled models: %v", catalog.Models)
	}
	for _, model := range catalog.Models {
		t.Run(model.Slug, func(t *testing.T) {
			r := onCodex(t, rounds(done))
			r.mustTurn(terra.TurnRequest{Model: model.Slug, Tools: twoTools}, nil)
			testenv.Equal(t, "model", r.prompt(0).Model, model.Slug)
			testenv.Equal(t, "tools", r.prompt(0).toolNames(), "clock weather")
		})
	}
}

// codex runs a command of the rig's Codex, in its scratch home.
func (r *rig) codex(args ...string) []byte {
	r.tb.Helper()
	cmd := exec.CommandContext(r.tb.Context(), r.Executable, args...)
	cmd.Env = append(append(os.Environ(), r.Env...), "CODEX_HOME="+r.CodexHome)
	out, err := cmd.Output()
	if err != nil {
		r.tb.Fatalf("codex %v: %v", args, err)
	}
	return out
}

func (r *rig) useCatalog(fields string) {
	r.ModelCatalog = writeFile(r.tb, filepath.Join(r.tb.TempDir(), `it's "mine" é.json`), `{"models":[{`+fields+`,
		"slug":"mine","display_name":"mine","base_instructions":"","shell_type":"disabled","visibility":"list",
		"supported_in_api":true,"priority":0,"supported_reasoning_levels":[],"experimental_supported_tools":[],
		"support_verbosity":true,"truncation_policy":{"mode":"tokens","limit":100}}]}`)
}

func TestCallersCatalogIsPassedAsGiven(t *testing.T) {
	r := onCodex(t, rounds(done))
	r.useCatalog(`"default_verbosity":"high"`)
	r.mustTurn(terra.TurnRequest{Model: "mine"}, nil)
	contains(t, "the request", string(r.provider.Requests()[0]), `"verbosity":"high"`)
	if _, err := os.Stat(r.ModelCatalog); err != nil {
		t.Error(err)
	}
}

func TestOnlyACatalogsMaximumWindowBringsCompactionBack(t *testing.T) {
	r := onCodex(t, rounds(using(clockCall, fake.Usage{Input: 260_000}), done, done))
	request := withTools
	request.Model = "mine"
	r.useCatalog(`"context_window":272000`)
	r.mustTurn(request, nil)

	r.useCatalog(`"max_context_window":272000`)
	_, err := r.turn(request, nil)
	contains(t, "the error", wantError(t, err, terra.Protocol, terra.ReasonForbiddenEvent).Error(), "contextCompaction")
}

func TestBrokenHomeIsExplained(t *testing.T) {
	r := onCodex(t, happy)
	r.ModelCatalog = writeFile(t, filepath.Join(t.TempDir(), "catalog.json"), "{")
	_, err := r.client().Run(t.Context(), report)
	e := wantError(t, err, terra.Unavailable, terra.ReasonProcessFailed)
	contains(t, "stderr", e.Stderr, "catalog.json")
	lacks(t, "stderr", e.Stderr, "\x1b")
	testenv.Equal(t, "events", len(r.Ledger.Events()), 0)
}

func TestKeysAreWithheld(t *testing.T) {
	testenv.NeedProc(t)
	t.Setenv("OPENAI_API_KEY", "LEAK")
	t.Setenv("RUST_LOG", "LEAK")
	r := onFake(t, rounds(fake.Call("clock", `{}`), done))
	r.Env = append(r.Env, "CODEX_API_KEY=LEAK", "KEPT=1")
	var env []byte
	r.mustTurn(terra.TurnRequest{Tools: twoTools}, func(*terra.ToolCall) string {
		env, _ = os.ReadFile(fmt.Sprintf("/proc/%d/environ", r.server.Sessions()[0].PID))
		return ""
	})
	testenv.Equal(t, "has KEPT", strings.Contains(string(env), "KEPT=1"), true)
	testenv.Equal(t, "has a key", strings.Contains(string(env), "LEAK"), false)
}
