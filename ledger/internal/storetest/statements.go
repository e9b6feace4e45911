package storetest

import (
	"fmt"
	"strings"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// withHistory returns a process whose books have seven entries, named in the order
// of their times.
func (b *Books) withHistory() *Process {
	p := b.Start()
	add := func(id, at, model, tenant string, usage ledger.Usage, c ledger.Completeness) {
		labels := map[string]string{"team": "x"}
		if tenant != "" {
			labels["tenant"] = tenant
		}
		e := ledger.Event{ID: id, Time: At(at), Source: model, Labels: labels, Usage: usage, Completeness: c, Provider: "codex"}
		if usage == nil {
			e.EstimatedCents = D("2.5")
		}
		p.Record(e)
	}
	add("g", "2026-03-01T00:00:00Z", "m", "acme", Costing("1000"), "")
	add("a", "2026-01-31T23:59:59.999999Z", "m", "acme", Costing("100"), "")
	add("b", "2026-02-01T00:00:00Z", "m", "acme", Costing("0.1"), "")
	add("c", "2026-02-01T23:30:00Z", "n", "acme", Costing("0.2"), ledger.Partial)
	add("d", "2026-02-02T10:00:00Z", "m", "=1+1", nil, "")
	add("e", "2026-02-02T11:00:00Z", "o", "acme", ledger.Usage{ledger.OutputTokens: {Units: D("7"), Unpriced: true}}, "")
	add("f", "2026-02-28T23:59:59Z", "m", "", Costing("4"), "")
	return p
}

var february = ledger.Query{From: At("2026-02-01T00:00:00Z"), To: At("2026-03-01T00:00:00Z")}

func (p *Process) ids(q ledger.Query) (ids string) {
	for _, e := range p.All(q) {
		ids += e.ID
	}
	return ids
}

// money describes the total of a statement, which must be that of its entries.
func (p *Process) money(q ledger.Query) string {
	p.tb.Helper()
	total := testenv.Must(p.Statement(p.tb.Context(), q)).Total
	estimated := D("0")
	entries := p.All(q)
	for _, e := range entries {
		estimated = estimated.Add(e.EstimatedCents)
	}
	if int64(len(entries)) == total.Runs && !estimated.Equal(total.EstimatedCents) {
		p.tb.Errorf("the entries have estimates of %v, and the statement %v", estimated, total.EstimatedCents)
	}
	return fmt.Sprint(total.Cents, " and ", total.EstimatedCents, " estimated")
}

func describe(l ledger.Line) string {
	return fmt.Sprint(l.Labels, l.Model, l.Day, " ", l.Runs, l.Partial, l.Unknown, l.Unpriced, l.Cents)
}

var statementClaims = []claim{
	{"a statement filters and groups, and each line leads to its entries", func(b *Books) {
		p := b.withHistory()
		from := february.From
		to := february.To
		for _, c := range []struct {
			query ledger.Query
			want  string // each line: its group, runs, partial, unknown, unpriced, cents, and entries
		}{
			{ledger.Query{}, "map[] 7 1 1 1 1104.3 abcdefg"},
			{february, "map[] 5 1 1 1 4.3 bcdef"},
			{ledger.Query{From: from, To: from}, ""},
			{ledger.Query{To: from}, "map[] 1 0 0 0 100 a"},
			{ledger.Query{From: to}, "map[] 1 0 0 0 1000 g"},
			{ledger.Query{Labels: map[string]string{"tenant": "acme", "team": "x"}, Models: []string{"n", "o"}}, "map[] 2 1 0 1 0.2 ce"},
			{ledger.Query{Labels: map[string]string{"tenant": "acme", "team": "y"}}, ""},
			{
				ledger.Query{From: from, To: to, GroupBy: []string{"tenant"}},
				"map[tenant:] 1 0 0 0 4 f|map[tenant:=1+1] 1 0 1 0 0 d|map[tenant:acme] 3 1 0 1 0.3 bce",
			},
			{ledger.Query{Labels: Acme, ByModel: true}, "map[]m 3 0 0 0 1100.1 abg|map[]n 1 1 0 0 0.2 c|map[]o 1 0 0 1 0 e"},
			{
				ledger.Query{From: from, To: to, ByDay: true, Zone: "Europe/Paris"},
				"map[]2026-02-01 1 0 0 0 0.1 b|map[]2026-02-02 3 1 1 1 0.2 cde|map[]2026-03-01 1 0 0 0 4 f",
			},
			{
				ledger.Query{Labels: Acme, Models: []string{"m"}, GroupBy: []string{"team"}, ByModel: true, ByDay: true},
				"map[team:x]m2026-01-31 1 0 0 0 100 a|map[team:x]m2026-02-01 1 0 0 0 0.1 b|map[team:x]m2026-03-01 1 0 0 0 1000 g",
			},
		} {
			s := testenv.Must(p.Statement(b.Context(), c.query))
			var lines []string
			for _, line := range s.Lines {
				lines = append(lines, describe(line)+" "+p.ids(s.Behind(line)))
			}
			testenv.Equal(b, fmt.Sprintf("%+v", c.query), strings.Join(lines, "|"), c.want)
			testenv.Equal(b, "the total's runs", int(s.Total.Runs), len(p.All(c.query)))
		}
	}},
	{"sums are exact at any size, in statements and budgets", func(b *Books) {
		p := b.Start()
		want := ledger.Usage{}
		p.Put(ample)
		prices := []string{"0.1", "0.000000001", "0.000000000000000000000001", "1e40", "-0.3"}
		for range 9 {
			prices = append(prices, "2000000000.7") // each is small, but not their sum
		}
		for _, cents := range prices {
			e := Bill("", cents)
			e.Usage["pages"] = ledger.UsageValue{Units: D("-2000000000"), Unpriced: cents == "0.1"}
			p.Record(e)
			want = want.Add(e.Usage)
		}
		cents, _ := want.Cents()
		total := testenv.Must(p.Statement(b.Context(), ledger.Query{})).Total
		testenv.Equal(b, "usage", fmt.Sprint(total.Usage), fmt.Sprint(want))
		testenv.Equal(b, "the budget", p.Balance(Acme), fmt.Sprintf("spent %v held 0 left 0", cents))
	}},
	{"statements and entries are written as CSV", func(b *Books) {
		p := b.withHistory()
		q := february
		out := new(strings.Builder)
		q.GroupBy = []string{"tenant"}
		q.ByModel = true
		Is(b, testenv.Must(p.Statement(b.Context(), q)).WriteCSV(out), nil)
		q.Models = []string{"m"}
		Is(b, ledger.WriteCSV(out, p.Entries(b.Context(), q), "tenant"), nil)
		testenv.Equal(b, "CSV", out.String(), `tenant,model,runs,partial_runs,unknown_runs,unpriced_runs,input_tokens,cached_input_tokens,output_tokens,reasoning_tokens,cents,estimated_cents
,m,1,0,0,0,500,,,,4,0
'=1+1,m,1,0,1,0,,,,,,2.5
acme,m,1,0,0,0,500,,,,0.1,0
acme,n,1,1,0,0,500,,,,0.2,0
acme,o,1,0,0,1,,,7,,,0
tenant,id,time,model,operation,outcome,completeness,login,price_table,input_tokens,cached_input_tokens,output_tokens,reasoning_tokens,cents,estimated_cents,provider
acme,b,2026-02-01T00:00:00Z,m,,,complete,,,500,,,,0.1,0,codex
'=1+1,d,2026-02-02T10:00:00Z,m,,,unknown,,,,,,,,2.5,codex
,f,2026-02-28T23:59:59Z,m,,,complete,,,500,,,,4,0,codex
`)
	}},
	{"the loop over Entries may use the ledger, and may be left", func(b *Books) {
		p := b.withHistory()
		seen := ""
		for e, err := range p.Entries(b.Context(), ledger.Query{}) {
			Is(b, err, nil)
			p.Pay(Bill("", "1"))
			if seen += e.ID; e.ID == "c" {
				break
			}
		}
		testenv.Equal(b, "seen", seen, "abc")
	}},
}
