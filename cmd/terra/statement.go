package main

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/cmd/terra/internal/screen"
	"github.com/codex-terra/terra/ledger"
)

func lineCost(l ledger.Line) cost {
	return cost{cents: l.Cents, partial: l.Partial, unknown: l.Unknown, unpriced: l.Unpriced}
}

func showStatement(on *screen.Screen, s ledger.Statement) {
	q := s.Query
	var period []string
	if !q.From.IsZero() {
		period = append(period, "from "+q.From.Format(time.DateOnly))
	}
	if !q.To.IsZero() {
		period = append(period, "to "+q.To.Add(-time.Second).Format(time.DateOnly))
	}
	on.Printf("%s %s (%s): %s", count(s.Total.Runs, "run"), strings.Join(period, " "), q.Zone, lineCost(s.Total))
	estimates := !s.Total.EstimatedCents.IsZero()
	if estimates {
		on.Printf("Lost requests cost an estimated %s more, which budgets count too.", money(s.Total.EstimatedCents))
	}
	if len(s.Lines) == 0 {
		return
	}

	// group returns the cells that name a line.
	group := func(label func(name string) string, model, day string) (cells []string) {
		for _, name := range q.GroupBy {
			cells = append(cells, label(name))
		}
		if q.ByModel {
			cells = append(cells, model)
		}
		if q.ByDay {
			cells = append(cells, day)
		}
		return cells
	}
	var t screen.Table
	for _, title := range group(func(name string) string { return name }, "model", "day") {
		t.Columns = append(t.Columns, screen.Column{Title: title})
	}
	total := make([]string, len(t.Columns))
	total[0] = "total"
	t.Columns = append(t.Columns, screen.Column{Title: "runs", Number: true}, screen.Column{Title: "tokens", Number: true}, screen.Column{Title: "cents", Number: true})
	inexact := lineCost(s.Total).gaps() != ""
	if inexact {
		t.Columns = slices.Insert(t.Columns, len(total)+1, screen.Column{Title: "inexact", Number: true})
	}
	if estimates {
		t.Columns = append(t.Columns, screen.Column{Title: "estimated", Number: true})
	}
	dearest := slices.MaxFunc(s.Lines, func(a, b ledger.Line) int { return a.Cents.Cmp(b.Cents) }).Cents
	row := func(cells []string, l ledger.Line) []string {
		cells = append(cells, strconv.FormatInt(l.Runs, 10))
		if inexact {
			cells = append(cells, strconv.FormatInt(min(l.Runs, l.Partial+l.Unknown+l.Unpriced), 10))
		}
		cells = append(cells, tokens(l.Usage), lineCost(l).cell())
		if estimates {
			cells = append(cells, l.EstimatedCents.String())
		}
		return cells
	}
	for _, l := range s.Lines {
		cells := group(func(name string) string { return orNone(l.Labels[name]) }, l.Model, l.Day)
		t.Rows = append(t.Rows, screen.Row{Cells: row(cells, l), Share: share(l.Cents, dearest), Style: screen.Cyan})
	}
	t.Rows = append(t.Rows, screen.Row{Cells: row(total, s.Total), Total: true})
	on.Printf("")
	on.Table(t)
}

func orNone(value string) string {
	if value == "" {
		return "(none)"
	}
	return value
}

func tokens(u ledger.Usage) string {
	if len(u) == 0 {
		return "?"
	}
	var sum decimal.Decimal
	for _, v := range u {
		sum = sum.Add(v.Units)
	}
	return sum.String()
}

// share is the length of a bar, for which a float is exact enough.
func share(part, whole decimal.Decimal) float64 {
	if !whole.IsPositive() {
		return 0
	}
	return part.InexactFloat64() / whole.InexactFloat64()
}

type lineJSON struct {
	Labels    map[string]string `json:"labels,omitempty"`
	Model     string            `json:"model,omitempty"`
	Day       string            `json:"day,omitempty"`
	Runs      int64             `json:"runs"`
	Partial   int64             `json:"partial_runs"`
	Unknown   int64             `json:"unknown_runs"`
	Unpriced  int64             `json:"unpriced_runs"`
	Cents     *string           `json:"cents"`
	Estimated string            `json:"estimated_cents"`
	Usage     ledger.Usage      `json:"usage"`
}

// periodJSON is a statement. Its entries began at or after From, and before To.
type periodJSON struct {
	From  time.Time  `json:"from,omitzero"`
	To    time.Time  `json:"to,omitzero"`
	Lines []lineJSON `json:"lines"`
	Total lineJSON   `json:"total"`
}

func statementJSON(s ledger.Statement) periodJSON {
	line := func(l ledger.Line) lineJSON {
		cents, _ := lineCost(l).fields()
		return lineJSON{l.Labels, l.Model, l.Day, l.Runs, l.Partial, l.Unknown, l.Unpriced, cents, l.EstimatedCents.String(), l.Usage}
	}
	p := periodJSON{s.Query.From, s.Query.To, []lineJSON{}, line(s.Total)}
	for _, l := range s.Lines {
		p.Lines = append(p.Lines, line(l))
	}
	return p
}
