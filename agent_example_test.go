package terra_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

// scriptedClient returns a client whose model plays rounds, and the function that ends it.
func scriptedClient(rounds ...fakeserver.Round) (*terra.Client, func()) {
	server := fakeserver.New(fakeserver.Script{Rounds: rounds})
	client, err := terra.New(terra.Config{Ledger: ledger.New(), Executable: server.Executable, Env: server.Env, Timeout: time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	return client, server.Close
}

func ExampleAgent() {
	client, stop := scriptedClient(fakeserver.Call("refund", `{"order":1041}`), fakeserver.Say("Your money is on its way."))
	defer stop()

	type Refund struct {
		Order int `json:"order"`
	}
	refund := terra.Func("refund", "Refund an order", func(context.Context, Refund) (string, error) {
		return "", terra.ErrSuspend // staff must approve
	})
	agent := terra.Agent{Client: client, Instructions: "You work for a lamp shop.", Tools: []terra.Function{refund}}
	reply, err := agent.Reply(context.Background(), terra.Conversation{}, terra.Message{Text: "Please refund order 1041."})
	stored, _ := json.Marshal(reply.Conversation)
	fmt.Println(err)

	// Hours later, on another machine:
	var conversation terra.Conversation
	if err := json.Unmarshal(stored, &conversation); err != nil {
		fmt.Println(err)
		return
	}
	for _, call := range conversation.Pending() {
		fmt.Println("approving", call.Name, string(call.Arguments))
		conversation, _ = conversation.Resolve(call.ID, terra.ToolResult{Success: true, Text: "Paid."})
	}
	reply, err = agent.Reply(context.Background(), conversation, terra.Message{})
	fmt.Println(reply.Text, err)
	// Output:
	// <nil>
	// approving refund {"order":1041}
	// Your money is on its way. <nil>
}

func ExampleRawFunc() {
	client, stop := scriptedClient(fakeserver.Call("search", `{"query":"bulb"}`), fakeserver.Say("Use an E14 bulb."))
	defer stop()

	// An MCP server's answer to tools/list has the shape of a list of Tools.
	var listed struct{ Tools []terra.Tool }
	_ = json.Unmarshal([]byte(`{"tools": [{"name": "search", "description": "Search the manuals",
		"inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}}]}`), &listed)

	agent := terra.Agent{Client: client}
	for _, tool := range listed.Tools {
		agent.Tools = append(agent.Tools, terra.RawFunc(tool, func(_ context.Context, arguments json.RawMessage) (string, error) {
			fmt.Println("tools/call", tool.Name, string(arguments)) // your MCP client's job
			return "The lamp has an E14 socket.", nil
		}))
	}
	_, err := agent.Stream(context.Background(), terra.Conversation{}, terra.Message{Text: "Which bulb?"}, func(event terra.TurnEvent) {
		if delta, ok := event.(terra.TextDelta); ok {
			fmt.Print(delta.Text)
		}
	})
	fmt.Println("", err)
	// Output:
	// tools/call search {"query":"bulb"}
	// Use an E14 bulb. <nil>
}

func ExampleReplyAs() {
	client, stop := scriptedClient(fakeserver.Say(`{"text":"I will fetch a colleague.","escalate":true}`))
	defer stop()

	type Answer struct {
		Text     string `json:"text"`
		Escalate bool   `json:"escalate"`
	}
	message := terra.Message{Text: "My lamp is on fire."}
	answer, reply, err := terra.ReplyAs[Answer](context.Background(), terra.Agent{Client: client}, terra.Conversation{}, message)
	fmt.Println(answer.Escalate, reply.Conversation.Turns(), err)
	// Output: true 1 <nil>
}
