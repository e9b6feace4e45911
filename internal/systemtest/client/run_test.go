package client_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestRunPublishesItsBill(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Happy)
		messages, err := r.Ledger.Subscriber().Subscribe(t.Context(), ledger.Topic)
		if err != nil {
			t.Fatal(err)
		}
		result := r.MustRun(rig.Report) // nobody reads the topic yet

		msg := <-messages
		msg.Ack()
		event, err := ledger.Decode(msg)
		if err = errors.Join(err, r.Ledger.Shutdown(t.Context())); err != nil {
			t.Fatal(err)
		}
		testenv.Equal(t, "a second message", <-messages, nil)
		testenv.Equal(t, "ID", event.ID, result.Bill.ID)
		testenv.Equal(t, "usage", fmt.Sprint(event.Usage), "map[cached input tokens:{1200 0.024 false} input tokens:{900 0.195 false} "+
			"output tokens:{35 0.042 false} reasoning tokens:{20 0.024 false}]")
		testenv.Equal(t, "rounds", fmt.Sprint(event.Rounds), "[{1000 200 300 50 20} {1100 1000 0 5 0}]")
		rig.Lacks(t, "the event", string(msg.Payload), "Oslo")
	})
}

func TestInputReachesTheModelExactly(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"empty":   "",
		"awkward": "\uFEFF \x00\r\n\u2028\u0085\"\\ <b>&amp; 😀 e\u0301\t\n",
		"longest": strings.Repeat("\x01", 1<<20), // six bytes each in JSON
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.OnCodex(t, rig.Happy)
			run := rig.Report
			run.Input = input
			r.MustRun(run)
			testenv.Equal(t, "the user's message", r.Prompt(0).Text("user"), input)
			testenv.Equal(t, "the reply", r.Prompt(1).LastResult(), "ok")
		})
	}
}

func TestArgumentsKeepTheirDigitsAndOrder(t *testing.T) {
	t.Parallel()
	const arguments = `{"z":9007199254740993,"a":0.10,"m":123456789012345678901234567890}`
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		run := rig.Report
		run.InputSchema = json.RawMessage(`{"type":"object"}`)
		testenv.Equal(t, "arguments", string(on(t, rig.Rounds(fake.Call("report", arguments), rig.Done)).MustRun(run).Arguments), arguments)
	})
}

