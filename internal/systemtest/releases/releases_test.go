// Package releases_test takes up what earlier releases stored. Each file in testdata
// was written by the release in its name, with Codex 0.177.3.
package releases_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// Both threads come from the usual home. The first belongs to Codex's built-in
// provider, and the second to Terra's twin of it.
func TestAStoredThreadGoesOn(t *testing.T) {
	t.Parallel()
	for release, threadID := range map[string]string{
		"1f12661": "01a2c255-3a32-7231-8f09-40fe5710724c",
		"249a2c8": "01a2c255-3c43-7fd0-aa8c-9a4d1705f659",
	} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			rig.AloneAndPooled(t, rig.OnCodex, func(t *testing.T, on rig.Backend) {
				r := on(t, rig.Rounds(fake.Call("weather", `{"city":"X"}`), rig.Done))
				r.Needs("0.177.3") // it wrote the thread
				testenv.Equal(t, "copying the thread", os.CopyFS(r.CodexHome, os.DirFS("testdata/home-"+release)), nil)
				got := r.MustTurn(terra.TurnRequest{ThreadID: threadID, Input: "And elsewhere?"}, nil)

				testenv.Equal(t, "the thread", got.ThreadID, threadID)
				testenv.Equal(t, "the answer", got.Answer, "done")
				testenv.Equal(t, "this turn's cents", rig.Cents(got.Usage), rig.HappyCents)
				testenv.Equal(t, "the thread's input tokens", got.Total.Input, 4200)
				testenv.Equal(t, "violations of the stored schema", len(got.Calls[0].Violations), 1)
				prompt := r.Prompt(0)
				testenv.Equal(t, "tools", prompt.ToolNames(), "weather")
				testenv.Equal(t, "the user's messages", prompt.Text("user"), "How is the weather in Oslo?|And elsewhere?")
				testenv.Equal(t, "the earlier result", prompt.LastResult(), "sunny")
				rig.Contains(t, "the instructions", prompt.Text("developer"), "Be kind.")
			})
		})
	}
}

func TestAStoredConversationGoesOn(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		c := rig.Decode[terra.Conversation](t, testenv.Must(os.ReadFile("testdata/conversation-249a2c8.json")))
		pending := c.Pending()
		if len(pending) != 1 || pending[0].Name != "book" {
			t.Fatalf("pending: %v", pending)
		}
		c = testenv.Must(c.Resolve(pending[0].ID, terra.ToolResult{Success: true, Text: "booked"}))
		r := on(t, rig.Rounds(rig.Done))
		book := terra.Func("book", "Book a trip.", func(context.Context, struct{}) (string, error) { return "", terra.ErrSuspend })
		reply, err := terra.Agent{Client: r.Client(), Tools: []terra.Function{book}}.Reply(t.Context(), c, terra.Message{})
		if err != nil {
			t.Fatal(err)
		}

		var texts []string
		for _, m := range reply.Conversation.Messages() {
			texts = append(texts, m.Text)
		}
		testenv.Equal(t, "the messages", fmt.Sprintf("%q", texts),
			`["How is the weather in Oslo?" "sunny" "It is sunny." "Book a trip there." "booked" "done"]`)
		if r.Provider != nil {
			rig.Contains(t, "the request", string(r.Provider.Requests()[0]), texts[:5]...)
		}
	})
}
