package main

import (
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/ledger"
)

// A cost is a sum of bills, as the screen and the records show it.
type cost struct {
	cents     decimal.Decimal
	estimated decimal.Decimal // for lost requests; not part of cents

	// The runs that the cents do not cover whole.
	partial, unknown, unpriced int64
}

// costOf takes the library's total of some bills, and counts those that make it inexact.
func costOf(bills []ledger.Event) cost {
	total := terra.ToolRunResult{Bills: bills}.Cost()
	c := cost{cents: total.Cents, estimated: total.EstimatedCents}
	for _, bill := range bills {
		_, priced := bill.Usage.Cents()
		switch {
		case priced && bill.Completeness == ledger.Complete:
			continue
		case len(bill.Usage) == 0:
			c.unknown++
		case !priced:
			c.unpriced++
		default:
			c.partial++
		}
	}
	return c
}

func (c cost) add(other cost) cost {
	c.cents = c.cents.Add(other.cents)
	c.estimated = c.estimated.Add(other.estimated)
	c.partial += other.partial
	c.unknown += other.unknown
	c.unpriced += other.unpriced
	return c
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
	gaps := c.gaps()
	switch {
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
	if c.partial > 0 {
		gaps = append(gaps, count(c.partial, "run")+" with partial usage")
	}
	if c.unknown > 0 {
		gaps = append(gaps, count(c.unknown, "run")+" with unknown usage")
	}
	if c.unpriced > 0 {
		gaps = append(gaps, count(c.unpriced, "run")+" without a price")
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
