package ledger_test

import (
	"context"
	"fmt"
	"log"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger"
)

func Example() {
	ctx := context.Background()
	book := ledger.New()
	messages, err := book.Subscriber().Subscribe(ctx, ledger.Topic)
	if err != nil {
		log.Fatal(err)
	}

	// A Terra client records one event for each run.
	book.Record(ledger.Event{
		Operation: "run tool",
		Labels:    map[string]string{"tenant": "acme"},
		Usage: ledger.Usage{
			ledger.InputTokens: {Units: decimal.NewFromInt(1000), PriceCents: decimal.RequireFromString("0.2")},
		},
	})

	msg := <-messages
	event, err := ledger.Decode(msg)
	if err != nil {
		log.Fatal(err)
	}
	msg.Ack()
	fmt.Println(event.Operation, event.Usage[ledger.InputTokens].Units, "tokens")

	cents, _ := book.TotalsBy("tenant")["acme"].Cents()
	fmt.Println("acme owes", cents, "cents")

	if err := book.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// run tool 1000 tokens
	// acme owes 0.2 cents
}
