package lockdown_test

import (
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
		names = append(names, strings.Fields(line)[0])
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

func watched(t *testing.T) (*rig.Rig, *front) {
	t.Helper()
	r := rig.OnCodex(t, rig.Rounds(rig.ClockCall, rig.Done, rig.ClockCall, rig.Done))
	r.BaseInstructions = brief
	return r, newFront(r)
}

func TestNoFeatureAddsAToolOrARequest(t *testing.T) {
	names := features(t)
	for name, put := range map[string]source{"home": inHome, "project": inProject, "system": inSystem("config.toml")} {
		t.Run("all in the "+name, func(t *testing.T) {
			r, f := watched(t)
			// Codex refuses to find this one in a project, as it does a profile.
			put(r, switchedOn(slices.DeleteFunc(slices.Clone(names), func(feature string) bool { return name == "project" && feature == "use_xaa" })))
			id := wantOnlyOurs(r, f, rig.WithTools)
			wantOnlyOurs(r, f, terra.TurnRequest{Input: "Hello.", ThreadID: id})
		})
	}

	// One feature can hide another.
	size := len(names)/5 + 1
	if os.Getenv("TERRA_SOAK_RUNS") != "" {
		size = 1
	}
	for group := range slices.Chunk(names, size) {
		t.Run("from "+group[0], func(t *testing.T) {
			r, f := watched(t)
			inHome(r, switchedOn(group))
			wantOnlyOurs(r, f, rig.WithTools)
		})
	}
}

func TestAProfileSwitchesNothingOn(t *testing.T) {
	r, f := watched(t)
	rig.WriteFile(t, filepath.Join(r.CodexHome, "work.config.toml"), switchedOn(features(t)))
	inHome(r, "\n[profiles.work.features]\ntoken_budget = true\n")
	wantOnlyOurs(r, f, rig.WithTools)

	configure(r, "profile = \"work\"\n", "")
	_, runErr := r.Client().Run(t.Context(), rig.Report)
	_, openErr := terra.Open(t.Context(), r.Config)
	for _, err := range []error{runErr, openErr} {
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
	r, f := watched(t)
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
	r, f := watched(t)
	f.useBuiltInProvider(r)
	f.route()
	id := wantOnlyOurs(r, f, rig.WithTools)
	wantOnlyOurs(r, f, terra.TurnRequest{Input: "Hello.", ThreadID: id})
	for _, event := range r.Ledger.Events() {
		testenv.Equal(t, "the bill", fmt.Sprint(event.Completeness, " ", event.Login), "complete subscription")
	}
}

// A run without "$" in its input does not ask which skills there are.
func TestOnlyADollarNamesASkill(t *testing.T) {
	r, run := rig.OnCodex(t, rig.Happy), rig.Report
	launched := moveIn(r)
	path := filepath.Join(r.CodexHome, "skills", "mine", "SKILL.md")
	run.Input = fmt.Sprintf("mine @mine /mine #mine %[1]s [mine](%[1]s) [@mine](%[1]s) [@mine](skill://%[1]s) skill://%[1]s ＄mine", path)
	r.MustRun(run)
	wantLockedDown(r, launched, "report")
}

func TestABuiltInToolThatRunsEndsTheRun(t *testing.T) {
	// Only a catalog of the caller's own can bring one back.
	withCodeMode := func(t *testing.T, rounds ...fake.Round) *rig.Rig {
		t.Helper()
		r := rig.OnCodex(t, rig.Rounds(rounds...))
		useCatalog(r, `"tool_mode":"code_mode"`)
		r.Model = "mine"
		return r
	}
	builtIn, request := fake.Call("wait", `{"cell_id":"1"}`), rig.WithTools
	request.Model = "mine"

	t.Run("turn", func(t *testing.T) {
		_, err := withCodeMode(t, builtIn, rig.Hang).Turn(request, nil)
		e := rig.WantError(t, err, terra.Protocol, terra.ReasonForbiddenEvent)
		rig.Contains(t, "the error", e.Error(), `"wait"`)
		testenv.Equal(t, "rounds billed", len(e.Bill.Rounds), 1)
	})
	t.Run("a tool that is not there is the model's mistake", func(t *testing.T) {
		withCodeMode(t, fake.Call("nothing", `{}`), rig.Done).MustTurn(request, nil)
	})
	t.Run("run", func(t *testing.T) {
		// A call whose arguments Codex refuses is answered at once, ahead of the interruption.
		_, err := withCodeMode(t, fake.Call("wait", `{}`), rig.Hang).Client().Run(t.Context(), rig.Report)
		rig.WantError(t, err, terra.Protocol, terra.ReasonForbiddenEvent)
	})
}
