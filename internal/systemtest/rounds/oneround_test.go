package rounds_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

const oslo = `{"city":"Oslo"}`

func TestOneRound(t *testing.T) {
	t.Parallel()
	type rounds = []fake.Round
	refusal := fake.Round{Refusal: "I cannot help with that.", Usage: rig.Done.Usage}
	cases := map[string]struct {
		rounds        rounds
		attempts      int
		maxCents      string
		outcome, bill string
		requests      int
	}{
		"a valid answer": {rounds: rounds{rig.GoodCall, rig.Done}, outcome: oslo, bill: "ok complete 0.239", requests: 1},
		"two repairs": {
			rounds: rounds{rig.BadCall, fake.Call("report", `{"city":`), rig.GoodCall, rig.Done}, attempts: 4,
			outcome: oslo, bill: "ok complete 0.717", requests: 3,
		},
		"no valid answer": {rounds: rounds{rig.BadCall, rig.BadCall, rig.GoodCall}, attempts: 2, outcome: "invalid_arguments", bill: "complete 0.478", requests: 2},
		"prose":           {rounds: rounds{rig.Done}, outcome: "no_call", bill: "no_call complete 0.046", requests: 1},
		"a refusal":       {rounds: rounds{refusal, rig.GoodCall}, attempts: 2, outcome: "refusal", bill: "refusal complete 0.046", requests: 1},
		"a cut answer":    {rounds: rounds{rig.Failing(rig.GoodCall, fake.Incomplete)}, attempts: 2, outcome: "output_cut", bill: "complete 0.239", requests: 1},
		"no usage":        {rounds: rounds{rig.Using(rig.GoodCall, fake.Usage{})}, outcome: "missing_usage", bill: "missing_usage unknown", requests: 1},
		"no usage before a repair": {
			rounds: rounds{rig.Using(rig.BadCall, fake.Usage{}), rig.GoodCall}, attempts: 2, outcome: oslo, bill: "ok partial 0.239", requests: 2,
		},
		"no usage after a repair": {
			rounds: rounds{rig.BadCall, rig.Using(rig.GoodCall, fake.Usage{})}, attempts: 2, outcome: "missing_usage", bill: "partial 0.239", requests: 2,
		},
		"the repair is turned away": {rounds: rounds{rig.BadCall, {Failure: fake.RateLimit}}, attempts: 2, outcome: "rate_limit", bill: "complete 0.239", requests: 2},
		"the cap spares an answer":  {rounds: rounds{rig.GoodCall}, maxCents: "0.1", outcome: oslo, bill: "ok complete 0.239", requests: 1},
		"and a repaired one": {
			rounds: rounds{rig.BadCall, rig.GoodCall}, attempts: 2, maxCents: "0.3", outcome: oslo, bill: "ok complete 0.478", requests: 2,
		},
		"the cap stops a repair": {rounds: rounds{rig.BadCall, rig.GoodCall}, attempts: 2, maxCents: "0.1", outcome: "over_cap", bill: "complete 0.239", requests: 1},
	}
	script := fake.Script{ByInput: map[string]rounds{}}
	for name, c := range cases {
		script.ByInput[name] = c.rounds
	}
	eachWay(t, func(t *testing.T, on rig.Backend, mode string, run terra.ToolRun) {
		r := on(t, script)
		requests := func() int {
			if r.Provider == nil {
				return 0
			}
			return len(r.Provider.Requests())
		}
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				if c.outcome == "output_cut" && r.IsOlderCodex(rig.ReportsCutAnswers) {
					t.Skip("this Codex does not report a cut answer")
				}
				before := requests()
				r.OneRound = true
				r.Ledger = ledger.New()
				run.Input = name
				run.Attempts = c.attempts
				run.MaxCents = decimal.RequireFromString(cmp.Or(c.maxCents, "0"))
				testenv.Equal(t, "outcome", outcome(r.Client().Run(t.Context(), run)), c.outcome)
				rig.Contains(t, "the bill", summary(r.Bill()), c.bill)
				testenv.Equal(t, "mode", r.Bill().Mode+", "+r.Bill().Operation, mode+", run tool")
				if r.Provider != nil {
					testenv.Equal(t, "requests", requests()-before, c.requests)
				}
			})
		}
	})
}

