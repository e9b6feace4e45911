package agent_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestConversationsOnOneProcessStayApart(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		const users = 8
		script := fake.Script{ByInput: map[string][]fake.Round{}}
		for i := range users {
			script.ByInput[fmt.Sprint("User ", i)] = []fake.Round{
				fake.Call("look_up", fmt.Sprintf(`{"order":1,"note":" %d"}`, i)), refund, fake.Say(fmt.Sprint("Bye ", i)),
			}
		}
		r := on(t, script).Share(terra.PoolConfig{Processes: 1})
		agent := new(shop).agent(r)
		var chats sync.WaitGroup
		for i := range users {
			chats.Go(func() {
				reply, err := agent.Reply(t.Context(), nothing, terra.Message{Text: fmt.Sprint("User ", i)})
				for _, call := range reply.Conversation.Pending() {
					reply, err = agent.Reply(t.Context(), testenv.Must(reply.Conversation.Resolve(call.ID, terra.ToolResult{Success: true, Text: "paid"})), goOn)
				}
				if got, want := listing(reply.Conversation), fmt.Sprintf("user: User %d | look_up: found %[1]d | refund: paid | assistant: Bye %[1]d", i); got != want || err != nil {
					t.Errorf("got %q and %v, want %q", got, err, want)
				}
			})
		}
		chats.Wait()
		testenv.Equal(t, "cents", rig.Cents(r.Ledger.Totals()), "4.192")
	})
}

// A pool's process outlives a canceled reply, and could write to its file afterwards.
func TestACancelAtAnyMomentLeavesAConversationAndNoFile(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, rig.Isolate(func(t *testing.T, on rig.Backend) {
		r := rig.Pooled(on)(t, rig.Rounds(lookUp, rig.Done))
		agent := new(shop).agent(r)
		mustReply(t, agent, nothing, hello)
		began := time.Now()
		mustReply(t, agent, nothing, hello)
		whole := time.Since(began)

		steps := 10
		if soaking {
			steps = 200
		}
		for step := range steps {
			ctx, cancel := context.WithTimeout(t.Context(), whole*time.Duration(step)/time.Duration(steps))
			s := &shop{}
			agent.Tools[0] = s.lookUp()
			reply, _ := agent.Reply(ctx, nothing, hello)
			cancel()
			c := stored(t, reply.Conversation)
			testenv.Equal(t, "results", strings.Count(listing(c), "look_up: found"), len(s.ran))
			if !slices.ContainsFunc(c.Messages(), func(m terra.Entry) bool { return m.Role == terra.RoleAssistant }) {
				// The stopped turn may have used up the script, but not the thread.
				again, err := agent.Reply(t.Context(), c, hello)
				if again.Conversation.Turns() != 1 || len(s.ran) > 1 || err != nil && !strings.Contains(err.Error(), "no more rounds") {
					t.Errorf("step %d: %q became %q, with %d runs and %v", step, listing(c), listing(again.Conversation), len(s.ran), err)
				}
			}
		}
		testenv.Equal(t, "closing the pool", r.Pool.Close(t.Context()), nil)
		left, _ := filepath.Glob(filepath.Join(os.TempDir(), "terra-conversation-*"))
		testenv.Equal(t, "folders left", len(left), 0)
	}))
}
