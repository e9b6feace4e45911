// Package agent_test drives Agent and Conversation, and Turn on threads with a past.
package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var soaking = os.Getenv("TERRA_SOAK_AGENT") != ""

type order struct {
	Number int    `json:"order" jsonschema:"minimum=1"`
	Note   string `json:"note,omitempty"`
}

var (
	lookUp  = fake.Call("look_up", `{"order":1}`)
	refund  = fake.Call("refund", `{"order":1}`)
	hello   = terra.Message{Text: "Hello."}
	goOn    terra.Message
	nothing terra.Conversation
)

func needNewest(t *testing.T, on rig.Backend, because string) {
	t.Helper()
	if on(t, fake.Script{}).IsOlderCodex(wire.NewestTested) {
		t.Skip("an older Codex " + because)
	}
}

// together returns one round with the calls of all.
func together(rounds ...fake.Round) fake.Round {
	all := fake.Round{Usage: lookUp.Usage}
	for _, r := range rounds {
		all.Calls = append(all.Calls, r.Calls...)
	}
	return all
}

// A shop has the tools, and notes what has run.
type shop struct {
	mu  sync.Mutex
	ran []string
}

func (s *shop) tool(name string, run func(context.Context, order) (string, error)) terra.Function {
	return terra.Func(name, "A tool.", func(ctx context.Context, o order) (string, error) {
		s.mu.Lock()
		s.ran = append(s.ran, name)
		s.mu.Unlock()
		return run(ctx, o)
	})
}

func (s *shop) lookUp() terra.Function {
	return s.tool("look_up", func(_ context.Context, o order) (string, error) { return "found" + o.Note, nil })
}

func (s *shop) refund() terra.Function {
	return s.tool("refund", func(context.Context, order) (string, error) { return "", fmt.Errorf("ask staff: %w", terra.ErrSuspend) })
}

func (s *shop) agent(r *rig.Rig) terra.Agent {
	return terra.Agent{Client: r.Client(), Tools: []terra.Function{s.lookUp(), s.refund()}}
}

func (s *shop) runs() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.ran, " ")
}

// mustReply passes the conversation through its stored form, as an application would.
func mustReply(tb testing.TB, a terra.Agent, c terra.Conversation, m terra.Message) terra.Reply {
	tb.Helper()
	reply, err := a.Reply(tb.Context(), stored(tb, c), m)
	if err != nil {
		tb.Fatal(err)
	}
	return reply
}

func stored(tb testing.TB, c terra.Conversation) terra.Conversation {
	tb.Helper()
	return rig.Decode[terra.Conversation](tb, testenv.Must(json.Marshal(c)))
}

// listing has the first line of each message, after its role or its tool.
func listing(c terra.Conversation) string {
	var lines []string
	for _, m := range c.Messages() {
		who := string(m.Role)
		if m.Role == terra.RoleTool {
			who = m.Call.Name
		}
		if m.Failed {
			who += " failed"
		}
		text, _, _ := strings.Cut(m.Text, "\n")
		lines = append(lines, who+": "+text)
	}
	return strings.Join(lines, " | ")
}

// A request is what the provider got, with its items as they came.
type request struct {
	CacheKey string `json:"prompt_cache_key"`
	Input    []json.RawMessage
}

func lastRequest(r *rig.Rig) []byte {
	all := r.Provider.Requests()
	return all[len(all)-1]
}

func lastPrompt(r *rig.Rig) rig.Prompt { return rig.Decode[rig.Prompt](r.TB, lastRequest(r)) }

// wantNoFileWith searches the folders for text.
func wantNoFileWith(tb testing.TB, text string, dirs ...string) {
	tb.Helper()
	for _, dir := range dirs {
		testenv.Equal(tb, "searching "+dir, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() { // a running Codex has links to its own binary there
				return err
			}
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
				tb.Errorf("%s has %q", path, text)
			}
			return nil
		}), nil)
	}
}
