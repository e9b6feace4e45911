package usage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

// In these tables a round is so many input tokens, and a token costs a cent.

type msgs = []pipeline.Msg

var (
	output    = pipeline.Output{}
	retry     = pipeline.Retry{}
	completed = pipeline.End{Completed: true}
	stopped   = pipeline.End{}
	refused   = &pipeline.Failure{Reason: fault.RateLimit, Provider: &pipeline.ProviderError{}}
	accepted  = &pipeline.Call{ID: "a", Accepted: true}
	call      = &pipeline.Call{ID: "c"}
	announced = flow.Announced{CallID: "c"}
	noCounts  = &pipeline.Frame{Method: codex.RawCompleted, Params: []byte(`{}`)}
)

func tokens(n int64) string { return breakdown(ledger.Counts{Input: n}) }

func totals(total, last int64) *pipeline.Frame { return update(tokens(total), tokens(last)) }

func raw(n int64) *pipeline.Frame {
	return &pipeline.Frame{Method: codex.RawCompleted, Params: []byte(`{"usage":` + tokens(n) + `}`)}
}

func replay(total int64) pipeline.Msg {
	return pipeline.Replay{Params: totals(total, 9).Params}
}

// idle returns the updates of rounds from+1 to to, each of one token.
func idle(from, to int64) (updates msgs) {
	for total := from + 1; total <= to; total++ {
		updates = append(updates, totals(total, 1))
	}
	return updates
}

func centEach(int64) usage.Rates {
	rate := decimal.NewFromInt(1_000_000)
	return usage.Rates{Input: rate, CacheWrite: rate, Cached: rate, Output: rate}
}

// play returns the last bill's rounds and flags, and then each failure and hold.
func play(p *flow.Policy, messages msgs) string {
	var bill pipeline.Bill
	var said, rounds []string
	stage := usage.For(p, centEach)
	for _, m := range messages {
		stage(m, func(m pipeline.Msg) {
			switch m := m.(type) {
			case pipeline.Bill:
				bill = m
			case flow.Hold:
				said = append(said, "hold")
			case *pipeline.Failure:
				said = append(said, string(m.Reason))
			}
		})
	}
	for _, r := range bill.Rounds {
		rounds = append(rounds, fmt.Sprint(r.Input))
	}
	state := "gap"
	switch {
	case bill.Complete:
		state = "complete"
	case bill.Reconciled:
		state = "reconciled"
	case bill.Awaiting:
		state = "awaiting"
	}
	return strings.Join(slices.Concat([]string{fmt.Sprint(rounds), state}, slices.Compact(said)), " ")
}

type table map[string]struct {
	messages msgs
	want     string
}

func (rows table) check(t *testing.T, p *flow.Policy) {
	t.Helper()
	for name, row := range rows {
		testenv.Equal(t, name, play(p, row.messages), row.want)
	}
}

func TestRoundsOfATurn(t *testing.T) {
	table{
		"two rounds":                        {msgs{output, call, totals(5, 5), output, totals(12, 7), completed}, "[5 7] complete"},
		"a turn that did not complete":      {msgs{totals(5, 5), stopped}, "[5] reconciled"},
		"output whose round is still open":  {msgs{totals(5, 5), output}, "[5] awaiting"},
		"a repeat":                          {msgs{totals(5, 5), totals(5, 5), completed}, "[5] complete"},
		"a repeat that closes output":       {msgs{totals(5, 5), output, totals(5, 5), totals(7, 2), completed}, "[5 2] gap"},
		"a repeat before the round's own":   {msgs{totals(5, 5), output, raw(5), raw(2), totals(5, 5), totals(7, 2), completed}, "[5 2] complete"},
		"a stale update is not billed anew": {msgs{totals(5, 5), totals(7, 2), totals(5, 5), totals(7, 2), completed}, "[5 2] gap"},
		"a missed update":                   {msgs{totals(7, 2), totals(10, 3), completed}, "[3] gap"},
		"raw counts stand in for an update": {msgs{output, raw(5), stopped}, "[5] gap"},
		"raw counts before their update":    {msgs{output, raw(5), totals(5, 5), completed}, "[5] complete"},
		"raw counts after their update":     {msgs{output, totals(5, 5), raw(5), completed}, "[5] complete"},
		"raw counts of nothing":             {msgs{output, raw(0), raw(5), totals(5, 5), completed}, "[5] complete"},
		"a response without counts":         {msgs{output, noCounts, totals(5, 5), completed}, "[5] gap"},
		"a call after such a response":      {msgs{output, noCounts, announced}, "[] awaiting"},
		"a retry before any output":         {msgs{retry, output, totals(5, 5), completed}, "[5] complete"},
		"a retry after output":              {msgs{output, retry, totals(5, 5), completed}, "[5] gap"},
		"a retry awaits nothing":            {msgs{output, retry}, "[] gap"},
		"a round cut off":                   {msgs{totals(5, 5), totals(12, 5), refused}, "[5 7] gap rate_limit"},
		"the same with no failure":          {msgs{totals(5, 5), totals(12, 5), completed}, "[5] gap"},
		"a growth with another last":        {msgs{totals(5, 5), totals(12, 4), refused}, "[5] gap rate_limit"},
		"a failure that is not a request's": {msgs{totals(5, 5), totals(12, 5), pipeline.Failf(fault.Timeout, "")}, "[5] gap timeout"},
		"two turns on one bill":             {msgs{totals(5, 5), flow.Again{}, totals(7, 2), completed}, "[5 2] complete"},
		"a first turn without its update":   {msgs{output, raw(5), flow.Again{}}, "[5] gap"},
		"eight rounds without a call":       {idle(0, 8), "[1 1 1 1 1 1 1 1] reconciled"},
		"nine":                              {idle(0, 9), "[1 1 1 1 1 1 1 1 1] reconciled too_many_rounds"},
		"nine, the first with a call":       {append(msgs{call}, idle(0, 9)...), "[1 1 1 1 1 1 1 1 1] reconciled"},
	}.check(t, &flow.Policy{Kind: flow.Turn})

	table{
		"hidden calls within MaxCalls": {idle(0, 10), "[1 1 1 1 1 1 1 1 1 1] reconciled"},
		"and far past it":              {idle(0, 11), "[1 1 1 1 1 1 1 1 1 1 1] reconciled too_many_rounds"},
	}.check(t, &flow.Policy{Kind: flow.Turn, MaxCalls: 2})
}