func TestBadRunStartsNothing(t *testing.T) {
	t.Parallel()
	schema := func(text string) func(*terra.ToolRun) {
		return func(r *terra.ToolRun) { r.InputSchema = json.RawMessage(text) }
	}
	name := func(text string) func(*terra.ToolRun) { return func(r *terra.ToolRun) { r.ToolName = text } }
	const request, badSchema = terra.ReasonInvalidRequest, terra.ReasonInvalidSchema
	for claim, c := range map[string]struct {
		spoil  func(*terra.ToolRun)
		reason terra.Reason
		cause  string
	}{
		"invalid UTF-8":           {func(r *terra.ToolRun) { r.Input = "\xff" }, request, "UTF-8"},
		"too much input":          {func(r *terra.ToolRun) { r.Input = strings.Repeat("é", 1<<20+1) }, request, "1048576"},
		"no name":                 {name(""), request, "1 to 64"},
		"a long name":             {name(strings.Repeat("a", 65)), request, "1 to 64"},
		"a name with a newline":   {name("report\n"), request, "1 to 64"},
		"a refused name":          {name("mcp__x"), request, "reserves"},
		"a withheld name":         {name("exec_command"), request, "reserves"},
		"no description":          {func(r *terra.ToolRun) { r.ToolDescription = "" }, request, "description"},
		"a huge description":      {func(r *terra.ToolRun) { r.ToolDescription = strings.Repeat("x", 1<<20) }, request, "1048576"},
		"broken instructions":     {func(r *terra.ToolRun) { r.Instructions = "\xff" }, request, "Instructions"},
		"too many attempts":       {func(r *terra.ToolRun) { r.Attempts = 17 }, request, "Attempts"},
		"a broken label":          {func(r *terra.ToolRun) { r.Labels = map[string]string{"a": "\xff"} }, request, "Labels"},
		"too much metadata":       {func(r *terra.ToolRun) { r.Metadata = map[string]string{"a": strings.Repeat("x", 16<<10)} }, request, "16384"},
		"no schema":               {schema(""), badSchema, "no JSON value"},
		"a schema that is true":   {schema("true"), badSchema, "object"},
		"a schema with a mistake": {schema(`{"type":"text"}`), badSchema, "/type"},
		"a schema naming a file":  {schema(`{"$ref":"file:///no/such/schema.json"}`), badSchema, "nothing is ever fetched"},
	} {
		t.Run(claim, func(t *testing.T) {
			r := rig.OnFake(t, rig.Happy)
			run := rig.Report
			c.spoil(&run)
			_, err := r.Client().Run(t.Context(), run)
			rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, c.reason).Error(), c.cause)
			r.WantNothingStarted()
		})
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	t.Parallel()
	for field, spoil := range map[string]func(*terra.Config){
		"Ledger":           func(c *terra.Config) { c.Ledger = nil },
		"Executable":       func(c *terra.Config) { c.Executable = "" },
		"Timeout":          func(c *terra.Config) { c.Timeout = -time.Second },
		"CodexHome":        func(c *terra.Config) { c.CodexHome = "a\x00" },
		"WorkingDirectory": func(c *terra.Config) { c.WorkingDirectory = "\xff" },
		"Env":              func(c *terra.Config) { c.Env = []string{"NAME"} },
		"Model":            func(c *terra.Config) { c.Model = "two words" },
		"ReasoningEffort":  func(c *terra.Config) { c.ReasoningEffort = `low" notify="x` },
		"BaseInstructions": func(c *terra.Config) { c.BaseInstructions = "\xff" },
	} {
		t.Run(field, func(t *testing.T) {
			config := terra.Config{Ledger: ledger.New(), Executable: "codex", Timeout: time.Second}
			spoil(&config)
			_, err := terra.New(config)
			rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidConfig).Error(), field)
		})
	}
}

func TestRelativePathsStartFromTheCaller(t *testing.T) {
	r := rig.OnCodex(t, rig.Happy)
	here := t.TempDir()
	t.Chdir(here)
	if err := errors.Join(os.Symlink(r.Executable, "codex"), os.Symlink(r.CodexHome, "home"), os.Mkdir("work", 0o700)); err != nil {
		t.Skip(err)
	}
	r.Executable = "." + string(filepath.Separator) + "codex"
	r.CodexHome = "home"
	r.WorkingDirectory = "work"
	testenv.Equal(t, "cents", rig.Cents(r.MustRun(rig.Report).Usage), rig.HappyCents)
}

func TestCancel(t *testing.T) {
	t.Parallel()
	t.Run("beforehand starts nothing", func(t *testing.T) {
		r := rig.OnFake(t, rig.Happy)
		cause := errors.New("closing down")
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(cause)
		_, err := r.Client().Run(ctx, rig.Report)
		rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)
		testenv.Equal(t, "errors.Is", errors.Is(err, context.Canceled) && errors.Is(err, cause), true)
		r.WantNothingStarted()
	})
	t.Run("in the second round bills the first", func(t *testing.T) {
		r := rig.OnCodex(t, rig.Rounds(rig.GoodCall, rig.Hang))
		ctx := rig.CancelWhen(t, func() bool { return len(r.Provider.Requests()) == 2 })
		_, err := r.Client().Run(ctx, rig.Report)
		rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)
		testenv.Equal(t, "errors.Is", errors.Is(err, context.Canceled), true)
		testenv.Equal(t, "cents", rig.Cents(r.Bill().Usage), rig.CallCents)
	})
}

