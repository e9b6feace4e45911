package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-terra/terra/cmd/terra/internal/screen"
	"github.com/codex-terra/terra/ledger"
)

type budgetCommand struct {
	Set    budgetSet    `cmd:"" help:"Limit what the runs with a label may cost."`
	List   budgetList   `cmd:"" default:"1" help:"Show each budget, and what is left of it."`
	Remove budgetRemove `cmd:"" help:"Remove a budget."`
	Books  booksFlag    `embed:""`
}

func (*budgetCommand) Help() string {
	return `A budget holds for every program that uses the same books.

Examples:

	terra budget set tenant=acme 5000
	terra budget list
	terra budget remove tenant=acme`
}

// A target is the label and value of a budget, or only the label.
type target struct{ label, value string }

func (t *target) UnmarshalText(text []byte) error {
	label, value, paired := strings.Cut(string(text), "=")
	if t.label, t.value = strings.TrimSpace(label), strings.TrimSpace(value); t.label == "" || paired && t.value == "" {
		return fmt.Errorf("%.40q is not NAME=VALUE, or a NAME alone for each of its values", text)
	}
	return nil
}

func (t target) String() string {
	if t.value == "" {
		return "each " + t.label
	}
	return t.label + "=" + t.value
}

func periodName(p ledger.Period) string { return cmp.Or(string(p), "forever") }

type budgetSet struct {
	Target target `arg:"" name:"label" help:"NAME=VALUE, or NAME for each value that has no budget of its own."`
	Cents  cents  `arg:"" help:"The limit, in cents."`
	Period string `enum:"monthly,daily,forever" default:"monthly" help:"When it begins anew: one of ${enum}."`
	Zone   string `default:"UTC" help:"Where days and months begin, such as Europe/Paris."`
	Hold   cents  `placeholder:"CENTS" help:"What a run counts for while it is in flight. The default is an estimate."`
}

func (*budgetSet) Help() string {
	return `Examples:

	terra budget set tenant=acme 5000
	terra budget set tenant 100 --period daily --zone America/New_York`
}

func (c *budgetSet) Run(ctx context.Context, con *console, parent *budgetCommand) (err error) {
	books, err := parent.Books.open(ctx, true)
	if err != nil {
		return err
	}
	defer books.close(con, &err)
	b := ledger.Budget{Label: c.Target.label, Value: c.Target.value, Cents: c.Cents.Decimal, Hold: c.Hold.Decimal, Zone: c.Zone}
	if c.Period != periodName(ledger.Forever) {
		b.Period = ledger.Period(c.Period)
	}
	// A program may have asked for alerts, for which the command has no flag.
	all, err := books.Budgets(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(all, func(old ledger.Budget) bool { return c.Target.names(old, c.Period) }); i >= 0 {
		b.AlertAt = all[i].AlertAt
	}
	if err := books.PutBudget(ctx, b); err != nil {
		return err
	}
	con.out.Printf("%s", screen.Clean(fmt.Sprintf("Set the %s budget of %s to %s. It counts the runs with --label %s=%s.",
		c.Period, c.Target, money(b.Cents), b.Label, cmp.Or(b.Value, "VALUE"))))
	return nil
}

// names reports whether b is t's, for a period or, if that is empty, for any.
func (t target) names(b ledger.Budget, period string) bool {
	return t == target{b.Label, b.Value} && (period == "" || period == periodName(b.Period))
}

type budgetRemove struct {
	Target target `arg:"" name:"label" help:"NAME=VALUE or NAME, as it was set."`
	Period string `enum:",monthly,daily,forever" default:"" placeholder:"PERIOD" help:"Remove only the monthly, daily or forever one."`
}

func (*budgetRemove) Help() string {
	return "Example:\n\n\tterra budget remove tenant=acme --period daily"
}

func (c *budgetRemove) Run(ctx context.Context, con *console, parent *budgetCommand) (err error) {
	books, err := parent.Books.open(ctx, false)
	if err != nil {
		return err
	}
	defer books.close(con, &err)
	all, err := books.Budgets(ctx)
	if all = slices.DeleteFunc(all, func(b ledger.Budget) bool { return !c.Target.names(b, c.Period) }); err == nil && len(all) == 0 {
		return &problem{fmt.Sprintf("%s has no such budget", c.Target), `"terra budget list" shows them all.`}
	}
	for _, b := range all {
		if _, err := books.DeleteBudget(ctx, b.Label, b.Value, b.Period); err != nil {
			return err
		}
		con.out.Printf("Removed the %s budget of %s.", periodName(b.Period), screen.Clean(c.Target.String()))
	}
	return err
}

type budgetList struct{}

func (*budgetList) Run(ctx context.Context, con *console, parent *budgetCommand) (err error) {
	books, err := parent.Books.open(ctx, false)
	if err != nil {
		return err
	}
	defer books.close(con, &err)
	all, err := books.Budgets(ctx)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		con.out.Printf(`There are no budgets. "terra budget set tenant=acme 5000" sets one.`)
		return nil
	}
	t := screen.Table{Columns: []screen.Column{
		{Title: "budget"}, {Title: "period"}, {Title: "cents", Number: true}, {Title: "used", Number: true}, {Title: "left", Number: true}, {Title: "resets"},
	}}
	for _, b := range all {
		indent := ""
		if b.Value == "" {
			indent = "  "
			t.Rows = append(t.Rows, screen.Row{Cells: []string{target{label: b.Label}.String(), periodName(b.Period), b.Cents.String(), "", "", ""}})
		}
		balances, err := books.balancesOf(ctx, b)
		if err != nil {
			return err
		}
		for _, balance := range balances {
			t.Rows = append(t.Rows, balanceRow(indent, balance))
		}
	}
	con.out.Table(t)
	return nil
}

// balancesOf returns the balance of a budget or, for a default, that of each
// value which has used some of it.
func (bs *books) balancesOf(ctx context.Context, b ledger.Budget) (all []ledger.Balance, err error) {
	lines := []ledger.Line{{Labels: map[string]string{b.Label: b.Value}}}
	if b.Value == "" {
		q := ledger.Query{GroupBy: []string{b.Label}}
		if b.Period != ledger.Forever {
			q.From = time.Now().AddDate(0, 0, -32)
		}
		s, err := bs.Statement(ctx, q)
		if err != nil {
			return nil, err
		}
		lines = slices.DeleteFunc(s.Lines, func(l ledger.Line) bool { return l.Labels[b.Label] == "" })
	}
	for _, line := range lines {
		balances, err := bs.Balances(ctx, line.Labels)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(balances, func(o ledger.Balance) bool {
			return o.Budget.Value != b.Value || o.Budget.Period != b.Period || b.Value == "" && o.Spent.Add(o.Held).IsZero()
		})...)
	}
	return all, nil
}

func balanceRow(indent string, b ledger.Balance) screen.Row {
	used, resets := b.Spent.Add(b.Held), "never"
	if zone, err := time.LoadLocation(b.Budget.Zone); err == nil && !b.ResetsAt.IsZero() {
		resets = b.ResetsAt.In(zone).Format("2006-01-02 MST")
	}
	row := screen.Row{
		Cells: []string{indent + target{b.Budget.Label, b.Value}.String(), periodName(b.Budget.Period), b.Budget.Cents.String(), used.String(), b.Left.String(), resets},
		Share: share(used, b.Budget.Cents), Style: screen.Green,
	}
	if b.Left.IsZero() {
		row.Share, row.Style = 1, screen.Red
	}
	return row
}
