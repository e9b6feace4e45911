//go:build linux

// Command terra-load does the benchmark's task with Terra: each answer is validated,
// and each run is billed.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/integration/providers/load"
	"github.com/codex-terra/terra/ledger"
)

var budget = flag.Bool("budget", false, "put the runs under a budget")

func main() {
	flag.Parse()
	book := ledger.New(ledgerOptions()...)
	if *budget {
		book.SetBudget("tenant", "acme", decimal.NewFromInt(1_000_000))
	}
	client, err := terra.New(terra.Config{
		Provider: terra.OpenAI{BaseURL: *load.URL, APIKey: *load.Key}, Ledger: book, Timeout: 2 * time.Minute,
	})
	if err != nil {
		log.Fatal(err)
	}
	labels := map[string]string{"tenant": "acme"}
	load.Measure(func(ctx context.Context) (load.Ticket, error) {
		got, err := terra.Extract[load.Ticket](ctx, client, terra.Extraction{Input: load.Input, Labels: labels})
		return got.Value, err
	})
}
