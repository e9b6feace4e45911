package money_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

var (
	seed  = flag.Uint64("money.seed", 1, "the seed of the random stories")
	count = flag.Int("money.stories", 60, "how many random stories to play")
)

var noWait = map[string]string{"Retry-After": "0"}

var mishaps = map[string]fake.Round{
	"429":               {Failure: fake.RateLimit},
	"429, retry":        {Failure: fake.RateLimit, Error: fake.Error{Header: noWait}},
	"400":               {Error: fake.Error{Status: 400, Message: "No."}},
	"403":               {Error: fake.Error{Status: 403, Message: "No.", Header: noWait}},
	"500":               {Failure: fake.ServerError},
	"503":               {Error: fake.Error{Status: 503, Message: "Down.", Header: noWait}},
	"overload":          {Failure: fake.Overloaded},
	"usage limit":       {Failure: fake.UsageLimit},
	"full context":      {Failure: fake.ContextExceeded},
	"early break":       {Failure: fake.EarlyBreak},
	"break after words": {Failure: fake.StreamCut, Messages: []fake.Message{{Text: "Let me see.", Commentary: true}}},
	"error in stream":   {Error: fake.Error{Code: "server_error", Message: "Sorry."}},
	"policy in stream":  {Error: fake.Error{Code: "cyber_policy", Message: "Flagged."}},
	"bad prompt":        {Error: fake.Error{Code: "invalid_prompt", Message: "Flagged."}},
	"filter":            {Failure: fake.ContentFilter},
	"incomplete":        {Failure: fake.Incomplete},
	"hang":              {Failure: fake.Hang},
}

// A story is one run, and what happens to it.
type story struct {
	name      string // its input and its tenant
	operation string
	rounds    []fake.Round
	steps     []string // the rounds in words
	cancelAt  int      // the run is canceled once the provider has so many of its requests; zero is never

	err error
}

func newStory(random *rand.Rand, number int, operations []string) *story {
	s := &story{name: fmt.Sprintf("story-%04d", number), operation: operations[random.IntN(len(operations))]}
	call := rig.ClockCall
	if s.operation == "run" || s.operation == "one round" {
		call = rig.GoodCall
	}
	requests := 0
	add := func(name string, round fake.Round) {
		if round.Failure == fake.Hang && s.cancelAt == 0 {
			s.cancelAt = requests + 1
		}
		requests += max(1, round.Times)
		s.steps = append(s.steps, fmt.Sprint(name, " x", max(1, round.Times)))
		s.rounds = append(s.rounds, rig.Using(round, fake.Usage{Input: 100 + random.Int64N(400), Output: 1 + random.Int64N(100)}))
	}
	names := slices.Sorted(maps.Keys(mishaps))
	for _, good := range []fake.Round{call, rig.Done} {
		for range random.IntN(3) {
			name := names[random.IntN(len(names))]
			add(name, times(1+random.IntN(2), mishaps[name]))
		}
		add("good", good)
	}
	if s.cancelAt == 0 && random.IntN(5) == 0 {
		s.cancelAt = 1 + random.IntN(requests)
	}
	return s
}

func (s *story) exchanges(p *fake.Provider) []fake.Exchange {
	return slices.DeleteFunc(p.Exchanges(), func(e fake.Exchange) bool { return !bytes.Contains(e.Body, []byte(s.name)) })
}

func (s *story) play(ctx context.Context, r rig.Rig) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.cancelAt > 0 {
		rig.When(r.TB, func() bool { return ctx.Err() != nil || len(s.exchanges(r.Provider)) >= s.cancelAt }, cancel)
	}
	r.OneRound = s.operation == "one round"
	switch s.operation {
	case "turn":
		request := rig.WithTools
		request.Input = s.name
		request.Labels = tenant(s.name)
		_, s.err = rig.PlayTurn(ctx, r.Client(), request, nil)
	case "agent":
		_, s.err = clockAgent(r.Client(), tenant(s.name), noon).Reply(ctx, terra.Conversation{}, terra.Message{Text: s.name})
	default:
		run := runFor(tenant(s.name))
		run.Input = s.name
		_, s.err = r.Client().Run(ctx, run)
	}
}

