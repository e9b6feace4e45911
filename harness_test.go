package terra_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const citySchema = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false}`

var (
	report = terra.ToolRun{
		Input: "I live in Oslo.", ToolName: "report", ToolDescription: "Report the city.",
		InputSchema: json.RawMessage(citySchema),
	}
	goodCall = fake.Call("report", `{"city":"Oslo"}`)
	badCall  = fake.Call("report", `{"city":7}`)
	done     = fake.Say("done")
	hang     = fake.Round{Failure: fake.Hang}
	happy    = rounds(goodCall, done)
)

// The prices of goodCall or badCall, of done, and of both.
const callCents, doneCents, happyCents = "0.239", "0.046", "0.285"

func rounds(r ...fake.Round) fake.Script { return fake.Script{Rounds: r} }

func faulty(script fake.Script, faults ...fake.Fault) fake.Script {
	script.Faults = faults
	return script
}

// A rig is a client's configuration and the server or provider behind it.
type rig struct {
	terra.Config
	tb       testing.TB
	server   *fake.Server   // on the fake
	provider *fake.Provider // on the real Codex
	marker   string         // in the environment of every process that the rig starts
}

// A backend makes a rig that plays a script.
type backend func(testing.TB, fake.Script) *rig

func onFake(tb testing.TB, script fake.Script) *rig {
	tb.Helper()
	return onServer(tb, fake.New(script))
}

func onServer(tb testing.TB, server *fake.Server) *rig {
	tb.Helper()
	tb.Cleanup(server.Close)
	r := newRig(tb, server.Executable, server.Env)
	r.server = server
	return r
}

func onCodex(tb testing.TB, script fake.Script) *rig {
	tb.Helper()
	executable := testenv.Codex(tb)
	provider := fake.NewProvider(script)
	tb.Cleanup(provider.Close)
	r := newRig(tb, executable, []string{"HOME=" + tb.TempDir()})
	r.provider, r.CodexHome = provider, provider.Home
	return r
}

func onBoth(t *testing.T, test func(*testing.T, backend)) {
	t.Helper()
	t.Run("fake", func(t *testing.T) { test(t, onFake) })
	t.Run("codex", func(t *testing.T) { test(t, onCodex) })
}

// newRig makes the test fail if it leaves a process, a pipe or a catalog behind.
// That needs the tests to run one at a time.
func newRig(tb testing.TB, executable string, env []string) *rig {
	tb.Helper()
	r := &rig{tb: tb, marker: "TERRA_TEST_MARKER=" + rand.Text()}
	r.Config = terra.Config{
		Ledger: ledger.New(), Executable: executable, Env: r.marked(env),
		WorkingDirectory: tb.TempDir(), Timeout: time.Minute,
	}
	temp, pipes := tb.TempDir(), testenv.Pipes()
	tb.Setenv("TMPDIR", temp)
	tb.Cleanup(func() {
		if pids := testenv.Processes(r.marker); len(pids) > 0 {
			tb.Errorf("processes left running: %v", pids)
		}
		if now := testenv.Pipes(); now != pipes {
			tb.Errorf("%d pipes are open, and %d were before", now, pipes)
		}
		if left, _ := filepath.Glob(filepath.Join(temp, "terra-*")); len(left) > 0 {
			tb.Errorf("files left: %v", left)
		}
	})
	return r
}

func (r *rig) marked(env []string) []string { return append(env, r.marker) }

// noLeaks checks for goroutines after the test's other clean-ups.
func noLeaks(t *testing.T) {
	t.Helper()
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
}

func (r *rig) client() *terra.Client {
	r.tb.Helper()
	c, err := terra.New(r.Config)
	if err != nil {
		r.tb.Fatal(err)
	}
	return c
}

func (r *rig) mustRun(run terra.ToolRun) terra.ToolRunResult {
	r.tb.Helper()
	result, err := r.client().Run(r.tb.Context(), run)
	if err != nil {
		r.tb.Fatal(err)
	}
	return result
}

// bill returns the ledger's only event.
func (r *rig) bill() ledger.Event {
	r.tb.Helper()
	events := r.Ledger.Events()
	if len(events) != 1 {
		r.tb.Fatalf("the ledger has %d events, want 1", len(events))
	}
	return events[0]
}

// wantNothingStarted checks that the fake never ran and nothing was billed.
func (r *rig) wantNothingStarted() {
	r.tb.Helper()
	if processes, events := len(r.server.Sessions()), len(r.Ledger.Events()); processes+events > 0 {
		r.tb.Errorf("%d processes started and %d events were recorded, want none", processes, events)
	}
}

// cancelWhen returns a context that is canceled once ready is true.
func cancelWhen(tb testing.TB, ready func() bool) context.Context {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	when(tb, ready, cancel)
	return ctx
}

// when calls do, on another goroutine, once ready is true or the test is over.
func when(tb testing.TB, ready func() bool, do func()) {
	var polling sync.WaitGroup
	tb.Cleanup(polling.Wait)
	polling.Go(func() {
		for tb.Context().Err() == nil && !ready() {
			time.Sleep(2 * time.Millisecond)
		}
		do()
	})
}

func waitUntil(tb testing.TB, ready func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !ready(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatal("waited a minute in vain")
		}
	}
}

// expirable returns a context whose deadline passes when expire is called, so
// that a timeout can be put at an exact point.
func expirable(tb testing.TB) (_ context.Context, expire func()) {
	d := deadline{context.Background(), make(chan struct{})}
	expire = sync.OnceFunc(func() { close(d.passed) })
	tb.Cleanup(expire)
	return d, expire
}

type deadline struct {
	context.Context
	passed chan struct{}
}

func (d deadline) Done() <-chan struct{} { return d.passed }

func (d deadline) Err() error {
	select {
	case <-d.passed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func wantError(tb testing.TB, err error, kind terra.Kind, reason terra.Reason) *terra.Error {
	tb.Helper()
	e, ok := errors.AsType[*terra.Error](err)
	if !ok || e.Kind != kind || e.Reason != reason {
		tb.Fatalf("error: %v\nwant: %v (%s)", err, kind, reason)
	}
	return e
}

// cents is the price of usage as text, and empty if it is unknown.
func cents(usage ledger.Usage) string {
	if sum, known := usage.Cents(); known {
		return sum.String()
	}
	return ""
}

func contains(tb testing.TB, what, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%s lacks %q: %.2000s", what, part, text)
		}
	}
}

func lacks(tb testing.TB, what, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Errorf("%s has %q: %.2000s", what, part, text)
		}
	}
}

func decode[T any](tb testing.TB, data []byte) (v T) {
	tb.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		tb.Fatalf("%v: %.300s", err, data)
	}
	return v
}

func writeFile(tb testing.TB, path, content string) string {
	tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
		tb.Fatal(err)
	}
	return path
}

// A prompt is a provider request, as far as the tests look into it.
type prompt struct {
	Model        string
	Instructions string
	ServiceTier  string `json:"service_tier"`
	Reasoning    struct{ Effort string }
	Tools        []promptTool
	Input        []struct {
		Type, Role, Output string
		Tools              []promptTool
		Content            []struct{ Text string }
	}
}

type promptTool struct {
	Type, Name, Description string
	Parameters              json.RawMessage
	Tools                   []promptTool // of a namespace
}

// prompt returns the nth request that the provider got.
func (r *rig) prompt(n int) prompt {
	r.tb.Helper()
	return decode[prompt](r.tb, r.provider.Requests()[n])
}

// tools returns every tool on offer, wherever the request keeps it.
func (p prompt) tools() (tools []promptTool) {
	all := p.Tools
	for _, item := range p.Input {
		all = append(all, item.Tools...)
	}
	for _, tool := range all {
		if tool.Type == "namespace" {
			tools = append(tools, tool.Tools...)
		} else {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (p prompt) toolNames() string {
	var names []string
	for _, tool := range p.tools() {
		names = append(names, cmp.Or(tool.Name, tool.Type))
	}
	return strings.Join(names, " ")
}

// text returns the messages of one role, joined by "|".
func (p prompt) text(role string) string {
	var texts []string
	for _, item := range p.Input {
		for _, content := range item.Content {
			if item.Role == role {
				texts = append(texts, content.Text)
			}
		}
	}
	return strings.Join(texts, "|")
}

// lastResult returns the latest tool result.
func (p prompt) lastResult() (output string) {
	for _, item := range p.Input {
		if item.Type == "function_call_output" {
			output = item.Output
		}
	}
	return output
}
