package client_test

import (
	"fmt"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestResumeIsRefused(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.ClockCall, rig.Done))
		resume := func(threadID string, kind terra.Kind, reason terra.Reason) {
			t.Helper()
			got, err := r.Turn(terra.TurnRequest{ThreadID: threadID}, nil)
			testenv.Equal(t, "the bill", rig.WantError(t, err, kind, reason).Bill, nil)
			rig.Lacks(t, "what was written", fmt.Sprint(got.Lines), "thread/start", "turn/start")
		}
		resume("01a2ae89-ce14-7293-a1ed-000000000000", terra.Protocol, terra.ReasonThreadNotFound)
		resume("not-an-id", terra.Protocol, terra.ReasonThreadNotFound)

		ephemeral := rig.WithTools
		ephemeral.Ephemeral = true
		resume(r.MustTurn(ephemeral, nil).ThreadID, terra.Protocol, terra.ReasonThreadNotFound)

		var threadID string
		for event, err := range r.Client().Turn(t.Context(), rig.WithTools) {
			testenv.Equal(t, "error", err, nil)
			switch event := event.(type) {
			case terra.ProviderInput:
				if id := rig.Decode[struct{ Params struct{ ThreadID string } }](t, []byte(event.Line)).Params.ThreadID; id != "" {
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
	t.Parallel()
	own := rig.Using(rig.Done, fake.Usage{Input: 2000, Output: 10})
	noReplay := []fake.Fault{rig.Replace(rig.UsageUpdate, "")}
	for name, c := range map[string]struct {
		rounds []fake.Round // of the resumed turn
		faults []fake.Fault
		cents  string
	}{
		"after a retry":                        {[]fake.Round{rig.Failing(rig.Done, fake.StreamCut), own}, nil, "0.412"},
		"when the round has no usage":          {[]fake.Round{rig.Using(rig.Done, fake.Usage{})}, nil, ""},
		"when the replay is late":              {[]fake.Round{own}, []fake.Fault{rig.Postpone(rig.UsageUpdate)}, "0.412"},
		"without a replay":                     {[]fake.Round{own}, noReplay, "0.412"},
		"without a replay, after a retry":      {[]fake.Round{rig.Failing(rig.Done, fake.StreamCut), own}, noReplay, "0.412"},
		"without a replay, after an empty one": {[]fake.Round{{Failure: fake.StreamCut}, own}, noReplay, "0.412"},
	} {
		script := rig.Rounds(append([]fake.Round{rig.Done}, c.rounds...)...)
		test := func(t *testing.T, r *rig.Rig) {
			first := r.MustTurn(rig.WithTools, nil)
			testenv.Equal(t, "cents", rig.Cents(r.MustTurn(terra.TurnRequest{ThreadID: first.ThreadID}, nil).Usage), c.cents)
		}
		t.Run(name, func(t *testing.T) {
			if c.faults == nil {
				rig.OnBoth(t, func(t *testing.T, on rig.Backend) { test(t, on(t, script)) })
			} else {
				test(t, rig.OnServer(t, fake.New(script, rig.Faulty(script, c.faults...))))
			}
		})
	}
}

func TestAThreadWithNothingToReplayKeepsItsFirstRound(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]fake.Failure{"429": fake.RateLimit, "500": fake.ServerError, "overload": fake.Overloaded} {
		t.Run(name, func(t *testing.T) {
			rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
				r := on(t, rig.Rounds(rig.Using(rig.Done, fake.Usage{}), rig.ClockCall, fake.Round{Failure: failure}))
				_, _ = r.Turn(terra.TurnRequest{ThreadID: r.MustTurn(rig.WithTools, nil).ThreadID}, nil)
				testenv.Equal(t, "cents", rig.Cents(r.Ledger.Totals()), rig.CallCents)
			})
		})
	}
}
