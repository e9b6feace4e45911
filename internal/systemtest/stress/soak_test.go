package stress_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// A soak is many runs with mixed faults on one ledger. The rig checks processes
// and files.
type soak struct {
	*rig.Rig
	jobs []func(context.Context) (*ledger.Event, error)

	billed   ledger.Usage // as the callers were told
	bills    int
	outcomes map[string]int
}

func newSoak(t *testing.T) *soak {
	s := &soak{Rig: rig.OnFake(t, rig.Happy), outcomes: map[string]int{}}
	s.Ledger = ledger.New(ledger.WithWindow(10))
	add := func(script fake.Script, timeout time.Duration) {
		server := fake.New(script)
		config := s.Config
		t.Cleanup(server.Close)
		config.Env = s.Marked(server.Env)
		config.Timeout = timeout
		client := (&rig.Rig{Config: config, TB: t}).Client()
		s.jobs = append(s.jobs, func(ctx context.Context) (*ledger.Event, error) {
			result, err := client.Run(ctx, rig.Report)
			return &result.Bill, err
		}, func(ctx context.Context) (*ledger.Event, error) {
			got, err := rig.PlayTurn(ctx, client, terra.TurnRequest{Model: terra.DefaultModel, Ephemeral: true, Tools: []terra.Tool{
				{Name: rig.Report.ToolName, Description: rig.Report.ToolDescription, InputSchema: rig.Report.InputSchema},
			}}, nil)
			return &got.Bill, err
		})
	}
	for line := range 25 {
		add(rig.Happy, time.Minute)
		add(rig.Faulty(rig.Happy, fake.Fault{Skip: line, Action: []fake.Action{fake.Crash, fake.Cut}[line%2]}), time.Minute)
		add(rig.Faulty(rig.Happy, fake.Fault{Skip: line, Action: fake.Insert, Text: "nonsense"}), time.Minute)
		add(rig.Faulty(rig.Happy, fake.Fault{Skip: line, Action: fake.Freeze}), 300*time.Millisecond)
	}
	for _, script := range append(rig.Endings(), rig.Rounds(rig.GoodCall, rig.Hang)) {
		add(script, time.Second)
	}
	return s
}

// play makes so many runs, and cancels one in eight at some moment.
func (s *soak) play(runs int) {
	random := rand.New(rand.NewPCG(1, uint64(runs)))
	draws := func(yield func(int) bool) {
		for i := 0; i < runs && yield(random.IntN(1<<30)); i++ { //nolint:revive // the condition does the work
		}
	}
	for r := range terra.Each(s.TB.Context(), draws, 16, func(ctx context.Context, draw int) (*ledger.Event, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if draw>>20%8 == 0 {
			defer time.AfterFunc(time.Duration(draw%100)*time.Millisecond, cancel).Stop()
		}
		return s.jobs[draw%len(s.jobs)](ctx)
	}) {
		bill := r.Result
		outcome := ledger.OutcomeOK
		if e, ok := errors.AsType[*terra.Error](r.Err); ok {
			bill = e.Bill
			outcome = string(e.Reason)
		}
		if s.outcomes[outcome]++; bill != nil {
			s.bills++
			s.billed = s.billed.Add(bill.Usage)
		}
	}
}

// playStalled plays with two subscribers: one that reads only afterwards, and
// one that takes a message and never acks it.
func (s *soak) playStalled(runs int) {
	subscriber := s.Ledger.Subscriber()
	defer func() { _ = subscriber.Close() }()
	late, err1 := subscriber.Subscribe(s.TB.Context(), ledger.Topic)
	_, err2 := subscriber.Subscribe(s.TB.Context(), ledger.Topic)
	testenv.Equal(s.TB, "Subscribe", errors.Join(err1, err2), nil)

	received := s.billed
	before := s.bills
	s.play(runs)
	ids := map[string]bool{}
	for range s.bills - before {
		msg := <-late
		event, err := ledger.Decode(msg)
		testenv.Equal(s.TB, "Decode", err, nil)
		ids[event.ID] = true
		received = received.Add(event.Usage)
		msg.Ack()
	}
	testenv.Equal(s.TB, "events on the topic", len(ids), s.bills-before)
	testenv.Equal(s.TB, "usage on the topic", fmt.Sprint(received), fmt.Sprint(s.billed))
	testenv.Equal(s.TB, "the ledger's totals", fmt.Sprint(s.Ledger.Totals()), fmt.Sprint(s.billed))
}

// TestSoak is short, unless "make soak" sets the number of runs.
func TestSoak(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func() { soakAndMeasure(t) })
}

func soakAndMeasure(t *testing.T) {
	runs, err := strconv.Atoi(os.Getenv("TERRA_SOAK_RUNS"))
	if err != nil {
		runs = 100
	}
	s := newSoak(t)
	s.playStalled(max(100, runs/10)) // each client compiles its schema once
	heap := rig.LiveHeap()
	descriptors := testenv.Descriptors()
	s.bills = 0
	s.outcomes = map[string]int{}

	s.playStalled(runs)
	after := rig.LiveHeap()
	testenv.Equal(t, "descriptors", testenv.Descriptors(), descriptors)
	if after-heap > 2<<20 {
		t.Errorf("the heap grew from %d to %d bytes", heap, after)
	}
	if total, _ := s.billed.Cents(); !total.GreaterThan(decimal.Zero) || len(s.outcomes) < 5 || s.outcomes[string(terra.ReasonInternal)] > 0 {
		t.Errorf("%v cents were billed, with the outcomes %v", total, s.outcomes)
	}
	t.Logf("%d runs, %d bills, heap %d KiB before and %d KiB after, %d descriptors; %v", runs, s.bills, heap>>10, after>>10, descriptors, s.outcomes)
	runtime.KeepAlive(s)
}
