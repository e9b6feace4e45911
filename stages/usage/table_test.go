package usage_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/usage"
)

// In these tables a round is so many input tokens, and a token costs a cent.

type msgs = []pipeline.Msg

var (
	sent      = pipeline.Sent{}
	output    = pipeline.Output{}
	asks      = pipeline.Output{NeedsReply: true}
	completed = pipeline.End{Completed: true}
	stopped   = pipeline.End{}
	accepted  = &pipeline.Call{ID: "a", Accepted: true}
	call      = &pipeline.Call{ID: "c"}
	announced = pipeline.Announced{Call: call}
	noCounts  = pipeline.Counts{}
	again     = pipeline.StartTurn{Repair: "Again."}

	refused      = pipeline.RequestFailed{Refused: true}
	refusedRetry = pipeline.RequestFailed{Refused: true, Retried: true}
	broken       = pipeline.RequestFailed{}
	brokenRetry  = pipeline.RequestFailed{Retried: true}
)

func tokens(n int64) *pipeline.Tokens { return summed(ledger.Counts{Input: n}) }

func totals(total, last int64) pipeline.Totals {
	return pipeline.Totals{Total: tokens(total), Last: tokens(last)}
}

func raw(n int64) pipeline.Counts { return pipeline.Counts{Tokens: tokens(n)} }

