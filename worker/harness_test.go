package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/tally"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	answer = `{"city":"Oslo"}`
	secret = "the user's own words"
)

// topics are where the messages of one attempt go, in order.
var topics = []string{worker.MarkerTopic, ledger.Topic, worker.ResultTopic}

func newJob(id string) worker.Job {
	return worker.Job{
		ID: id, Input: secret, ToolName: "report", ToolDescription: "Report the city.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
		Labels:      map[string]string{"tenant": "acme"},
	}
}

func jobMessage(id string) *message.Message { return testenv.Must(worker.EncodeJob(newJob(id))) }

// broker is a publisher that keeps what it takes, and can refuse one topic.
type broker struct {
	mu       sync.Mutex
	down     string
	refused  int
	topics   []string
	messages []*message.Message
}

func (b *broker) Publish(topic string, messages ...*message.Message) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if topic == b.down {
		b.refused++
		return errors.New("the broker is down")
	}
	for _, msg := range messages {
		b.topics = append(b.topics, topic)
		b.messages = append(b.messages, msg)
	}
	return nil
}

func (b *broker) Close() error { return nil }

func (b *broker) refuse(topic string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = topic
}

func (b *broker) on(topic string) (messages []*message.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, msg := range b.messages {
		if b.topics[i] == topic {
			messages = append(messages, msg)
		}
	}
	return messages
}

func decodeAll[T any](messages []*message.Message, decode func(*message.Message) (T, error)) (all []T) {
	for _, msg := range messages {
		all = append(all, testenv.Must(decode(msg)))
	}
	return all
}

func (b *broker) bills() []ledger.Event { return decodeAll(b.on(ledger.Topic), ledger.Decode) }

func (b *broker) markers() []worker.Marker {
	return decodeAll(b.on(worker.MarkerTopic), worker.DecodeMarker)
}

func (b *broker) unbilled() int { return len(worker.Unbilled(b.markers(), b.bills())) }

// result returns the only result.
func (b *broker) result(t *testing.T) worker.Result {
	t.Helper()
	results := decodeAll(b.on(worker.ResultTopic), worker.DecodeResult)
	if len(results) != 1 {
		t.Fatalf("got %d results, want 1", len(results))
	}
	return results[0]
}

// failure returns the error of the only result.
func (b *broker) failure(t *testing.T) *worker.Failure {
	t.Helper()
	result := b.result(t)
	if result.Error == nil || result.Arguments != nil {
		t.Fatalf("got the result %+v, want a failed one", result)
	}
	return result.Error
}

// model stands in for a client under synctest, whose clock cannot wait for a
// process. A run takes a minute and costs a quarter of a cent.
type model struct {
	failures []terra.Reason // of the first runs

	mu     sync.Mutex
	runs   []terra.ToolRun
	starts []time.Time
}

func (m *model) Run(ctx context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
	m.mu.Lock()
	n := len(m.runs)
	m.runs = append(m.runs, run)
	m.starts = append(m.starts, time.Now())
	m.mu.Unlock()

	bill := ledger.Event{ID: fmt.Sprint("bill-", n), Labels: run.Labels, Metadata: run.Metadata, Usage: ledger.Usage{
		ledger.InputTokens: {Units: decimal.NewFromInt(1250), PriceCents: decimal.New(25, -2)},
	}}
	select {
	case <-time.After(time.Minute):
	case <-ctx.Done():
		return terra.ToolRunResult{}, &terra.Error{Kind: terra.Canceled, Reason: terra.ReasonCanceled, Retryable: true, Bill: &bill}
	}
	if n < len(m.failures) {
		return terra.ToolRunResult{}, &terra.Error{Kind: terra.Protocol, Reason: m.failures[n], Retryable: retryable(m.failures[n]), Bill: &bill}
	}
	return terra.ToolRunResult{Arguments: json.RawMessage(answer), Bill: bill}, nil
}

func (m *model) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.runs)
}

type runFunc = func(context.Context, terra.ToolRun) (terra.ToolRunResult, error)

// tallied makes a run of a stand-in known to the worker, as a client does.
func tallied(ctx context.Context, run terra.ToolRun, do runFunc) (terra.ToolRunResult, error) {
	end := tally.Begin(ctx, ledger.New(), &run.Metadata)
	result, err := do(ctx, run)
	bill := &result.Bill
	if e, ok := errors.AsType[*terra.Error](err); ok {
		bill = e.Bill
	}
	end(bill)
	return result, err
}

// hidden leaves only the text of an error, as wrapping it with %v does.
func hidden(result terra.ToolRunResult, err error) (terra.ToolRunResult, error) {
	if err != nil {
		err = errors.New(err.Error())
	}
	return result, err
}

func repeat(reason terra.Reason, n int) []terra.Reason {
	return slices.Repeat([]terra.Reason{reason}, n)
}

// newWorker returns a worker that publishes to a new broker.
func newWorker(config worker.Config) (*worker.Worker, *broker) {
	b := new(broker)
	config.Publisher = b
	return testenv.Must(worker.New(config)), b
}

// start handles msg in the background, as a router does.
func start(w *worker.Worker, msg *message.Message) <-chan error {
	done := make(chan error, 1)
	go func() { done <- w.Handle(msg) }()
	return done
}

func state(msg *message.Message) string {
	select {
	case <-msg.Acked():
		return "acked"
	case <-msg.Nacked():
		return "nacked"
	default:
		return "pending"
	}
}

// retryable is what a client would say of a reason.
func retryable(reason terra.Reason) bool { return fault.Reason(reason).Retryable() }
