package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func value(units int64, cents string) ledger.UsageValue {
	return ledger.UsageValue{Units: decimal.NewFromInt(units), PriceCents: decimal.RequireFromString(cents)}
}

var acme = map[string]string{"tenant": "acme"}

// bill returns an event of acme's that costs a tenth of a cent, which no float holds.
func bill(n int) ledger.Event {
	return ledger.Event{ID: strconv.Itoa(n), Labels: acme, Usage: ledger.Usage{ledger.InputTokens: value(500, "0.1")}}
}

// record records the bills numbered from first up to, but not including, end.
func record(l *ledger.Ledger, first, end int) {
	for n := first; n < end; n++ {
		l.Record(bill(n))
	}
}

// numbers is what ids returns for the bills that record records.
func numbers(first, end int) string {
	var events []ledger.Event
	for n := first; n < end; n++ {
		events = append(events, bill(n))
	}
	return ids(events)
}

func ids(events []ledger.Event) string {
	var all []string
	for _, e := range events {
		all = append(all, e.ID)
	}
	return fmt.Sprint(all)
}

func cents(u ledger.Usage) string {
	sum, _ := u.Cents()
	return sum.String()
}

// admit asks for a run that then ends without a bill.
func admit(l *ledger.Ledger, labels map[string]string) error {
	entry, err := l.Begin(context.Background(), ledger.Event{Labels: labels}, ledger.Admission{})
	if err == nil {
		entry.Withdraw(context.Background())
	}
	return err
}

// startRun begins a run, and returns a function that ends it without a bill.
func startRun(l *ledger.Ledger) (done func()) {
	entry := testenv.Must(l.Begin(context.Background(), ledger.Event{}, ledger.Admission{}))
	return func() { entry.Withdraw(context.Background()) }
}

func subscribe(ctx context.Context, l *ledger.Ledger) <-chan *message.Message {
	return testenv.Must(l.Subscriber().Subscribe(ctx, ledger.Topic))
}

// drain acks each message after a delay, and sends the events once messages closes.
func drain(messages <-chan *message.Message, delay time.Duration) <-chan []ledger.Event {
	done := make(chan []ledger.Event, 1)
	go func() {
		var events []ledger.Event
		for msg := range messages {
			events = append(events, testenv.Must(ledger.Decode(msg)))
			time.Sleep(delay)
			msg.Ack()
		}
		done <- events
	}()
	return done
}

// giveUp shuts l down within a minute, and returns its report.
func giveUp(t *testing.T, l *ledger.Ledger) *ledger.UndeliveredError {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := l.Shutdown(ctx)
	report, ok := errors.AsType[*ledger.UndeliveredError](err)
	if !ok {
		t.Fatalf("Shutdown = %v, want an UndeliveredError", err)
	}
	return report
}

// broker is a publisher that can be down, and a subscriber that replays from the
// start what it has so far.
type broker struct {
	mu       sync.Mutex
	down     bool
	refused  int
	messages []*message.Message
}

func (b *broker) setDown(down bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = down
}

func (b *broker) Publish(topic string, messages ...*message.Message) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down || topic != ledger.Topic {
		b.refused++
		return errors.New("the broker is down")
	}
	b.messages = append(b.messages, messages...)
	return nil
}

func (b *broker) Subscribe(_ context.Context, topic string) (<-chan *message.Message, error) {
	if b.down || topic != ledger.Topic {
		return nil, errors.New("the broker is down")
	}
	out := make(chan *message.Message, len(b.messages))
	defer close(out)
	for _, msg := range b.messages {
		out <- msg
	}
	return out, nil
}

func (b *broker) Close() error { panic("the ledger must not close its caller's broker") }

func (b *broker) ids() string {
	return ids(<-drain(testenv.Must(b.Subscribe(context.Background(), ledger.Topic)), 0))
}

// logbook is a log that a test can read while the ledger writes to it.
type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logbook) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logbook) count(part string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), part)
}

func logTo(w io.Writer) ledger.Option {
	return ledger.WithLogger(slog.New(slog.NewTextHandler(w, nil)))
}

// after lets a bubble's time pass, and all that is due by then happen.
func after(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// soon has a deadline, so that a ledger which retries for ever fails a test.
func soon(t *testing.T) context.Context { return storetest.Within(t, 2*time.Minute) }