// endsInARetry reports whether the last request was accepted, and the one before it refused.
func endsInARetry(exchanges []fake.Exchange) bool {
	n := len(exchanges)
	return n >= 2 && exchanges[n-2].Outcome == fake.Refused && exchanges[n-1].Outcome != fake.Refused
}

// judge holds the story's bill to the provider's count, and says what kind of bill it is.
func (s *story) judge(r *rig.Rig) (kind string) {
	events := r.Ledger.Events()
	bill := events[slices.IndexFunc(events, func(e ledger.Event) bool { return e.Labels["tenant"] == s.name })]
	charged := rig.Charged(s.exchanges(r.Provider))
	must := func(claim string, holds bool) {
		if !holds {
			r.TB.Errorf("%s: not true that %s\n%s %q, canceled at %d: %v\nthe provider charged %v\nthe bill: %s %v, %d lost at %v cents",
				s.name, claim, s.operation, s.steps, s.cancelAt, s.err, charged, bill.Completeness, bill.Rounds, bill.LostRequests, bill.EstimatedCents)
		}
	}
	unbilled := len(charged) - len(bill.Rounds)
	complete := bill.Completeness == ledger.Complete
	exact, _ := bill.Usage.Cents()

	must("each billed round was charged", !slices.ContainsFunc(bill.Rounds, func(c ledger.Counts) bool { return !slices.Contains(charged, c) }))
	must("a complete bill is the provider's count", !complete || slices.Equal(bill.Rounds, charged))
	must("a complete bill has no estimate", !complete || bill.EstimatedCents.IsZero())
	// A cancel can come before Codex has the headers of a retry, and then it shows no sign of it.
	if bill.Provider == "codex" && reason(s.err) == terra.ReasonCanceled && endsInARetry(s.exchanges(r.Provider)) && unbilled > 0 {
		must("a bill in doubt is not complete", !complete)
		unbilled--
	}
	must("every request that is not billed is counted as lost", bill.LostRequests >= unbilled)
	must("lost requests have a cost", unbilled <= 0 || bill.EstimatedCents.IsPositive())
	must("the budget counts the exact and the estimated cents", spent(r, tenant(s.name)).Equal(exact.Add(bill.EstimatedCents)))
	// After a cancel, or a retry that it stopped, Terra cannot know whether a request was in flight.
	stoppedARetry := reason(s.err) == terra.ReasonOutputCut && r.IsOlderCodex(rig.ReportsCutAnswers)
	if reason(s.err) != terra.ReasonCanceled && !stoppedARetry {
		must("no refused request is counted as lost", bill.LostRequests == unbilled)
		must("a bill that lacks nothing is complete", complete == (unbilled == 0))
	}
	switch {
	case !complete:
		return "lost"
	case len(charged) == 0:
		return "free"
	default:
		return "exact"
	}
}

func TestBillsAgreeWithTheProvidersCount(t *testing.T) {
	t.Parallel()
	rig.OnEveryTransport(t, func(t *testing.T, on rig.Backend) {
		operations := []string{"run", "one round", "agent"}
		if path.Base(t.Name()) == "codex" {
			operations = append(operations, "turn")
		}
		playStories(t, on, operations)
	})
}

func playStories(t *testing.T, on rig.Backend, operations []string) {
	random := rand.New(rand.NewPCG(*seed, 0))
	script := fake.Script{ByInput: map[string][]fake.Round{}}
	var stories []*story
	for number := range *count {
		s := newStory(random, number, operations)
		stories = append(stories, s)
		script.ByInput[s.name] = s.rounds
	}
	r := on(t, script)
	giveBudget(r, "1000", "0")
	play := func(ctx context.Context, s *story) (bool, error) {
		s.play(ctx, *r)
		return true, nil
	}
	for played := range terra.Each(t.Context(), slices.Values(stories), 12, play) {
		testenv.Equal(t, "the error of Each", played.Err, nil)
	}
	if r.Pool != nil {
		// A request that Codex sends after its run has returned must be counted too.
		testenv.Equal(t, "closing the pool", r.Pool.Close(t.Context()), nil)
	}
	kinds := map[string]int{}
	for _, s := range stories {
		kinds[s.judge(r)]++
	}
	if len(kinds) < 3 {
		t.Errorf("the stories lack a kind of bill: %v", kinds)
	}
}
