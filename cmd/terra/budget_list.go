package main

import (
	"context"
	"time"

	"github.com/codex-terra/terra/cmd/terra/internal/screen"
	"github.com/codex-terra/terra/ledger"
)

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
	var estimated []ledger.Balance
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
			if balance.Estimated.IsPositive() {
				estimated = append(estimated, balance)
			}
		}
	}
	con.out.Table(t)
	for _, b := range estimated {
		con.out.Printf("The %s budget of %s counts an estimated %s for lost requests.",
			periodName(b.Budget.Period), screen.Clean(balanceName(b)), money(b.Estimated))
	}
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
		lines = s.Lines
	}
	for _, line := range lines {
		balances, err := bs.Balances(ctx, line.Labels)
		if err != nil {
			return nil, err
		}
		for _, balance := range balances {
			isOfB := balance.Budget.Label == b.Label && balance.Budget.Value == b.Value && balance.Budget.Period == b.Period
			isUsed := !balance.Spent.Add(balance.Held).IsZero()
			if isOfB && (b.Value != "" || isUsed) {
				all = append(all, balance)
			}
		}
	}
	return all, nil
}

func balanceName(b ledger.Balance) string { return b.Budget.Label + "=" + orNone(b.Value) }

func balanceRow(indent string, b ledger.Balance) screen.Row {
	used := b.Spent.Add(b.Held)
	resets := "never"
	if zone, err := time.LoadLocation(b.Budget.Zone); err == nil && !b.ResetsAt.IsZero() {
		resets = b.ResetsAt.In(zone).Format("2006-01-02 MST")
	}
	row := screen.Row{
		Cells: []string{indent + balanceName(b), periodName(b.Budget.Period), b.Budget.Cents.String(), used.String(), b.Left.String(), resets},
		Share: share(used, b.Budget.Cents), Style: screen.Green,
	}
	if b.Left.IsZero() {
		row.Share = 1
		row.Style = screen.Red
	}
	return row
}