func TestRoundsOfAResumedThread(t *testing.T) {
	table{
		"replayed totals are the base":      {msgs{replay(100), output, totals(105, 5), completed}, "[5] complete"},
		"only the first replay counts":      {msgs{replay(100), replay(50), totals(105, 5), completed}, "[5] complete"},
		"no replay":                         {msgs{output, totals(105, 5), completed}, "[5] complete"},
		"old figures after a failure":       {msgs{totals(100, 9), refused}, "[] reconciled rate_limit"},
		"old figures after output":          {msgs{output, totals(100, 9), refused}, "[] gap rate_limit"},
		"a round that output follows":       {msgs{output, totals(105, 5), output, refused}, "[5] gap rate_limit"},
		"a round that another follows":      {msgs{output, totals(105, 5), totals(107, 2), refused}, "[5 2] reconciled rate_limit"},
		"a thread's only round":             {msgs{output, totals(5, 5), refused}, "[] gap rate_limit"},
		"a thread's only round, and a call": {msgs{output, call, totals(5, 5), refused}, "[5] reconciled rate_limit"},
		"a later round, and a call":         {msgs{output, call, totals(105, 5), refused}, "[] gap rate_limit"},
	}.check(t, &flow.Policy{Kind: flow.Turn, Thread: codex.Thread{ResumeID: "t"}})

	bill, _ := reconcile(usage.Config{Resumed: true}, replay(100), completed)
	testenv.Equal(t, "total and last of a turn that used nothing", fmt.Sprint(bill.Total.Input, bill.Last.Input), "100 9")
}

func TestRoundsOfARunOfOneCall(t *testing.T) {
	table{
		"a call and a closing round":      {msgs{accepted, totals(5, 5), totals(7, 2), completed}, "[5 2] complete"},
		"the first update before it":      {msgs{totals(5, 5), accepted, totals(7, 2), completed}, "[5 2] complete"},
		"no closing round":                {msgs{accepted, totals(5, 5), completed}, "[5] complete missing_usage"},
		"no round after the call":         {msgs{totals(5, 5), totals(7, 2), accepted, completed}, "[5 2] complete no_call missing_usage"},
		"a closing round without counts":  {msgs{totals(1, 1), accepted, totals(5, 4), output, totals(5, 4), completed}, "[1 4] gap missing_usage"},
		"a turn that failed lacks none":   {msgs{accepted, totals(5, 5), stopped}, "[5] reconciled"},
		"a repair":                        {msgs{call, totals(5, 5), accepted, totals(7, 2), totals(8, 1), completed}, "[5 2 1] complete"},
		"a repair, and no closing round":  {msgs{call, totals(5, 5), accepted, totals(7, 2), completed}, "[5 2] complete missing_usage"},
		"a first round without counts":    {msgs{announced, noCounts, call, accepted, totals(5, 5), totals(7, 2), completed}, "[5 2] gap"},
		"two calls in a round":            {msgs{call, accepted}, "[] gap several_calls"},
		"two calls, one after the end":    {msgs{announced, accepted, raw(5), call}, "[5] gap several_calls"},
		"a call in each try":              {msgs{call, retry, accepted}, "[] reconciled"},
		"a round after an invalid call":   {msgs{call, totals(1, 1), totals(2, 1)}, "[1 1] reconciled"},
		"two after it":                    {append(msgs{call}, idle(0, 3)...), "[1 1 1] reconciled no_call"},
		"eight rounds":                    {append(msgs{accepted}, idle(0, 8)...), "[1 1 1 1 1 1 1 1] reconciled"},
		"nine":                            {append(msgs{accepted}, idle(0, 9)...), "[1 1 1 1 1 1 1 1 1] reconciled too_many_rounds"},
		"nine, with a repair":             {append(msgs{call, totals(1, 1), accepted}, idle(1, 9)...), "[1 1 1 1 1 1 1 1 1] reconciled"},
		"a total that falls":              {msgs{accepted, totals(5, 5), totals(4, 4)}, "[5] gap invalid_usage"},
		"a last that is not the growth":   {msgs{accepted, totals(5, 4)}, "[] gap invalid_usage"},
		"an update without its last half": {msgs{accepted, update(tokens(5), "null")}, "[] gap invalid_usage"},
	}.check(t, &flow.Policy{Kind: flow.Tool})

	table{
		"one round, then stopped": {msgs{accepted, totals(5, 5), stopped}, "[5] reconciled"},
		"no usage":                {msgs{accepted, stopped}, "[] reconciled missing_usage"},
		"only raw counts":         {msgs{accepted, raw(5), stopped}, "[5] gap missing_usage"},
		"no answer":               {msgs{stopped}, "[] reconciled"},
	}.check(t, &flow.Policy{Kind: flow.OneRound})
}