func replay(total int64) pipeline.Totals {
	return pipeline.Totals{Total: tokens(total), Last: tokens(9), Replayed: true}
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

// A setting is a kind of run, and what the final stage does in it.
type setting struct {
	pipeline.Policy
	limited  bool
	withheld bool // no command but the first is sent
}

// play returns the final bill's rounds and lost requests, and then each failure, hold
// and checkpoint.
func (s setting) play(messages msgs) string {
	var bill pipeline.Bill
	var said, rounds []string
	stage := usage.New(&s.Policy, func(string) usage.Tariff { return centEach }, s.limited)
	for _, m := range slices.Concat(msgs{pipeline.StartTurn{}}, messages) {
		stage(m, func(m pipeline.Msg) {
			switch m := m.(type) {
			case pipeline.Bill:
				bill = m
			case pipeline.Pending:
				said = append(said, "hold")
			case pipeline.Checkpoint:
				cents, _ := m.Bill.SoFar.Usage.Cents()
				said = append(said, "check:"+cents.Add(m.Bill.SoFar.EstimatedCents).String()+map[bool]string{true: ":answered"}[m.Answered])
			case *pipeline.Failure:
				said = append(said, string(m.Reason))
			}
		})
	}
	for _, r := range bill.Rounds {
		rounds = append(rounds, fmt.Sprint(r.Input))
	}
	cost := bill.Final(math.MaxInt)
	if s.withheld {
		cost = bill.Final(1)
	}
	state := string(cost.Completeness)
	if cost.LostRequests > 0 {
		state += fmt.Sprint(":", cost.LostRequests)
	}
	if bill.Awaiting {
		state += " awaiting"
	}
	return strings.Join(slices.Concat([]string{fmt.Sprint(rounds), state}, slices.Compact(said)), " ")
}

type table map[string]struct {
	messages msgs
	want     string
}

func (rows table) check(t *testing.T, s setting) {
	t.Helper()
	for name, row := range rows {
		testenv.Equal(t, name, s.play(row.messages), row.want)
	}
}

func of(kind pipeline.Kind) setting { return setting{Policy: pipeline.Policy{Kind: kind}} }

func TestEachRequestIsRefusedReportedOrLost(t *testing.T) {
	table{
		"refused":                                {msgs{refusedRetry, refusedRetry, refused, stopped}, "[] complete"},
		"refused, and then reported":             {msgs{refusedRetry, output, totals(5, 5), completed}, "[5] complete"},
		"reported, and then refused":             {msgs{totals(5, 5), totals(5, 5), refused, stopped}, "[5] complete"},
		"refused after odd totals":               {msgs{totals(5, 5), totals(0, 0), refused, stopped}, "[5] complete"},
		"broken before any output":               {msgs{brokenRetry, output, totals(5, 5), completed}, "[5] partial:1"},
		"broken after output":                    {msgs{output, brokenRetry, totals(5, 5), completed}, "[5] partial:1"},
		"broken, with totals repeated":           {msgs{totals(5, 5), output, totals(5, 5), broken}, "[5] partial:1"},
		"broken at every try":                    {msgs{brokenRetry, output, brokenRetry, broken}, "[] unknown:3"},
		"called refused, though it spoke":        {msgs{output, refused}, "[] unknown:1"},
		"broken after one without counts":        {msgs{output, noCounts, broken}, "[] unknown:2"},
		"cut off, and reported":                  {msgs{totals(5, 5), totals(12, 5), broken}, "[5 7] complete"},
		"stopped while it may be on its way":     {msgs{totals(5, 5), stopped}, "[5] partial:1"},
		"stopped before a retry":                 {msgs{refusedRetry, stopped}, "[] partial"},
		"stopped in a retry that was accepted":   {msgs{refusedRetry, pipeline.Accepted{}, stopped}, "[] unknown:1"},
		"stopped in a request that was accepted": {msgs{pipeline.Accepted{}, stopped}, "[] unknown:1"},
		"stopped in a retry's output":            {msgs{refusedRetry, output}, "[] unknown:1 awaiting"},
		"stopped after a break":                  {msgs{refusedRetry, brokenRetry, stopped}, "[] unknown:2"},
		"stopped a round after a refusal":        {msgs{refusedRetry, totals(5, 5), stopped}, "[5] partial:1"},
		"stopped in its output":                  {msgs{totals(5, 5), output}, "[5] partial:1 awaiting"},
		"stopped, with totals repeated":          {msgs{totals(5, 5), output, totals(5, 5), stopped}, "[5] partial:1"},
		"a turn that reports nothing":            {msgs{completed}, "[] unknown:1"},
		"a warm-up":                              {msgs{pipeline.WarmUp{}, totals(5, 5), completed}, "[5] partial:1"},
	}.check(t, of(pipeline.TurnRun))

	table{
		"a call without a reply":          {msgs{asks, call, totals(5, 5), stopped}, "[5] complete"},
		"with the counts of its response": {msgs{asks, call, raw(5)}, "[5] complete"},
		"with no counts":                  {msgs{asks, call, stopped}, "[] unknown:1 awaiting"},
		"a repair that is not sent":       {msgs{totals(5, 5), again}, "[5] complete"},
		"a call that needs no reply":      {msgs{output, call, totals(5, 5), stopped}, "[5] partial:1"},
	}.check(t, setting{Policy: pipeline.Policy{Kind: pipeline.TurnRun}, withheld: true})
}

func TestATransportThatShowsItsRequests(t *testing.T) {
	table{
		"two rounds":             {msgs{sent, output, raw(5), asks, call, sent, raw(7), completed}, "[5 7] complete"},
		"stopped between them":   {msgs{sent, output, raw(5), asks, call, stopped}, "[5] complete"},
		"stopped in one":         {msgs{sent, raw(5), sent, stopped}, "[5] partial:1"},
		"stopped before a retry": {msgs{sent, refusedRetry, stopped}, "[] complete"},
		"no counts":              {msgs{sent, output, noCounts, completed}, "[] unknown:1"},
	}.check(t, setting{Policy: pipeline.Policy{Kind: pipeline.TurnRun}, limited: true})
}

func TestRoundsOfATurn(t *testing.T) {
	table{
		"two rounds":                       {msgs{output, call, totals(5, 5), output, totals(12, 7), completed}, "[5 7] complete"},
		"a repeat":                         {msgs{totals(5, 5), totals(5, 5), completed}, "[5] complete"},
		"a repeat that closes output":      {msgs{totals(5, 5), output, totals(5, 5), totals(7, 2), completed}, "[5 2] partial:1"},
		"a repeat before the round's own":  {msgs{totals(5, 5), output, raw(5), raw(2), totals(5, 5), totals(7, 2), completed}, "[5 2] complete"},
		"stale totals are not billed anew": {msgs{totals(5, 5), totals(7, 2), totals(5, 5), totals(7, 2), completed}, "[5 2] partial:1"},
		"missed totals":                    {msgs{totals(7, 2), totals(10, 3), completed}, "[3] partial:1"},
		"raw counts stand in for totals":   {msgs{output, raw(5), completed}, "[5] complete"},
		"raw counts before their totals":   {msgs{output, raw(5), totals(5, 5), completed}, "[5] complete"},
		"raw counts after their totals":    {msgs{output, totals(5, 5), raw(5), completed}, "[5] complete"},
		"raw counts of nothing":            {msgs{output, raw(0), raw(5), totals(5, 5), completed}, "[5] complete"},
		"a response without counts":        {msgs{output, noCounts, totals(5, 5), completed}, "[5] partial:1"},
		"a call after such a response":     {msgs{output, noCounts, announced}, "[] unknown:2 awaiting"},
		"a cut round with no failure":      {msgs{totals(5, 5), totals(12, 5), completed}, "[5] partial:1"},
		"a growth with another last":       {msgs{totals(5, 5), totals(12, 4), broken}, "[5] partial:1"},
		"two turns on one bill":            {msgs{totals(5, 5), again, totals(7, 2), completed}, "[5 2] complete"},
		"a first turn without its counts":  {msgs{output, again, totals(5, 5), completed}, "[5] partial:1"},
		"eight rounds without a call":      {append(idle(0, 8), completed), "[1 1 1 1 1 1 1 1] complete"},
		"nine":                             {append(idle(0, 9), completed), "[1 1 1 1 1 1 1 1 1] complete too_many_rounds"},
		"nine, the first with a call":      {slices.Concat(msgs{call}, idle(0, 9), msgs{completed}), "[1 1 1 1 1 1 1 1 1] complete"},
	}.check(t, of(pipeline.TurnRun))

	table{
		"hidden calls within MaxCalls": {idle(0, 10), "[1 1 1 1 1 1 1 1 1 1] partial:1"},
		"and far past it":              {idle(0, 11), "[1 1 1 1 1 1 1 1 1 1 1] partial:1 too_many_rounds"},
	}.check(t, setting{Policy: pipeline.Policy{Kind: pipeline.TurnRun, MaxCalls: 2}})
}

func TestRoundsOfAResumedThread(t *testing.T) {
	resumed := pipeline.Policy{Kind: pipeline.TurnRun, ThreadID: "t"}
	table{
		"replayed totals are the base":      {msgs{replay(100), output, totals(105, 5), completed}, "[5] complete"},
		"only the first replay counts":      {msgs{replay(100), replay(50), totals(105, 5), completed}, "[5] complete"},
		"no replay":                         {msgs{output, totals(105, 5), completed}, "[5] complete"},
		"old figures after a failure":       {msgs{totals(100, 9), refused}, "[] complete"},
		"old figures after output":          {msgs{output, totals(100, 9), broken}, "[] unknown:1"},
		"a round that output follows":       {msgs{output, totals(105, 5), output, broken}, "[5] partial:1"},
		"a round that another follows":      {msgs{output, totals(105, 5), totals(107, 2), refused}, "[5 2] complete"},
		"a thread's only round":             {msgs{output, totals(5, 5), refused}, "[] unknown:1"},
		"a thread's only round, and a call": {msgs{output, call, totals(5, 5), refused}, "[5] complete"},
		"a later round, and a call":         {msgs{output, call, totals(105, 5), refused}, "[] unknown:1"},
	}.check(t, setting{Policy: resumed})

	bill, _ := reconcile(resumed, nil, replay(100), completed)
	testenv.Equal(t, "total and last of a turn that used nothing", fmt.Sprint(bill.Total.Input, bill.Last.Input), "100 9")
}

func TestRoundsOfARunOfOneCall(t *testing.T) {
	table{
		"a call and a closing round":     {msgs{accepted, totals(5, 5), totals(7, 2), completed}, "[5 2] complete"},
		"the first totals before it":     {msgs{totals(5, 5), accepted, totals(7, 2), completed}, "[5 2] complete"},
		"no closing round":               {msgs{accepted, totals(5, 5), completed}, "[5] partial:1 missing_usage"},
		"no round after the call":        {msgs{totals(5, 5), totals(7, 2), accepted, completed}, "[5 2] partial:1 no_call missing_usage"},
		"a closing round without counts": {msgs{totals(1, 1), accepted, totals(5, 4), output, totals(5, 4), completed}, "[1 4] partial:1 missing_usage"},
		"a turn that failed lacks none":  {msgs{accepted, totals(5, 5), refused, stopped}, "[5] complete"},
		"a repair":                       {msgs{call, totals(5, 5), accepted, totals(7, 2), totals(8, 1), completed}, "[5 2 1] complete"},
		"a repair, and no closing round": {msgs{call, totals(5, 5), accepted, totals(7, 2), completed}, "[5 2] partial:1 missing_usage"},
		"a first round without counts":   {msgs{announced, noCounts, call, accepted, totals(5, 5), totals(7, 2), completed}, "[5 2] partial:1"},
		"two calls in a round":           {msgs{call, accepted}, "[] unknown:1 several_calls"},
		"two calls, one after the end":   {msgs{announced, accepted, raw(5), call}, "[5] partial:1 several_calls"},
		"a call in each try":             {msgs{call, brokenRetry, accepted}, "[] unknown:2"},
		"a round after an invalid call":  {msgs{call, totals(1, 1), totals(2, 1)}, "[1 1] partial:1"},
		"two after it":                   {append(msgs{call}, idle(0, 3)...), "[1 1 1] partial:1 no_call"},
		"eight rounds":                   {append(msgs{accepted}, idle(0, 8)...), "[1 1 1 1 1 1 1 1] partial:1"},
		"nine":                           {append(msgs{accepted}, idle(0, 9)...), "[1 1 1 1 1 1 1 1 1] partial:1 too_many_rounds"},
		"nine, with a repair":            {append(msgs{call, totals(1, 1), accepted}, idle(1, 9)...), "[1 1 1 1 1 1 1 1 1] partial:1"},
		"a total that falls":             {msgs{accepted, totals(5, 5), totals(4, 4)}, "[5] partial:1 invalid_usage"},
		"a last that is not the growth":  {msgs{accepted, totals(5, 4)}, "[] unknown:1 invalid_usage"},
		"totals without their last half": {msgs{accepted, pipeline.Totals{Total: tokens(5)}}, "[] unknown:1 invalid_usage"},
	}.check(t, of(pipeline.ToolRun))

	table{
		"one round, then stopped": {msgs{asks, accepted, totals(5, 5), stopped}, "[5] complete"},
		"only raw counts":         {msgs{asks, accepted, raw(5), stopped}, "[5] complete"},
		"no usage":                {msgs{asks, accepted, stopped}, "[] unknown:1 missing_usage"},
		"no answer":               {msgs{stopped}, "[] unknown:1"},
	}.check(t, setting{Policy: pipeline.Policy{Kind: pipeline.Kind{OneCall: true, OneRound: true}}, withheld: true})
}

func TestWhereCapsAndBudgetsAreChecked(t *testing.T) {
	limited := func(kind pipeline.Kind) setting { return setting{Policy: pipeline.Policy{Kind: kind}, limited: true} }
	table{
		"by the raw counts, once":   {msgs{announced, call, raw(6), totals(6, 6), completed}, "[6] complete hold check:6"},
		"by the totals":             {msgs{call, totals(6, 6), completed}, "[6] complete check:6"},
		"at a call that comes late": {msgs{output, totals(6, 6), call, completed}, "[6] complete check:6"},
		"not after the last round":  {msgs{output, raw(6), totals(6, 6), completed}, "[6] complete"},
		"before each retry":         {msgs{brokenRetry, brokenRetry, broken}, "[] unknown:3 check:1000 check:2000"},
	}.check(t, limited(pipeline.TurnRun))
	table{
		"a call is judged first": {msgs{announced, raw(6), &pipeline.Call{ID: "c", Accepted: true}}, "[6] partial:1 check:6:answered"},
	}.check(t, limited(pipeline.ToolRun))
	table{
		"not after the answer":  {msgs{accepted, totals(6, 6), completed}, "[6] complete"},
		"after an invalid call": {msgs{call, totals(6, 6), completed}, "[6] complete check:6"},
	}.check(t, limited(pipeline.Kind{OneCall: true, OneRound: true}))
}