func TestTheLedgerAdmitsRuns(t *testing.T) {
	t.Parallel()
	runFor := func(r *rig.Rig, tenant string) error {
		run := rig.Report
		run.Labels = map[string]string{"tenant": tenant}
		_, err := r.Client().Run(r.TB.Context(), run)
		return err
	}
	t.Run("a spent budget refuses that tenant alone", func(t *testing.T) {
		r := rig.OnFake(t, rig.Happy)
		r.Ledger.SetBudget("tenant", "a", decimal.RequireFromString("0.5"))
		testenv.Equal(t, "within the budget", errors.Join(runFor(r, "a"), runFor(r, "a")), nil)
		rig.WantError(t, runFor(r, "a"), terra.Unavailable, terra.ReasonOverBudget)
		testenv.Equal(t, "processes", len(r.Server.Sessions()), 2)
		testenv.Equal(t, "another tenant", runFor(r, "b"), nil)
		totals := r.Ledger.TotalsBy("tenant")
		testenv.Equal(t, "totals", rig.Cents(totals["a"])+" "+rig.Cents(totals["b"]), "0.57 0.285")
	})
	t.Run("a backlog refuses runs and drops no bill", func(t *testing.T) {
		r := rig.OnFake(t, rig.Happy)
		r.Ledger = ledger.New(ledger.WithBacklogLimit(1))
		subscriber := r.Ledger.Subscriber()
		defer func() { _ = subscriber.Close() }()
		messages, err := subscriber.Subscribe(t.Context(), ledger.Topic)
		testenv.Equal(t, "within the limit", errors.Join(err, runFor(r, "a"), runFor(r, "a")), nil)
		rig.WantError(t, runFor(r, "a"), terra.Unavailable, terra.ReasonLedgerBacklog)
		for _, event := range r.Ledger.Events() {
			msg := <-messages
			testenv.Equal(t, "message", msg.UUID, event.ID)
			msg.Ack()
		}
	})
	t.Run("a closed ledger refuses runs", func(t *testing.T) {
		r := rig.OnFake(t, rig.Happy)
		testenv.Equal(t, "shutdown", r.Ledger.Shutdown(t.Context()), nil)
		rig.WantError(t, runFor(r, "a"), terra.Unavailable, terra.ReasonLedgerClosed)
		r.WantNothingStarted()
	})
}

func TestUsersTextStaysOutOfLogsAndCommandLines(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	r := rig.OnFake(t, rig.Rounds(fake.Call("report", `{"city":["SECRET"]}`), fake.Call("report", `{"city":"SECRET"}`), fake.Say("SECRET")))
	run := rig.Report
	r.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	run.Input = "SECRET"
	run.Instructions = "SECRET"
	_, err := r.Client().Run(t.Context(), run)
	rig.Lacks(t, "the error", rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments).Error(), "SECRET")
	run.Attempts = 2
	id := r.MustRun(run).Bill.ID

	rig.Contains(t, "the log", log.String(), "run begins", "turn started", "outcome=invalid_arguments", "outcome=ok", "run="+id, "cents=0.524")
	rig.Lacks(t, "the log", log.String(), "SECRET")
	rig.Lacks(t, "the events", fmt.Sprint(r.Ledger.Events()), "SECRET")
	rig.Lacks(t, "the command line", fmt.Sprint(r.Server.Sessions()[0].Args), "SECRET")
}

func TestObserverSeesEachRunOnceAndAddsToItsBill(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Happy)
	var seen []string
	r.Observer = func(ctx context.Context, op terra.Operation) (context.Context, func(*ledger.Event, error)) {
		op.Metadata["trace"] = "t"
		return ctx, func(bill *ledger.Event, err error) {
			seen = append(seen, fmt.Sprintln(op.Name, bill != nil, err != nil))
		}
	}
	run := rig.Report
	run.Metadata = map[string]string{"job": "j"}
	testenv.Equal(t, "the bill's metadata", fmt.Sprint(r.MustRun(run).Bill.Metadata), "map[job:j trace:t]")
	testenv.Equal(t, "the caller's metadata", fmt.Sprint(run.Metadata), "map[job:j]")
	_, err := r.Client().Run(t.Context(), terra.ToolRun{})
	rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest)
	testenv.Equal(t, "observed", strings.Join(seen, ""), "run tool true false\nrun tool false true\n")
}