func TestTheCap(t *testing.T) {
	five := decimal.NewFromInt(5)
	table{
		"reached":                      {msgs{announced, call, raw(5), totals(5, 5)}, "[5] reconciled hold"},
		"passed, by the raw counts":    {msgs{announced, call, raw(6)}, "[6] gap hold over_cap"},
		"passed, by the update":        {msgs{call, totals(6, 6)}, "[6] reconciled over_cap"},
		"passed before the call comes": {msgs{output, totals(6, 6), call}, "[6] reconciled over_cap"},
		"passed by the last round":     {msgs{output, raw(6), totals(6, 6), completed}, "[6] complete"},
		"passed before a retry":        {msgs{totals(6, 6), retry}, "[6] reconciled over_cap"},
	}.check(t, &flow.Policy{Kind: flow.Turn, MaxCents: five})
	table{"nothing to hold for": {msgs{output, call}, "[] awaiting"}}.
		check(t, &flow.Policy{Kind: flow.Turn, MaxCents: five, Thread: codex.Thread{ResumeID: "t"}})
	table{
		"passed by the answer":      {msgs{accepted, totals(6, 6)}, "[6] reconciled"},
		"by a call not yet judged":  {msgs{announced, raw(6)}, "[6] gap"},
		"passed by an invalid call": {msgs{call, totals(6, 6)}, "[6] reconciled over_cap"},
	}.check(t, &flow.Policy{Kind: flow.OneRound, MaxCents: five})
}

func TestTheCountsOfARoundMustAddUp(t *testing.T) {
	for counts, valid := range map[ledger.Counts]bool{
		{Input: 5, Cached: 3, CacheWrite: 2}: true,
		{Input: 5, Cached: 3, CacheWrite: 3}: false,
		{Input: 1, Output: 2, Reasoning: 2}:  true,
		{Input: 1, Output: 2, Reasoning: 3}:  false,
		{Input: 1, Cached: -1}:               false,
		{Input: 1 << 53}:                     true,
		{Input: 1<<53 + 1}:                   false,
	} {
		bill, failure := reconcile(usage.Config{Strict: true}, update(breakdown(counts), breakdown(counts)))
		if (failure == nil) != valid || slices.Equal(bill.Rounds, []ledger.Counts{counts}) != valid || !valid && !failure.Provisional {
			t.Errorf("%+v: rounds %v, failure %v", counts, bill.Rounds, failure)
		}
	}
}

func TestEachKindOfTokenHasItsRate(t *testing.T) {
	counts := breakdown(ledger.Counts{Input: 9, Cached: 2, CacheWrite: 3, Output: 6, Reasoning: 1})
	tariff := func(input int64) usage.Rates {
		testenv.Equal(t, "the input that chooses the rates", input, 9)
		return usage.Rates{Input: decimal.New(1, 6), CacheWrite: decimal.New(1, 7), Cached: decimal.New(1, 8), Output: decimal.New(1, 9)}
	}
	priced, _ := reconcile(usage.Config{Tariff: tariff}, update(counts, counts))
	testenv.Equal(t, "priced", fmt.Sprint(priced.Usage),
		"map[cached input tokens:{2 200 false} input tokens:{7 34 false} output tokens:{5 5000 false} reasoning tokens:{1 1000 false}]")
	unpriced, _ := reconcile(usage.Config{}, update(counts, counts))
	testenv.Equal(t, "unpriced", fmt.Sprint(unpriced.Usage[ledger.InputTokens]), "{7 0 true}")
}
