package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-terra/terra/ledger"
)

type spendCommand struct {
	Month  string    `placeholder:"YYYY-MM" help:"The month. The default is this one."`
	From   string    `placeholder:"YYYY-MM-DD" help:"The first day of a range."`
	To     string    `placeholder:"YYYY-MM-DD" help:"Its last day."`
	Zone   string    `default:"UTC" help:"Where the days begin, such as Europe/Paris."`
	By     []string  `default:"day" placeholder:"day" help:"Group by day, model or the name of a label; write label:day for a label of that name. Repeatable."`
	Labels labels    `name:"label" placeholder:"NAME=VALUE" help:"Count only runs with this label. Repeatable."`
	Format string    `enum:"table,csv,json" default:"table" help:"One of ${enum}."`
	Books  booksFlag `embed:""`
}

func (*spendCommand) Help() string {
	return `Examples:

	terra spend
	terra spend --month 2026-11 --by tenant,model
	terra spend --from 2026-10-01 --to 2026-12-31 --label tenant=acme --format csv`
}

func (c *spendCommand) Run(ctx context.Context, con *console) (err error) {
	q, err := c.query(time.Now())
	if err != nil {
		return err
	}
	books, err := c.Books.open(ctx, false)
	if err != nil {
		return err
	}
	defer books.close(con, &err)
	if health, err := books.Check(ctx); err == nil && health.Open > 0 {
		defer con.note("not counted yet: %s in flight, or cut off in the last minute", count(health.Open, "run"))
	}
	for _, path := range books.unstoredFiles() {
		defer con.note("not counted yet: the bills in %s, since the books cannot be written", path)
	}
	s, err := books.Statement(ctx, q)
	switch {
	case err != nil:
		return err
	case c.Format == "csv":
		return s.WriteCSV(con.stdout)
	case c.Format == "json":
		out := json.NewEncoder(con.stdout)
		out.SetIndent("", "  ")
		return out.Encode(statementJSON(s))
	}
	showStatement(con.out, s)
	return nil
}

func (c *spendCommand) query(now time.Time) (q ledger.Query, err error) {
	zone, err := time.LoadLocation(c.Zone)
	if err != nil {
		return q, fmt.Errorf("--zone %.40q is not a name such as Europe/Paris", c.Zone)
	}
	q = ledger.Query{Labels: c.Labels, Zone: c.Zone}
	for _, by := range c.By {
		by = strings.TrimSpace(by)
		switch strings.ToLower(by) {
		case "day":
			q.ByDay = true
		case "model":
			q.ByModel = true
		case "", "label", "label:":
			return q, errors.New("--by takes day, model or the name of a label, such as tenant")
		default:
			if name := strings.TrimPrefix(by, "label:"); !slices.Contains(q.GroupBy, name) {
				q.GroupBy = append(q.GroupBy, name)
			}
		}
	}
	q.From, q.To, err = c.period(now.In(zone))
	return q, err
}

// period returns the bounds that the flags give, in the zone of now. Either may be zero.
func (c *spendCommand) period(now time.Time) (from, to time.Time, err error) {
	parse := func(flag, layout, text string) (time.Time, error) {
		date, err := time.Parse(layout, text)
		if err != nil {
			return date, fmt.Errorf("%s %.40q is not a date such as %s", flag, text, now.Format(layout))
		}
		return date, nil
	}
	zone := now.Location()
	if c.From == "" && c.To == "" {
		first, err := parse("--month", "2006-01", cmp.Or(c.Month, now.Format("2006-01")))
		return midnight(first, zone), midnight(first.AddDate(0, 1, 0), zone), err
	}
	if c.Month != "" {
		return from, to, errors.New("--month cannot go with --from or --to")
	}
	if c.From != "" {
		first, err := parse("--from", time.DateOnly, c.From)
		if err != nil {
			return from, to, err
		}
		from = midnight(first, zone)
	}
	if c.To != "" {
		last, err := parse("--to", time.DateOnly, c.To)
		if err != nil {
			return from, to, err
		}
		to = midnight(last.AddDate(0, 0, 1), zone)
		if !from.Before(to) {
			return from, to, errors.New("--to is before --from")
		}
	}
	return from, to, nil
}

// midnight returns the first moment of a date, also where the clocks skip 00:00.
func midnight(date time.Time, zone *time.Location) time.Time {
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	if t.Day() != date.Day() {
		_, t = t.ZoneBounds()
	}
	return t
}