func TestTheDefaultHasTwoRoundsAndNoMode(t *testing.T) {
	t.Parallel()
	bill := rig.OnFake(t, rig.Happy).MustRun(rig.Report).Bill
	testenv.Equal(t, "bill", fmt.Sprintf("%d %q", len(bill.Rounds), bill.Mode), `2 ""`)
}

func TestTurnIgnoresOneRound(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(rig.ClockCall, rig.Done))
	r.OneRound = true
	testenv.Equal(t, "text", r.MustTurn(rig.WithTools, nil).Text, "done")
}

func TestTheContentFilterIsARefusal(t *testing.T) {
	t.Parallel()
	filtered := rig.Notification("error", rig.IDs+`,"willRetry":false,"error":{"codexErrorInfo":"other",`+
		`"message":"stream disconnected before completion: Incomplete response returned, reason: content_filter"}`)
	r := rig.OnFake(t, rig.Faulty(rig.Rounds(rig.Failing(rig.GoodCall, fake.Incomplete)), rig.Replace("error", filtered)))
	r.OneRound = true
	testenv.Equal(t, "outcome", outcome(r.Client().Run(t.Context(), rig.Report)), "refusal")
}

func TestWithoutRawEvents(t *testing.T) {
	t.Parallel()
	for mode, run := range ways {
		r := rig.OnFake(t, rig.WithoutRaw(rig.Rounds(rig.BadCall, rig.GoodCall, rig.Done)))
		r.OneRound = true
		run.Attempts = 2
		testenv.Equal(t, mode, summary(r.MustRun(run).Bill), "gpt-5.6-terra ok complete 0.478")
	}
}

func TestTwoCallsInTheOneRound(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(fake.Round{Calls: slices.Repeat(rig.GoodCall.Calls, 2), Usage: rig.GoodCall.Usage}))
		r.OneRound = true
		_, err := r.Client().Run(t.Context(), ways[ledger.ModeStoppedTool])
		e := rig.WantError(t, err, terra.Protocol, terra.ReasonSeveralCalls)
		testenv.Equal(t, "the error", fmt.Sprint(e.ArgumentsValid, " ", rig.Cents(e.Usage)), "false 0.239")
	})
}

func TestACancelDuringARepairKeepsTheFirstRound(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, on rig.Backend, _ string, run terra.ToolRun) {
		r := on(t, rig.Rounds(rig.BadCall, rig.Hang))
		r.OneRound = true
		run.Attempts = 2
		ctx := rig.CancelWhen(t, func() bool {
			if r.Provider != nil {
				return len(r.Provider.Requests()) == 2
			}
			sessions := r.Server.Sessions()
			return len(sessions) > 0 && rig.Having(sessions[0].Received, "was rejected") > 0
		})
		_, err := r.Client().Run(ctx, run)
		rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)
		testenv.Equal(t, "bill", summary(r.Bill()), "gpt-5.6-terra canceled partial 0.239")
	})
}

// Codex answers such a call itself, and may have begun another round.
func TestALastCallOfBrokenJSONLeavesTheBillPartial(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(fake.Call("report", `{"city":`), rig.Hang))
	r.OneRound = true
	testenv.Equal(t, "outcome", outcome(r.Client().Run(t.Context(), ways[ledger.ModeStoppedTool])), "invalid_arguments")
	testenv.Equal(t, "completeness", r.Bill().Completeness, ledger.Partial)
}

