package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// A window shows events as a chat would, both by the messages' IDs and as one text.
type window struct {
	events, text string
	costs        string // apart, since a round's cost can come before or after its calls
	messages     map[string]string
	current      string
}

func (w *window) show(event terra.TurnEvent) {
	switch e := event.(type) {
	case terra.MessageStart:
		w.current = e.ID
		w.events = w.events + "<" + string(e.Phase)
	case terra.TextDelta:
		w.text += e.Text
		w.messages[w.current] += e.Text
	case terra.MessageEnd:
		w.events += fmt.Sprint(" ", w.messages[e.ID] == e.Text, " ", e.Phase, ">")
	case terra.Retry:
		w.text = w.text[:len(w.text)-e.Bytes]
		w.events += "[retry]"
		for _, id := range e.MessageIDs {
			delete(w.messages, id)
		}
	case terra.FunctionCall:
		w.events += "[" + e.Name + string(e.Arguments)
	case terra.FunctionResult:
		w.events += fmt.Sprint(" ", e.Text, " ", e.Suspended, "]")
	case terra.Cost:
		w.costs += fmt.Sprint("(", e.Rounds, " ", rig.Cents(e.Usage), ")")
	}
}

// chatty remarks, calls, breaks off in its answer, and then answers in two parts.
func chatty(call fake.Round) fake.Script {
	call.Messages = []fake.Message{{Text: "One moment. ", Commentary: true}}
	answer := fake.Say("It is lost.")
	answer.PartialAnswers = []string{"It is a lamp. "}
	return rig.Rounds(call, rig.Failing(fake.Say("It is à"), fake.StreamCut), answer)
}

const chattyEnd = "<final_answer true final_answer>[retry]<partial_answer true partial_answer><final_answer true final_answer>"

func TestAStreamHasAllThatAWindowShows(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		needNewest(t, on, "has no partial answers")
		w := &window{messages: map[string]string{}}
		reply, err := new(shop).agent(on(t, chatty(lookUp))).Stream(t.Context(), nothing, hello, w.show)
		testenv.Equal(t, "the error", err, nil)
		testenv.Equal(t, "events", w.events, `<commentary true commentary>[look_up{"order":1} found false]`+chattyEnd)
		testenv.Equal(t, "costs", w.costs, "(1 0.239)(2 0.285)")
		testenv.Equal(t, "the window", fmt.Sprint(w.text, len(w.messages)), "One moment. It is a lamp. It is lost.3")
		testenv.Equal(t, "the text", reply.Text, "It is a lamp. \n\nIt is lost.")
		rig.Lacks(t, "the messages", listing(stored(t, reply.Conversation)), "à")
		testenv.Equal(t, "a phase", reply.Conversation.Messages()[1].Phase, terra.PhaseCommentary)
	})
}

func TestATurnSaysWhatARetryDiscards(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		needNewest(t, on, "has no partial answers")
		w := &window{messages: map[string]string{}}
		for event, err := range on(t, chatty(rig.ClockCall)).Client().Turn(t.Context(), rig.WithTools) {
			testenv.Equal(t, "the error", err, nil)
			if call, ok := event.(*terra.ToolCall); ok {
				testenv.Equal(t, "Respond", call.Respond(terra.ToolResult{}), nil)
			}
			w.show(event)
		}
		testenv.Equal(t, "events", w.events, "<commentary true commentary>"+chattyEnd)
		testenv.Equal(t, "the window", fmt.Sprint(w.text, len(w.messages)), "One moment. It is a lamp. It is lost.3")
	})
}

func TestARetryKeepsWhatLedUpToACall(t *testing.T) {
	t.Parallel()
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		for _, first := range []fake.Round{rig.Failing(lookUp, fake.StreamCut), fake.Call("unknown", "{}")} {
			first.Messages = []fake.Message{{Text: "One moment. ", Commentary: true}}
			script := rig.Rounds(first, rig.Done)
			if first.Failure == 0 {
				script = rig.Rounds(first, fake.Round{Failure: fake.StreamCut}, rig.Done)
			}
			w := &window{messages: map[string]string{}}
			_, err := new(shop).agent(on(t, script)).Stream(t.Context(), nothing, hello, w.show)
			testenv.Equal(t, "the error", err, nil)
			testenv.Equal(t, "retries, and the window", fmt.Sprint(strings.Count(w.events, "[retry]"), w.text), "1One moment. done")
		}
	})
}

func TestAWindowThatPanicsCostsNothing(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(lookUp, rig.Done))
	shown := 0
	reply, err := new(shop).agent(r).Stream(t.Context(), nothing, hello, func(terra.TurnEvent) { shown++; panic("window") })
	testenv.Equal(t, "the outcome", fmt.Sprint(err, shown, reply.Text, rig.Cents(r.Bill().Usage)), "<nil> 1done"+rig.HappyCents)
}
