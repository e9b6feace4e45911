package main

import (
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger"
)

// A cost is a sum of bills. It counts those that the cents do not cover whole.
type cost struct {
	cents                      decimal.Decimal
	partial, unknown, unpriced int64
}

func costOf(bills ...ledger.Event) (c cost) {
	for _, bill := range bills {
		cents, priced := bill.Usage.Cents()
		c.cents = c.cents.Add(cents)
		switch {
		case len(bill.Usage) == 0:
			c.unknown++
		case !priced:
			c.unpriced++
		case bill.Completeness != ledger.Complete:
			c.partial++
		}
	}
	return c
}

func (c cost) add(d cost) cost {
	return cost{c.cents.Add(d.cents), c.partial + d.partial, c.unknown + d.unknown, c.unpriced + d.unpriced}
}

// fields returns the cost as a record has it. Unknown is never zero.
func (c cost) fields() (cents *string, usage string) {
	switch {
	case c.partial+c.unknown+c.unpriced == 0:
		return new(c.cents.String()), ""
	case c.cents.IsPositive():
		return new(c.cents.String()), "partial"
	case c.unpriced > 0:
		return nil, "unpriced"
	}
	return nil, "unknown"
}

// cell returns the cents as a table has them.
func (c cost) cell() string {
	if cents, _ := c.fields(); cents != nil {
		return *cents
	}
	return "?"
}

func (c cost) String() string {
	switch gaps := c.gaps(); {
	case gaps == "":
		return money(c.cents)
	case c.cents.IsZero():
		return "unknown (" + gaps + ")"
	default:
		return "at least " + money(c.cents) + " (" + gaps + ")"
	}
}

// gaps says which runs the cents do not cover.
func (c cost) gaps() string {
	var gaps []string
	for i, n := range []int64{c.partial, c.unknown, c.unpriced} {
		if n > 0 {
			gaps = append(gaps, count(n, "run")+[]string{" with partial usage", " with unknown usage", " without a price"}[i])
		}
	}
	return strings.Join(gaps, ", ")
}

// money is exact, with the dollars beside it once they are easier to read.
func money(cents decimal.Decimal) string {
	switch {
	case cents.Equal(decimal.NewFromInt(1)):
		return "1 cent"
	case cents.LessThan(decimal.NewFromInt(100)):
		return cents.String() + " cents"
	}
	return fmt.Sprintf("%s cents ($%s)", cents, cents.Shift(-2).StringFixed(2))
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