func TestTheRepairTurnInAnyOrder(t *testing.T) {
	t.Parallel()
	late := rig.Second(rig.Postpone("turn/start"))
	r := rig.OnFake(t, rig.Faulty(rig.Rounds(rig.BadCall, rig.GoodCall), late))
	run := rig.Report
	r.OneRound = true
	run.Attempts = 2
	result := r.MustRun(run)
	testenv.Equal(t, "bill", summary(result.Bill), "gpt-5.6-terra ok complete 0.478")
	sent := r.Server.Sessions()[0].Sent
	last := slices.IndexFunc(sent, func(line string) bool { return rig.Having([]string{line}, "Oslo\\\"") > 0 })
	rig.Contains(t, "the valid answer", sent[last], result.TurnID)
}

type outputRequest struct {
	Text struct {
		Format struct {
			Strict bool
			Schema json.RawMessage
		}
	}
}

func TestWhatTheProviderGets(t *testing.T) {
	t.Parallel()
	const answer = `{"total":12345678901234567890.10,"note":"<oai-mem-citation>é</oai-mem-citation>"}`
	r := rig.OnCodex(t, rig.Rounds(fake.Say(`{"total":-1,"note":"$secret","code":null}`), fake.Say(answer[:len(answer)-1]+`,"code":null}`)))
	rig.WriteFile(t, filepath.Join(r.CodexHome, "skills", "secret", "SKILL.md"), "---\nname: secret\ndescription: x\n---\nSKILL TEXT")
	run := withSchema(`{"type":"object","additionalProperties":false,"required":["total","note"],"properties":{
		"total":{"type":"number","minimum":0.10},"note":{"type":"string","pattern":"^<"},"code":{"type":"string"}}}`)
	r.OneRound = true
	run.Attempts = 2
	run.Instructions = "Be exact."
	testenv.Equal(t, "arguments", string(r.MustRun(run).Arguments), answer)

	for i, body := range r.Provider.Requests() {
		format := rig.Decode[outputRequest](t, body).Text.Format
		testenv.Equal(t, "strict", format.Strict, true)
		rig.Contains(t, "the schema", string(format.Schema), `{"total":{"type":"number","minimum":0.10},"note"`, `"required":["total","note","code"]`)
		testenv.Equal(t, "tools", r.Prompt(i).ToolNames(), "")
		rig.Contains(t, "the instructions", r.Prompt(i).Text("developer"), "Be exact.", run.ToolDescription)
		rig.Lacks(t, "the request", string(body), "provided function", "SKILL TEXT")
	}
	testenv.Equal(t, "the input", r.Prompt(0).Text("user"), run.Input)
	rig.Contains(t, "the repair", r.Prompt(1).Text("user"), `at "/total": got -1, want at least 0.1`, "$secret")
}

// A script gives the same outcome with OneRound as without.
func TestScriptsDoNotChange(t *testing.T) {
	t.Parallel()
	const (
		optional = `{"type":"object","properties":{"a":{"type":"string"},"b":{"type":["string","null"]}},"required":["b"],"additionalProperties":false}`
		either   = `{"type":"object","properties":{"a":{"type":["string","null"]}},"additionalProperties":false}`
		union    = `{"oneOf":[` + optional + `,` + rig.CitySchema + `]}`
	)
	for _, c := range []struct{ schema, arguments, mode, want string }{
		{optional, `{"b":null}`, ledger.ModeOutputSchema, `{"b":null}`},
		{optional, `{"a":"x"}`, ledger.ModeOutputSchema, "invalid_arguments"},
		{union, oslo, ledger.ModeOutputSchema, oslo},
		{either, `{"a":null}`, ledger.ModeOutputSchema, `{"a":null}`},
		{either, `{}`, ledger.ModeOutputSchema, `{}`},
		{`{"type":"string","not":{"const":""}}`, `"x"`, ledger.ModeStoppedTool, `"x"`},
	} {
		for _, mode := range []string{"", c.mode} {
			r := rig.OnFake(t, rig.Rounds(fake.Call("report", c.arguments), rig.Done))
			r.OneRound = mode != ""
			testenv.Equal(t, c.arguments+" by "+mode, outcome(r.Client().Run(t.Context(), withSchema(c.schema))), c.want)
			testenv.Equal(t, "mode", r.Bill().Mode, mode)
		}
	}
}
