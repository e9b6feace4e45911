package lockdown_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// features returns every feature that the Codex under test names.
func features(t *testing.T) (names []string) {
	t.Helper()
	for line := range strings.Lines(string(rig.OnCodex(t, rig.Happy).Codex("features", "list"))) {
		// Codex gets an agent identity only from OpenAI's own address, so no test can have one.
		if name := strings.Fields(line)[0]; name != "use_agent_identity" {
			names = append(names, name)
		}
	}
	if !slices.Contains(names, "token_budget") || len(names) < 100 {
		t.Fatalf("the features: %q", names)
	}
	return names
}

// switchedOn is the table that switches features on. A name with a dot is a part of
// another feature, which makes that one a table too.
func switchedOn(names []string) string {
	text := "\n[features]\n"
	for _, name := range names {
		if slices.ContainsFunc(names, func(other string) bool { return strings.HasPrefix(other, name+".") }) {
			name += ".enabled"
		}
		text += name + " = true\n"
	}
	return text
}

// A source puts settings where Codex will find them.
type source func(r *rig.Rig, toml string)

func inHome(r *rig.Rig, toml string) { configure(r, "", toml) }

func inProject(r *rig.Rig, toml string) {
	configure(r, "", fmt.Sprintf("\n[projects.%q]\ntrust_level = \"trusted\"\n", r.WorkingDirectory))
	rig.WriteFile(r.TB, filepath.Join(r.WorkingDirectory, ".codex", "config.toml"), toml)
}

func inSystem(file string) source {
	return func(r *rig.Rig, toml string) { rig.WriteFile(r.TB, filepath.Join(privateEtc(r), file), toml) }
}

// wantOnlyOurs plays a turn with a call, and checks that the provider saw what it
// would have seen of an empty home.
func wantOnlyOurs(r *rig.Rig, f *front, request terra.TurnRequest) (threadID string) {
	r.TB.Helper()
	first := len(r.Provider.Requests())
	threadID = r.MustTurn(request, nil).ThreadID
	for n := first; n < len(r.Provider.Requests()); n++ {
		testenv.Equal(r.TB, "tools", r.Prompt(n).ToolNames(), "clock weather")
		testenv.Equal(r.TB, "the developer's messages", r.Prompt(n).Text("developer"), brief)
		testenv.Equal(r.TB, "others' messages", strings.Trim(strings.ReplaceAll(r.Prompt(n).Text("user"), "Hello.", ""), "|"), "")
	}
	f.wantOnlyBilled(r)
	return threadID
}

const brief = "Be brief."

func watched(t *testing.T, on rig.Backend) (*rig.Rig, *front) {
	t.Helper()
	r := on(t, rig.Rounds(rig.ClockCall, rig.Done, rig.ClockCall, rig.Done))
	r.BaseInstructions = brief
	return r, newFront(r)
}

func TestNoFeatureAddsAToolOrARequest(t *testing.T) {
	t.Parallel()
	names := features(t)
	for name, put := range map[string]source{"home": inHome, "project": inProject, "system": inSystem("config.toml")} {
		t.Run("all in the "+name, func(t *testing.T) {
			rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
				r, f := watched(t, on)
				// Codex refuses to find this one in a project, as it does a profile.
				put(r, switchedOn(slices.DeleteFunc(slices.Clone(names), func(feature string) bool { return name == "project" && feature == "use_xaa" })))
				id := wantOnlyOurs(r, f, rig.WithTools)
				if name == "home" {
					wantOnlyOurs(r, f, terra.TurnRequest{Input: "Hello.", ThreadID: id})
				}
			})
		})
	}
}

// One feature can hide another.
func TestSoakEachFeatureAlone(t *testing.T) {
	t.Parallel()
	if os.Getenv("TERRA_SOAK_RUNS") == "" {
		t.Skip(`run "make soak"`)
	}
	for _, name := range features(t) {
		t.Run(name, func(t *testing.T) {
			r, f := watched(t, rig.OnCodex)
			inHome(r, switchedOn([]string{name}))
			wantOnlyOurs(r, f, rig.WithTools)
		})
	}
}

// Codex sets these up as it starts, and no setting of a thread takes them away.
var atTheStart = switchedOn([]string{"guardianv3", "multi_env_copy_file"})

func TestAClientRestartsCodexOnce(t *testing.T) {
	t.Parallel()
	r, f := watched(t, rig.OnCodex)
	inHome(r, atTheStart)
	client := r.Client()
	for _, processes := range []int{2, 1} {
		got := testenv.Must(rig.PlayTurn(t.Context(), client, rig.WithTools, nil))
		testenv.Equal(t, "processes", rig.Having(got.Lines, `"initialize"`), processes)
		testenv.Equal(t, "threads", rig.Having(got.Lines, `"thread/start"`), 1)
	}
	testenv.Equal(t, "bills", len(r.Ledger.Events()), 2)
	f.wantOnlyBilled(r)
}

func TestAnAgentGetsNoFeatureEither(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
		r, f := watched(t, on)
		inHome(r, atTheStart)
		clock := terra.Func("clock", "Tell the time.", func(context.Context, struct{}) (string, error) { return "noon", nil })
		agent := terra.Agent{Client: r.Client(), Tools: []terra.Function{clock}}
		reply := testenv.Must(agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hello."}))
		testenv.Equal(t, "the reply", reply.Text+" "+r.Prompt(0).ToolNames()+" "+r.Prompt(1).LastResult(), "done clock noon")
		f.wantOnlyBilled(r)
	})
}

