package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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
	t.label = strings.TrimSpace(label)
	t.value = strings.TrimSpace(value)
	if t.label == "" || paired && t.value == "" {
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
	Period string `enum:",monthly,daily,forever" default:"" placeholder:"PERIOD" help:"When it begins anew: monthly, daily or forever. A new budget is monthly."`
	Zone   string `help:"Where days and months begin, such as Europe/Paris. A new budget uses UTC."`
	Hold   cents  `placeholder:"CENTS" help:"What a run counts for while it is in flight. With 0, as in a new budget, Terra learns it."`
}

func (*budgetSet) Help() string {
	return `A budget that exists keeps all that you do not name.

Examples:

	terra budget set tenant=acme 5000
	terra budget set tenant 100 --period daily --zone America/New_York`
}

func (c *budgetSet) Run(ctx context.Context, con *console, parent *budgetCommand) (err error) {
	books, err := parent.Books.open(ctx, true)
	if err != nil {
		return err
	}
	defer books.close(con, &err)
	all, err := books.Budgets(ctx)
	if err != nil {
		return err
	}
	b, err := c.choose(all)
	if err != nil {
		return err
	}
	b.Cents = c.Cents.Decimal
	b.Zone = cmp.Or(c.Zone, b.Zone)
	if c.Hold.set {
		b.Hold = c.Hold.Decimal
	}
	if err := books.PutBudget(ctx, b); err != nil {
		return err
	}
	counts := fmt.Sprintf("It counts the runs with --label %s=%s.", b.Label, cmp.Or(b.Value, "VALUE"))
	if b.Value == "" {
		counts += " Runs without that label share one budget of this size."
	}
	con.out.Printf("%s", screen.Clean(fmt.Sprintf("Set the %s budget of %s to %s. %s", periodName(b.Period), c.Target, money(b.Cents), counts)))
	return nil
}

// choose returns the budget to change, or a new one. Without --period that is the
// target's only budget, or else its monthly one.
func (c *budgetSet) choose(all []ledger.Budget) (ledger.Budget, error) {
	existing := c.Target.among(all, c.Period)
	if len(existing) > 1 {
		existing = c.Target.among(existing, "monthly")
		if len(existing) == 0 {
			return ledger.Budget{}, &problem{fmt.Sprintf("%s has a daily budget and one for ever", c.Target), "Say which to change with --period."}
		}
	}
	if len(existing) == 1 {
		return existing[0], nil
	}
	b := ledger.Budget{Label: c.Target.label, Value: c.Target.value, Zone: "UTC"}
	if c.Period != periodName(ledger.Forever) {
		b.Period = ledger.Period(cmp.Or(c.Period, "monthly"))
	}
	return b, nil
}

// among returns t's budgets for a period or, if that is empty, for any.
func (t target) among(budgets []ledger.Budget, period string) (own []ledger.Budget) {
	for _, b := range budgets {
		if t == (target{b.Label, b.Value}) && (period == "" || period == periodName(b.Period)) {
			own = append(own, b)
		}
	}
	return own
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
	if err != nil {
		return err
	}
	all = c.Target.among(all, c.Period)
	if len(all) == 0 {
		return &problem{fmt.Sprintf("%s has no such budget", c.Target), `"terra budget list" shows them all.`}
	}
	for _, b := range all {
		if _, err := books.DeleteBudget(ctx, b.Label, b.Value, b.Period); err != nil {
			return err
		}
		con.out.Printf("Removed the %s budget of %s.", periodName(b.Period), screen.Clean(c.Target.String()))
	}
	return nil
}
