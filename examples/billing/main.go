// Billing gives each tenant a monthly budget, sorts some tickets for them, and prints
// the month's statement as CSV.
//
//	go run ./examples/billing                 # scripted answers, and books that are thrown away
//	go run ./examples/billing -books books.db # run it twice: the books remember what was spent
//	go run ./examples/billing -codex codex    # a model reads the tickets
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/sqlite"
)

// Triage is what the model makes of a ticket.
type Triage struct {
	Team string `json:"team" jsonschema:"enum=billing,enum=shipping,enum=other"`
}

var tickets = []struct{ tenant, text string }{
	{"acme", "I was charged twice."},
	{"acme", "Please send last month's invoice again."},
	{"globex", "My card has expired."},
	{"acme", "Where is my refund?"},
}

// allowance is each tenant's cents for a month. Two scripted runs use it up.
var allowance = decimal.RequireFromString("0.5")

func main() {
	codex := flag.String("codex", "", "`path` of the real Codex; without it, the answers are scripted")
	books := flag.String("books", "", "the `file` that keeps the books; without it, a temporary one")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *codex, *books, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "billing:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, codex, books string, out io.Writer) error {
	if books == "" {
		dir, err := os.MkdirTemp("", "billing")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		books = filepath.Join(dir, "books.db")
	}
	if codex != "" {
		return serve(ctx, codex, nil, books, out)
	}
	server := fakeserver.New(fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call("record", `{"team":"billing"}`), fakeserver.Say("Done.")}})
	defer server.Close()
	_, _ = fmt.Fprint(out, "The answers and their token counts are scripted. With -codex PATH, a model reads the tickets.\n\n")
	return serve(ctx, server.Executable, server.Env, books, out)
}

// serve is all that a billing service needs of Terra.
func serve(ctx context.Context, codex string, env []string, books string, out io.Writer) (err error) {
	store, err := sqlite.Open(ctx, books)
	if err != nil {
		return err
	}
	book := ledger.New(ledger.WithStore(store))
	defer func() {
		// Even after an interrupt, the last bill gets its time to be stored.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		err = errors.Join(err, book.Shutdown(ctx), store.Close())
	}()

	// With no Value, every tenant gets a budget like this one.
	if err := book.PutBudget(ctx, ledger.Budget{Label: "tenant", Cents: allowance, Period: ledger.Monthly}); err != nil {
		return err
	}
	client, err := terra.New(terra.Config{Ledger: book, Executable: codex, Env: env, Timeout: 2 * time.Minute})
	if err != nil {
		return err
	}
	for _, ticket := range tickets {
		labels := map[string]string{"tenant": ticket.tenant}
		triage, err := terra.Extract[Triage](ctx, client, terra.Extraction{Input: ticket.text, Labels: labels})
		outcome := "for the " + triage.Value.Team + " team"
		if refusal, ok := errors.AsType[*ledger.BudgetError](err); ok {
			outcome = refusal.Error()
		} else if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "%-7s %-40s %s\n", ticket.tenant, ticket.text, outcome)
	}

	year, month, _ := time.Now().UTC().Date()
	from := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	statement, err := book.Statement(ctx, ledger.Query{From: from, To: from.AddDate(0, 1, 0), GroupBy: []string{"tenant"}})
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "\nStatement for %s %d\n", month, year)
	return statement.WriteCSV(out)
}
