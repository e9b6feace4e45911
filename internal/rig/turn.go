package rig

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
)

var (
	TwoTools = []terra.Tool{
		{Name: "clock", Description: "Tell the time.", InputSchema: json.RawMessage(`{"type":"object"}`)},
		{Name: "weather", Description: "Tell the weather.", InputSchema: json.RawMessage(CitySchema)},
	}
	WithTools = terra.TurnRequest{Input: "Hello.", Model: terra.DefaultModel, Tools: TwoTools}
	ClockCall = fake.Call("clock", `{}`)
	BothCalls = fake.Round{Calls: []fake.ToolCall{{Name: "weather", Arguments: `{"city":"Oslo"}`}, ClockCall.Calls[0]}, Usage: ClockCall.Usage}
)

// A Transcript is all that a turn yielded.
type Transcript struct {
	terra.Completed
	Lines []string
	Text  string
	Calls []*terra.ToolCall
}

// Turn plays a turn to its end. A nil answer says "fine" to every call.
func (r *Rig) Turn(request terra.TurnRequest, answer func(*terra.ToolCall) string) (Transcript, error) {
	r.TB.Helper()
	request.Model = cmp.Or(request.Model, terra.DefaultModel)
	return PlayTurn(r.TB.Context(), r.Client(), request, answer)
}

func PlayTurn(ctx context.Context, c *terra.Client, request terra.TurnRequest, answer func(*terra.ToolCall) string) (got Transcript, _ error) {
	for event, err := range c.Turn(ctx, request) {
		switch event := event.(type) {
		case nil:
			return got, err
		case terra.ProviderInput:
			got.Lines = append(got.Lines, event.Line)
		case terra.TextDelta:
			got.Text += event.Text
		case terra.Completed:
			got.Completed = event
		case *terra.ToolCall:
			got.Calls = append(got.Calls, event)
			result := terra.ToolResult{Success: true, Text: "fine"}
			if answer != nil {
				result.Text = answer(event)
			}
			_ = event.Respond(result) // if it is too late, the turn's own error follows
		}
	}
	return got, nil
}

func (r *Rig) MustTurn(request terra.TurnRequest, answer func(*terra.ToolCall) string) Transcript {
	r.TB.Helper()
	got, err := r.Turn(request, answer)
	if err != nil {
		r.TB.Fatal(err)
	}
	return got
}

// AtFirstCall runs a turn, and leaves the loop if do says so at the first call.
func (r *Rig) AtFirstCall(ctx context.Context, do func(*terra.ToolCall) (leave bool)) error {
	for event, err := range r.Client().Turn(ctx, WithTools) {
		if call, ok := event.(*terra.ToolCall); err != nil || ok && do(call) {
			return err
		}
	}
	return nil
}
