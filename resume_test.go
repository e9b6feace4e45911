package terra_test

import (
	"fmt"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestResumeIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, on backend) {
		r := on(t, rounds(clockCall, done))
		resume := func(threadID string, kind terra.Kind, reason terra.Reason) {
			t.Helper()
			got, err := r.turn(terra.TurnRequest{ThreadID: threadID}, nil)
			testenv.Equal(t, "the bill", wantError(t, err, kind, reason).Bill, nil)
			lacks(t, "what was written", fmt.Sprint(got.lines), "thread/start", "turn/start")
		}
		resume("01a2ae89-ce14-7293-a1ed-000000000000", terra.Protocol, terra.ReasonThreadNotFound)
		resume("not-an-id", terra.Protocol, terra.ReasonThreadNotFound)

		ephemeral := withTools
		ephemeral.Ephemeral = true
		resume(r.mustTurn(ephemeral, nil).ThreadID, terra.Protocol, terra.ReasonThreadNotFound)

		var threadID string
		for event, err := range r.client().Turn(t.Context(), withTools) {
			testenv.Equal(t, "error", err, nil)
			switch event := event.(type) {
			case terra.ProviderInput:
				if id := decode[struct{ Params struct{ ThreadID string } }](t, []byte(event.Line)).Params.ThreadID; id != "" {
					threadID = id
				}
			case *terra.ToolCall:
				resume(threadID, terra.Unavailable, terra.ReasonThreadInUse)
				testenv.Equal(t, "Respond", event.Respond(terra.ToolResult{}), nil)
			}
		}
		testenv.Equal(t, "events", len(r.Ledger.Events()), 2)
	})
}

func TestReplayedUsageIsNeverBilled(t *testing.T) {
	own := using(done, fake.Usage{Input: 2000, Output: 10})
	noReplay := []fake.Fault{replace(usageUpdate, "")}
	for name, c := range map[string]struct {
		rounds []fake.Round // of the resumed turn
		faults []fake.Fault
		cents  string
	}{
		"after a retry":                        {[]fake.Round{failing(done, fake.StreamCut), own}, nil, "0.412"},
		"when the round has no usage":          {[]fake.Round{using(done, fake.Usage{})}, nil, ""},
		"when the replay is late":              {[]fake.Round{own}, []fake.Fault{postpone(usageUpdate)}, "0.412"},
		"without a replay":                     {[]fake.Round{own}, noReplay, "0.412"},
		"without a replay, after a retry":      {[]fake.Round{failing(done, fake.StreamCut), own}, noReplay, "0.412"},
		"without a replay, after an empty one": {[]fake.Round{{Failure: fake.StreamCut}, own}, noReplay, "0.412"},
	} {
		script := rounds(append([]fake.Round{done}, c.rounds...)...)
		test := func(t *testing.T, r *rig) {
			first := r.mustTurn(withTools, nil)
			testenv.Equal(t, "cents", cents(r.mustTurn(terra.TurnRequest{ThreadID: first.ThreadID}, nil).Usage), c.cents)
		}
		t.Run(name, func(t *testing.T) {
			if c.faults == nil {
				onBoth(t, func(t *testing.T, on backend) { test(t, on(t, script)) })
			} else {
				test(t, onServer(t, fake.New(script, faulty(script, c.faults...))))
			}
		})
	}
}

func TestAThreadWithNothingToReplayKeepsItsFirstRound(t *testing.T) {
	for name, failure := range map[string]fake.Failure{"429": fake.RateLimit, "500": fake.ServerError, "overload": fake.Overloaded} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, on backend) {
				r := on(t, rounds(using(done, fake.Usage{}), clockCall, fake.Round{Failure: failure}))
				_, _ = r.turn(terra.TurnRequest{ThreadID: r.mustTurn(withTools, nil).ThreadID}, nil)
				testenv.Equal(t, "cents", cents(r.Ledger.Totals()), callCents)
			})
		})
	}
}