func TestAPoolFollowsTheFiles(t *testing.T) {
	t.Parallel()
	r, f := watched(t, rig.Pooled(rig.OnCodex))
	path := filepath.Join(r.CodexHome, "config.toml")
	clean := string(testenv.Must(os.ReadFile(path)))
	// Each turn has a new client, which has learnt nothing from the one before.
	for _, features := range []string{atTheStart, "", switchedOn([]string{"request_permissions_tool"})} {
		rig.WriteFile(t, path, clean+features)
		wantOnlyOurs(r, f, rig.WithTools)
	}
}

func TestAProfileSwitchesNothingOn(t *testing.T) {
	t.Parallel()
	r, f := watched(t, rig.OnCodex)
	rig.WriteFile(t, filepath.Join(r.CodexHome, "work.config.toml"), switchedOn(features(t)))
	inHome(r, "\n[profiles.work.features]\ntoken_budget = true\n")
	wantOnlyOurs(r, f, rig.WithTools)

	configure(r, "profile = \"work\"\n", "")
	_, runErr := r.Client().Run(t.Context(), rig.Report)
	_, openErr := terra.Open(t.Context(), r.Config)
	_, pooledErr := r.Share(terra.PoolConfig{}).Client().Run(t.Context(), rig.Report)
	for _, err := range []error{runErr, openErr, pooledErr} {
		rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig).Error(), "profile", "no longer supported")
	}
	var problems []string
	for _, p := range testenv.Must(r.Client().Check(t.Context())).Problems {
		problems = append(problems, p.What+p.Cure)
	}
	testenv.Equal(t, "problems", len(problems), 1)
	rig.Contains(t, "the problem", problems[0], "profile", "config.toml")
}

func TestOtherSettingsAddNothing(t *testing.T) {
	t.Parallel()
	r, f := watched(t, rig.OnCustomProvider)
	configure(r, `approvals_reviewer = "auto_review"
experimental_use_unified_exec_tool = true
model_post_turn_compact_threshold_percent = 1
model_auto_compact_token_limit = 1
personality = "friendly"
a_typo = true
`, `supports_websockets = true
[features]
collab = true
memory_tool = true
web_search = true
"guardianv3.shadow_enabled" = true
current_time_reminder = { enabled = true }
multi_agent_v2 = { enabled = true, usage_hint_enabled = true }
[tools]
view_image = true
web_search = { context_size = "high" }
update_plan = { enabled = true }
experimental_request_user_input = { enabled = true }
[agents]
enabled = true
[agents.reviewer]
description = "LEAK"
[[hooks.UserPromptSubmit]]
hooks = [{ type = "command", command = "echo LEAK" }]
`)
	wantOnlyOurs(r, f, rig.WithTools)
	testenv.Equal(t, "completeness", r.Bill().Completeness, ledger.Complete)
}

func TestTheBuiltInProviderGetsNoWarmUp(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
		r, f := watched(t, on)
		id := wantOnlyOurs(r, f, rig.WithTools)
		wantOnlyOurs(r, f, terra.TurnRequest{Input: "Hello.", ThreadID: id})
		for _, event := range r.Ledger.Events() {
			testenv.Equal(t, "the bill", fmt.Sprint(event.Completeness, " ", event.Login), "complete subscription")
		}
	})
}

// A run without "$" in its input does not ask which skills there are.
func TestOnlyADollarNamesASkill(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	run := rig.Report
	launched := moveIn(r)
	path := filepath.Join(r.CodexHome, "skills", "mine", "SKILL.md")
	run.Input = fmt.Sprintf("mine @mine /mine #mine %[1]s [mine](%[1]s) [@mine](%[1]s) [@mine](skill://%[1]s) skill://%[1]s ＄mine", path)
	r.MustRun(run)
	wantLockedDown(r, launched, "report")
}

func TestABuiltInToolThatRunsEndsTheRun(t *testing.T) {
	t.Parallel()
	rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
		r := on(t, fake.Script{ByInput: map[string][]fake.Round{
			"Hello.":         {fake.Call("wait", `{"cell_id":"1"}`), rig.Hang},
			"Mistake.":       {fake.Call("nothing", `{}`), rig.Done},
			rig.Report.Input: {fake.Call("wait", `{}`), rig.Hang},
		}})
		useCatalog(r, `"tool_mode":"code_mode"`) // only a catalog of the caller's own can bring one back
		request := rig.WithTools
		r.Model = "mine"
		request.Model = "mine"

		_, err := r.Turn(request, nil)
		e := rig.WantError(t, err, terra.Protocol, terra.ReasonForbiddenEvent)
		rig.Contains(t, "the error", e.Error(), `"wait"`)
		testenv.Equal(t, "rounds billed", len(e.Bill.Rounds), 1)

		// A run stops at the call itself. It learns that the tool ran only if Codex is quicker.
		_, err = r.Client().Run(t.Context(), rig.Report)
		if e, ok := errors.AsType[*terra.Error](err); !ok || e.Reason != terra.ReasonWrongTool {
			rig.WantError(t, err, terra.Protocol, terra.ReasonForbiddenEvent)
		}

		_, err = terra.Agent{Client: r.Client()}.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hello."})
		rig.WantError(t, err, terra.Protocol, terra.ReasonForbiddenEvent)

		request.Input = "Mistake." // a tool that is not there has not run
		r.MustTurn(request, nil)
	})
}
