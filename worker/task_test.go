package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

func newLog() (*slog.Logger, *strings.Builder) {
	text := new(strings.Builder)
	return slog.New(slog.NewTextHandler(text, &slog.HandlerOptions{Level: slog.LevelDebug})), text
}

func rounds(r ...fakeserver.Round) fakeserver.Script { return fakeserver.Script{Rounds: r} }

var succeeds = rounds(fakeserver.Call("report", answer), fakeserver.Say("done"))

// fakeClient returns a client whose processes play the scripts in turn.
func fakeClient(t *testing.T, book *ledger.Ledger, first fakeserver.Script, more ...fakeserver.Script) *terra.Client {
	server := fakeserver.New(first, more...)
	t.Cleanup(server.Close)
	return testenv.Must(terra.New(terra.Config{Ledger: book, Executable: server.Executable, Env: server.Env, Timeout: time.Minute}))
}

func TestPassingFailuresAreRetried(t *testing.T) {
	for name, test := range map[string]struct {
		first fakeserver.Script
		bills int
	}{
		"a rate limit":            {rounds(fakeserver.Round{Failure: fakeserver.RateLimit}), 2},
		"an overload":             {rounds(fakeserver.Round{Failure: fakeserver.Overloaded}), 2},
		"a crash in the turn":     {fakeserver.Script{Rounds: succeeds.Rounds, Faults: []fakeserver.Fault{{At: "item/tool/call"}}}, 2},
		"a crash before the turn": {fakeserver.Script{Faults: []fakeserver.Fault{{At: "initialize"}}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			book := ledger.New()
			w, b := newWorker(worker.Config{Run: fakeClient(t, book, test.first, succeeds).Run, Backoff: time.Millisecond})
			testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)

			result := b.result(t)
			testenv.Equal(t, "arguments", string(result.Arguments), answer)
			testenv.Equal(t, "the result's label", result.Labels["tenant"], "acme")
			testenv.Equal(t, "usage", string(testenv.Must(json.Marshal(result.Usage))), string(testenv.Must(json.Marshal(book.Totals()))))
			testenv.Equal(t, "unbilled attempts", b.unbilled(), 0)
			testenv.Equal(t, "bills", len(b.bills()), test.bills)
			for _, bill := range b.bills() {
				testenv.Equal(t, "the bill's labels", fmt.Sprint(bill.Labels), "map[tenant:acme]")
				testenv.Equal(t, "the bill's job", bill.Metadata[worker.JobIDKey], "j")
			}
		})
	}
}

func TestHopelessJobsFailOnce(t *testing.T) {
	for _, test := range []struct {
		reason terra.Reason
		script fakeserver.Script
		spoil  func(*worker.Job)
		bills  int
	}{
		{terra.ReasonInvalidSchema, succeeds, func(j *worker.Job) { j.InputSchema = json.RawMessage(`{"type":7}`) }, 0},
		{terra.ReasonInvalidRequest, succeeds, func(j *worker.Job) { j.ToolName = secret }, 0},
		{terra.ReasonOverBudget, succeeds, func(j *worker.Job) { j.Labels["tenant"] = "broke" }, 0},
		{terra.ReasonContextExceeded, rounds(fakeserver.Round{Failure: fakeserver.ContextExceeded}), func(*worker.Job) {}, 1},
		{terra.ReasonInvalidArguments, rounds(fakeserver.Call("report", `{"city":7}`)), func(*worker.Job) {}, 1},
	} {
		t.Run(string(test.reason), func(t *testing.T) {
			book := ledger.New()
			job := newJob("j")
			book.SetBudget("tenant", "broke", decimal.Zero)
			test.spoil(&job)
			log, logged := newLog()
			w, b := newWorker(worker.Config{Run: fakeClient(t, book, test.script).Run, Logger: log})
			msg := testenv.Must(worker.EncodeJob(job))
			testenv.Equal(t, "Handle", w.Handle(msg), nil)

			f := b.failure(t)
			testenv.Equal(t, "the job", state(msg), "acked")
			testenv.Equal(t, "reason", f.Reason, test.reason)
			testenv.Equal(t, "passing", f.Passing, false)
			testenv.Equal(t, "has violations", len(f.Violations) > 0, test.reason == terra.ReasonInvalidArguments)
			testenv.Equal(t, "bills", len(b.bills()), test.bills)
			testenv.Equal(t, "markers", len(b.markers()), 2-test.bills)
			testenv.Equal(t, "unbilled attempts", b.unbilled(), 0)
			testenv.Equal(t, "the log has the outcome", strings.Contains(logged.String(), "job=j outcome="+string(test.reason)), true)
			testenv.Equal(t, "the log has the user's text", strings.Contains(logged.String(), secret), false)
		})
	}
}

func TestUsageLimitSaysWhenItResets(t *testing.T) {
	client := fakeClient(t, ledger.New(), rounds(fakeserver.Round{Failure: fakeserver.UsageLimit}))
	w, b := newWorker(worker.Config{Run: client.Run, MaxAttempts: 1})
	testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
	testenv.Equal(t, "passing", b.failure(t).Passing, true)
	testenv.Equal(t, "reset", b.failure(t).ResetsAt.Unix(), fakeserver.ResetsAt)
}

