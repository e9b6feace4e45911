package direct_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

type starter func(*testing.T, fake.Script) (terra.Config, *fake.Provider)

var transports = map[string]starter{
	"codex": func(t *testing.T, script fake.Script) (terra.Config, *fake.Provider) {
		r := rig.OnCodex(t, script)
		return r.Config, r.Provider
	},
	"openai": func(t *testing.T, script fake.Script) (terra.Config, *fake.Provider) {
		provider := servePlay(t, script)
		return onOpenAI(provider.URL), provider
	},
	"ollama": func(t *testing.T, script fake.Script) (terra.Config, *fake.Provider) {
		provider := servePlay(t, script)
		return onOllama(provider.URL), provider
	},
}

func TestAConversationMovesBetweenTransports(t *testing.T) {
	t.Parallel()
	for from, begin := range transports {
		for to, goOn := range transports {
			if from != to {
				t.Run(from+" to "+to, func(t *testing.T) {
					t.Parallel()
					testMove(t, begin, goOn)
				})
			}
		}
	}
}

// testMove stops a conversation at a call that needs approval, and goes on elsewhere.
func testMove(t *testing.T, begin, goOn starter) {
	refund := terra.Func("refund", "Refund an order", func(context.Context, ticket) (string, error) { return "", terra.ErrSuspend })
	call := fake.Call("refund", `{"title":"order 1041"}`)
	call.Reasoning = "sealed"
	script := rig.Rounds(fake.Say("Which order?"), call, fake.Say("It is paid."))

	config, _ := begin(t, script)
	agent := terra.Agent{Client: clientOf(config), Tools: []terra.Function{refund}}
	photo := sample.PNG(sample.Quarters(8, 8))
	reply := testenv.Must(agent.Reply(t.Context(), terra.Conversation{}, terra.Message{Text: "A refund, please.", Images: [][]byte{photo}}))
	reply = testenv.Must(agent.Reply(t.Context(), reply.Conversation, terra.Message{Text: "The lamp."}))

	conversation := rig.Decode[terra.Conversation](t, testenv.Must(json.Marshal(reply.Conversation)))
	conversation = testenv.Must(conversation.Resolve(conversation.Pending()[0].ID, terra.ToolResult{Success: true, Text: "Approved by Kim."}))
	config, provider := goOn(t, script)
	agent.Client = clientOf(config)
	reply = testenv.Must(agent.Reply(t.Context(), conversation, terra.Message{}))

	testenv.Equal(t, "the reply", reply.Text, "It is paid.")
	rig.Contains(t, "the request", string(provider.Requests()[0]),
		"A refund, please.", "iVBOR", "Which order?", "The lamp.", "order 1041", "Approved by Kim.")
}
