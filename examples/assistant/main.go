// Assistant holds a conversation of two turns with two tools. It streams each
// answer and prints its cost. The second turn resumes the first in a new process.
//
//	go run ./examples/assistant              # scripted answers
//	go run ./examples/assistant -codex codex # a model's; the thread stays in Codex's home
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

var script = fakeserver.Script{Rounds: []fakeserver.Round{
	fakeserver.Call("order_contents", `{"order":1041}`),
	fakeserver.Call("track_parcel", `{"order":1041}`),
	fakeserver.Say("Order 1041 is a desk lamp, and it is out for delivery."),
	fakeserver.Call("track_parcel", `{"order":1042}`),
	fakeserver.Say("That one is at the depot, and is due on Friday."),
}}

func main() {
	codex := flag.String("codex", "", "`path` of the real Codex; without it, the answers are scripted")
	flag.Parse()
	if err := converse(context.Background(), *codex, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "assistant:", err)
		os.Exit(1)
	}
}

func converse(ctx context.Context, codex string, out io.Writer) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format, args...) }

	config := terra.Config{Ledger: ledger.New(), Executable: codex, Timeout: 2 * time.Minute}
	if codex == "" {
		server := fakeserver.New(script)
		defer server.Close()
		config.Executable, config.Env = server.Executable, server.Env
		say("The orders are made up and the answers are scripted. With -codex PATH, a model answers.\n\n")
	}
	client, err := terra.Open(ctx, config)
	if err != nil {
		return err
	}

	thread, err := ask(ctx, client, say, terra.TurnRequest{
		Model: terra.DefaultModel, Tools: tools, Input: "What is in order 1041, and where is it?",
	})
	if err != nil {
		return err
	}
	// The thread remembers its tools and what was said.
	_, err = ask(ctx, client, say, terra.TurnRequest{Model: terra.DefaultModel, ThreadID: thread, Input: "And where is 1042?"})
	say("Both turns: %s\n", cost(config.Ledger.Totals()))
	return err
}

// ask plays one turn, and returns its thread's ID.
func ask(ctx context.Context, client *terra.Client, say func(string, ...any), request terra.TurnRequest) (thread string, _ error) {
	say("> %s\n", request.Input)
	for event, err := range client.Turn(ctx, request) {
		if err != nil {
			return "", err
		}
		switch event := event.(type) {
		case terra.TextDelta:
			say("%s", event.Text)
		case *terra.ToolCall:
			result := answer(event)
			say("[%s %s: %s]\n", event.Name, event.Arguments, result.Text)
			if err := event.Respond(result); err != nil {
				return "", err
			}
		case terra.Completed:
			say("\nThis turn: %s\n\n", cost(event.Usage))
			thread = event.ThreadID
		}
	}
	return thread, nil
}

func cost(usage ledger.Usage) string {
	if cents, known := usage.Cents(); known {
		return cents.String() + " cents"
	}
	return "cost unknown"
}