func TestFaultyRunFunctionsFailTheJob(t *testing.T) {
	for name, test := range map[string]struct {
		run      func() (terra.ToolRunResult, error)
		unbilled int
	}{
		"a panic":           {func() (terra.ToolRunResult, error) { panic("oops") }, 1},
		"an unknown error":  {func() (terra.ToolRunResult, error) { return terra.ToolRunResult{}, errors.New("\xff") }, 0},
		"spoiled arguments": {func() (terra.ToolRunResult, error) { return terra.ToolRunResult{Arguments: []byte("{")}, nil }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w, b := newWorker(worker.Config{Run: func(context.Context, terra.ToolRun) (terra.ToolRunResult, error) { return test.run() }})
			testenv.Equal(t, "Handle", w.Handle(jobMessage("j")), nil)
			testenv.Equal(t, "reason", b.failure(t).Reason, terra.ReasonInternal)
			testenv.Equal(t, "unbilled attempts", b.unbilled(), test.unbilled)
		})
	}
}

func TestResultsFitTheBroker(t *testing.T) {
	const limit = 1000
	long := strings.Repeat("x", limit)
	for name, test := range map[string]struct {
		arguments, label string
		err              error
		want             terra.Reason
	}{
		"long arguments":  {arguments: `"` + long + `"`, want: worker.ReasonResultTooLarge},
		"long labels":     {label: long, err: &terra.Error{Reason: terra.ReasonInvalidRequest}, want: terra.ReasonInvalidRequest},
		"long violations": {err: &terra.Error{Reason: terra.ReasonInvalidArguments, Violations: []terra.Violation{{Message: long}}}, want: terra.ReasonInvalidArguments},
	} {
		t.Run(name, func(t *testing.T) {
			w, b := newWorker(worker.Config{MaxResultBytes: limit, Run: func(context.Context, terra.ToolRun) (terra.ToolRunResult, error) {
				return terra.ToolRunResult{Arguments: []byte(test.arguments)}, test.err
			}})
			job := newJob("j")
			job.Labels["note"] = test.label
			testenv.Equal(t, "Handle", w.Handle(testenv.Must(worker.EncodeJob(job))), nil)
			testenv.Equal(t, "reason", b.failure(t).Reason, test.want)
			testenv.Equal(t, "fits", len(b.on(worker.ResultTopic)[0].Payload) <= limit, true)
		})
	}
}

func TestLabelsThatTheBrokerWouldRefuseCostNothing(t *testing.T) {
	for size, runs := range map[int]int{7_000: 1, 9_000: 0, 16_000: 0} {
		testenv.Bubble(t, fmt.Sprint(size), func(t *testing.T) {
			m := new(model)
			job := newJob("j")
			job.Labels["note"] = strings.Repeat("x", size)
			w, b := newWorker(worker.Config{Run: m.Run, MaxResultBytes: 10_000})
			testenv.Equal(t, "Handle", w.Handle(testenv.Must(worker.EncodeJob(job))), nil)
			testenv.Equal(t, "runs", m.count(), runs)
			testenv.Equal(t, "answered", b.result(t).Error == nil, runs == 1)
			for i, msg := range b.messages {
				testenv.Equal(t, "the message on "+b.topics[i]+" fits", len(msg.Payload) <= 10_000, true)
			}
		})
	}
}

func TestTraceContextPassesWithoutATracer(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	both := message.Metadata{"traceparent": parent, "tracestate": "a=b"}
	for name, test := range map[string]struct{ sent, want message.Metadata }{
		"to marker, bill and result": {both, both},
		"whatever its case":          {message.Metadata{"Traceparent": parent, "TraceState": "a=b"}, both},
		"unless it is malformed":     {message.Metadata{"traceparent": secret, "tracestate": "a=b"}, nil},
		"as its state can be alone":  {message.Metadata{"traceparent": parent, "tracestate": secret}, message.Metadata{"traceparent": parent}},
		"and no other header does":   {message.Metadata{"note": secret}, nil},
	} {
		testenv.Bubble(t, name, func(t *testing.T) {
			w, b := newWorker(worker.Config{Run: new(model).Run})
			msg := jobMessage("j")
			msg.Metadata = test.sent
			testenv.Equal(t, "Handle", w.Handle(msg), nil)
			testenv.Equal(t, "messages", len(b.messages), 3)
			for i, out := range b.messages {
				testenv.Equal(t, "headers on "+b.topics[i], fmt.Sprint(out.Metadata), fmt.Sprint(test.want))
			}
		})
	}
}

func TestUnbilled(t *testing.T) {
	markers := []worker.Marker{
		{AttemptID: "unspent", Unspent: true}, {AttemptID: "unspent"},
		{AttemptID: "killed"}, {AttemptID: "billed"}, {AttemptID: "killed"},
	}
	bills := []ledger.Event{{Metadata: map[string]string{worker.AttemptIDKey: "billed"}}, {ID: "not a worker's"}}
	testenv.Equal(t, "Unbilled", fmt.Sprint(worker.Unbilled(markers, bills)), fmt.Sprint(markers[2:3]))
}

func TestNewRefusesABadConfig(t *testing.T) {
	run := new(model).Run
	pub := new(broker)
	for _, config := range []worker.Config{
		{Run: run}, {Publisher: pub},
		{Run: run, Publisher: pub, Concurrency: -1}, {Run: run, Publisher: pub, MaxAttempts: -1},
		{Run: run, Publisher: pub, Backoff: -1}, {Run: run, Publisher: pub, MaxResultBytes: -1},
	} {
		if _, err := worker.New(config); err == nil {
			t.Errorf("New(%+v) succeeded", config)
		}
	}
}
