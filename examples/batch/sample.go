package main

import (
	_ "embed"

	"github.com/codex-terra/terra/fakeserver"
)

// sampleTickets are made up.
//
//go:embed tickets.jsonl
var sampleTickets string

// script answers the sample tickets, and any other with a record that says so.
var script = fakeserver.Script{
	Rounds: recording(`{"summary":"A scripted answer; no model read this ticket.","category":"other","urgency":1}`),
	ByInput: map[string][]fakeserver.Round{
		"charged twice": recording(`{"summary":"Wants a double payment refunded.","category":"billing","urgency":3}`),
		"our café":      recording(`{"summary":"A parcel is late for an opening.","category":"delivery","urgency":5}`),
		"my password":   recording(`{"summary":"Needs a new reset link.","category":"account","urgency":2}`),
	},
}

func recording(arguments string) []fakeserver.Round {
	return []fakeserver.Round{fakeserver.Call("record", arguments), fakeserver.Say("Done.")}
}
