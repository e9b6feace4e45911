package defaults_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestAModelThatIsNotServedLeadsToTheFallback(t *testing.T) {
	t.Parallel()
	for _, refusal := range []fake.Error{
		{Status: 404, Message: "Model not found gpt-5.6-terra"},
		{Status: 400, Body: `{"detail":"The 'gpt-5.6-terra' model requires a newer version of Codex."}`},
	} {
		r := rig.OnCodex(t, fake.Script{Rounds: rig.Happy.Rounds, ByModel: map[string][]fake.Round{terra.DefaultModel: {{Error: refusal}}}})
		run := rig.Report
		run.Fallbacks = []string{"gpt-6.1-terra"}
		run.MaxCents = decimal.NewFromInt(100)
		result := r.MustRun(run)
		testenv.Equal(t, "the first bill", result.Bills[0].Outcome+" "+rig.Cents(result.Bills[0].Usage), "model_not_served 0")
		testenv.Equal(t, "the cost", fmt.Sprint(result.Cost()), "{0.131 0 true}")
	}
}

func TestARefusalHasItsTrueReasonAndCure(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		refusal fake.Error
		reason  terra.Reason
		cure    string
	}{
		{fake.Error{Status: 429, Type: "usage_not_included"}, terra.ReasonUsageLimit, "does not include Codex"},
		{fake.Error{Status: 429, Type: "insufficient_quota", Code: "insufficient_quota"}, terra.ReasonUsageLimit, "no credit"},
		{fake.Error{Status: 400, Code: "cyber_policy", Message: "No."}, terra.ReasonRefusal, "declines"},
		{fake.Error{Code: "bio_policy", Message: "No."}, terra.ReasonRefusal, "declines"},
	} {
		r := rig.OnCodex(t, rig.Rounds(fake.Round{Error: c.refusal}))
		r.Needs(rig.NamesEveryRefusal)
		_, err := r.Client().Run(t.Context(), rig.Report)
		rig.Contains(t, "the cure", rig.WantError(t, err, terra.Protocol, c.reason).Cure, c.cure)
	}
}

func TestOnlyPortablePatternsAreSent(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(fake.Call("report", `{"city":"Oslo","code":"AB"}`)))
	r.OneRound = true
	run := rig.Report
	run.InputSchema = json.RawMessage(`{"type":"object","required":["city","code"],"additionalProperties":false,
		"properties":{"city":{"type":"string","pattern":"^\\p{L}+$"},"code":{"type":"string","pattern":"^[A-Z]+$"}}}`)
	testenv.Equal(t, "the mode", r.MustRun(run).Bill.Mode, ledger.ModeOutputSchema)
	request := string(r.Provider.Requests()[0])
	rig.Contains(t, "the request", request, `"pattern":"^[A-Z]+$"`, `(pattern: `)
	rig.Lacks(t, "the request", request, `"pattern":"^\\p`)
}

func TestASchemaWhoseStrictFormIsRefusedGoesAsATool(t *testing.T) {
	t.Parallel()
	refusal := fake.Round{Error: fake.Error{Status: 400, Code: "invalid_json_schema", Message: "Invalid schema for response_format 'x'."}}
	r := rig.OnServer(t, fake.New(rig.Rounds(refusal), rig.Happy))
	r.OneRound = true
	result := r.MustRun(rig.Report)
	testenv.Equal(t, "the modes", result.Bills[0].Mode+" "+result.Bill.Mode, ledger.ModeOutputSchema+" "+ledger.ModeStoppedTool)
	testenv.Equal(t, "the cost", result.Cost().Cents.String(), rig.CallCents)

	r = rig.OnCodex(t, rig.Rounds(refusal))
	r.OneRound = true
	_, err := r.Client().Run(t.Context(), rig.Report)
	testenv.Equal(t, "tries on the real Codex", len(rig.WantError(t, err, terra.Protocol, terra.ReasonTurnFailed).Bills), 2)
	testenv.Equal(t, "the tool of the second", r.Prompt(1).ToolNames(), "report")
}

func TestTheUsersOwnInstructionsStayOutOfThePrompt(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	file := rig.WriteFile(t, filepath.Join(r.CodexHome, "AGENTS.md"), "My private notes.")
	r.Env = append(r.Env, "CODEX_HOME="+r.CodexHome)
	r.CodexHome = ""

	_, err := r.Client().Run(t.Context(), rig.Report)
	rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonNotLockedDown).Error(), file, "AllowInstructionFiles")
	_, err = terra.Agent{Client: r.Client()}.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "Hello."})
	rig.WantError(t, err, terra.InvalidInput, terra.ReasonNotLockedDown)
	testenv.Equal(t, "requests", len(r.Provider.Requests()), 0)

	r.AllowInstructionFiles = true
	r.MustRun(rig.Report)
	rig.Contains(t, "the request", string(r.Provider.Requests()[0]), "My private notes.")
}

func TestCheckNoticesAProviderThatIsDown(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Happy)
	gone := fake.NewProvider(fake.Script{})
	gone.Close()
	rig.WriteFile(t, filepath.Join(r.CodexHome, "config.toml"),
		fmt.Sprintf("openai_base_url = %q\nchatgpt_base_url = %q\n[analytics]\nenabled = false\n", gone.URL+"/v1", r.Provider.URL+"/backend-api/"))
	rig.Contains(t, "the problems", fmt.Sprint(testenv.Must(r.Client().Check(t.Context())).Problems), "cannot be reached")
}

func TestACapStopsAResumedThreadBeforeItsNextRound(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.Done, rig.ClockCall, rig.ClockCall, rig.ClockCall, rig.Done))
		first := r.MustTurn(rig.WithTools, nil)
		got, err := r.Turn(terra.TurnRequest{ThreadID: first.ThreadID, Input: "More.", MaxCents: decimal.New(3, -1)}, nil)
		bill := rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap).Bill
		testenv.Equal(t, "calls, cents and completeness", fmt.Sprintln(len(got.Calls), rig.Cents(bill.Usage), bill.Completeness), "1 0.478 complete\n")
		if r.Provider != nil {
			testenv.Equal(t, "requests", len(r.Provider.Requests()), 3)
		}
	})
}

func TestAStoredThreadKeepsItsSchemasOutOfThePrompt(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(rig.Done, fake.Call("count", `{"n":9}`), rig.Done))
	tool := terra.Tool{Name: "count", Description: "Count.", InputSchema: json.RawMessage(
		`{"type":"object","properties":{"n":{"type":"integer","maximum":5,"description":"How many."}},"$comment":"` + fmt.Sprintf("%06000d", 0) + `"}`)}
	first := r.MustTurn(terra.TurnRequest{Input: "Hello.", Tools: []terra.Tool{tool}}, nil)
	offered := string(r.Prompt(0).Offered()[0].Parameters)
	rig.Contains(t, "the tool", offered, "How many.")
	rig.Lacks(t, "the tool", offered, "x-terra")
	resumed := r.MustTurn(terra.TurnRequest{ThreadID: first.ThreadID, Input: "Count."}, nil)
	testenv.Equal(t, "the violation", resumed.Calls[0].Violations[0].Keyword, "maximum")
}
