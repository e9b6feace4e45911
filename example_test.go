package terra_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

// scripted returns a client whose model plays the rounds. A real one has
// Executable: "codex" and no Env.
func scripted(rounds ...fakeserver.Round) (client *terra.Client, closeServer func()) {
	server := fakeserver.New(fakeserver.Script{Rounds: rounds})
	client, err := terra.New(terra.Config{Ledger: ledger.New(), Executable: server.Executable, Env: server.Env, Timeout: time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	return client, server.Close
}

func ExampleExtract() {
	client, closeServer := scripted(fakeserver.Call("record", `{"product":"router","urgency":4}`), fakeserver.Say("done"))
	defer closeServer()

	type Ticket struct {
		Product string `json:"product"`
		Urgency int    `json:"urgency" jsonschema:"minimum=1,maximum=5"`
	}
	ticket, err := terra.Extract[Ticket](context.Background(), client, terra.Extraction{Input: "The router is down again!"})
	if err != nil {
		fmt.Println(err)
		return
	}
	cents, _ := ticket.Bill.Usage.Cents()
	fmt.Printf("%+v for %s cents\n", ticket.Value, cents)
	// Output: {Product:router Urgency:4} for 0.285 cents
}

func ExampleConfig_oneRound() {
	// The script is that of any extraction. Its second round is never asked for.
	server := fakeserver.New(fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call("record", `{"city":"Oslo"}`), fakeserver.Say("done")}})
	defer server.Close()
	client, err := terra.New(terra.Config{
		OneRound: true,
		Ledger:   ledger.New(), Executable: server.Executable, Env: server.Env, Timeout: time.Minute,
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	type Address struct {
		City     string `json:"city"`
		Postcode string `json:"postcode,omitempty"`
	}
	address, err := terra.Extract[Address](context.Background(), client, terra.Extraction{Input: "I live in Oslo."})
	fmt.Println(address.Value.City, len(address.Bill.Rounds), address.Bill.Mode, err)
	// Output: Oslo 1 output_schema <nil>
}

func ExamplePool() {
	ctx := context.Background()
	server := fakeserver.New(fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call("record", `{"city":"Oslo"}`), fakeserver.Say("done")}})
	defer server.Close()
	pool := terra.NewPool(terra.PoolConfig{})
	client, err := terra.New(terra.Config{
		Pool:   pool,
		Ledger: ledger.New(), Executable: server.Executable, Env: server.Env, Timeout: time.Minute,
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	for range 3 {
		address, err := terra.Extract[map[string]string](ctx, client, terra.Extraction{Input: "I live in Oslo."})
		fmt.Println(address.Value["city"], pool.Stats().Processes, err)
	}
	fmt.Println(pool.Close(ctx), pool.Stats().Processes)
	// Output:
	// Oslo 1 <nil>
	// Oslo 1 <nil>
	// Oslo 1 <nil>
	// <nil> 0
}

func ExampleExtract_fallbacks() {
	server := fakeserver.New(fakeserver.Script{ByModel: map[string][]fakeserver.Round{
		"gpt-5.6-luna":  {fakeserver.Call("record", `{"stars":9}`)},
		"gpt-5.6-terra": {fakeserver.Call("record", `{"stars":5}`), fakeserver.Say("done")},
	}})
	defer server.Close()
	client, err := terra.New(terra.Config{Ledger: ledger.New(), Executable: server.Executable, Env: server.Env, Timeout: time.Minute})
	if err != nil {
		fmt.Println(err)
		return
	}

	type Review struct {
		Stars int `json:"stars" jsonschema:"maximum=5"`
	}
	review, err := terra.Extract[Review](context.Background(), client, terra.Extraction{
		Input: "Nine stars out of five!", Model: "gpt-5.6-luna", Fallbacks: []string{"gpt-5.6-terra"},
	})
	fmt.Println(review.Value.Stars, err)
	for _, bill := range review.Bills {
		cents, _ := bill.Usage.Cents()
		fmt.Println(bill.Source, bill.Outcome, cents)
	}
	// Output:
	// 5 <nil>
	// gpt-5.6-luna invalid_arguments 0.0239
	// gpt-5.6-terra ok 0.285
}

func ExampleClient_Run() {
	client, closeServer := scripted(fakeserver.Call("rate", `{"stars":9}`))
	defer closeServer()

	result, err := client.Run(context.Background(), terra.ToolRun{
		Input:           "Nine stars out of five!",
		ToolName:        "rate",
		ToolDescription: "Record the review's rating.",
		InputSchema:     json.RawMessage(`{"type":"object","properties":{"stars":{"type":"integer","maximum":5}}}`),
	})
	if e, ok := errors.AsType[*terra.Error](err); ok {
		cents, _ := e.Usage.Cents()
		fmt.Println(e.Reason, "at", e.Violations[0].Pointer, "for", cents, "cents")
		return
	}
	fmt.Printf("%s\n", result.Arguments)
	// Output: invalid_arguments at /stars for 0.239 cents
}

func ExampleClient_Turn() {
	client, closeServer := scripted(fakeserver.Call("clock", `{}`), fakeserver.Say("It is noon."))
	defer closeServer()

	for event, err := range client.Turn(context.Background(), terra.TurnRequest{
		Model: terra.DefaultModel,
		Input: "What time is it?",
		Tools: []terra.Tool{{Name: "clock", Description: "Tell the time.", InputSchema: json.RawMessage(`{"type":"object"}`)}},
	}) {
		switch event := event.(type) {
		case *terra.ToolCall:
			err = event.Respond(terra.ToolResult{Success: true, Text: "12:00"})
		case terra.TextDelta:
			fmt.Print(event.Text)
		}
		if err != nil {
			fmt.Println(err)
			return
		}
	}
	// Output: It is noon.
}
