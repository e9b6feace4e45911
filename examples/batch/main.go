// Batch turns a JSON Lines file of tickets into records, several at a time,
// on shared Codex processes and in one model round each.
//
//	go run ./examples/batch                            # made-up tickets and scripted answers
//	go run ./examples/batch -codex codex tickets.jsonl # your tickets
//
// A line has "tenant", "text" and perhaps "id", in 1 MiB at most. A tenant's
// letter case counts. Records go to standard output as they finish.
// Progress, failed lines and the cost of each tenant go to standard error. If any
// line fails, the exit status is 1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

// Record is what the model makes of a ticket.
type Record struct {
	Summary  string `json:"summary" jsonschema:"maxLength=120"`
	Category string `json:"category" jsonschema:"enum=billing,enum=delivery,enum=account,enum=other"`
	Urgency  int    `json:"urgency" jsonschema:"minimum=1,maximum=5"`
}

// An output is one line of the result.
type output struct {
	Line   int            `json:"line"`
	ID     jsontext.Value `json:"id,omitzero"`
	Tenant string         `json:"tenant"`
	Record Record         `json:"record"`
}

type batch struct {
	codex    string
	parallel int

	records  io.Writer
	log      io.Writer
	terminal bool // log is one, so the progress line can be redrawn
}

func main() {
	b := batch{records: os.Stdout, log: os.Stderr}
	flag.StringVar(&b.codex, "codex", "", "`path` of the real Codex; without it, the answers are scripted")
	flag.IntVar(&b.parallel, "parallel", 4, "tickets in flight")
	flag.Parse()
	info, err := os.Stderr.Stat()
	b.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends the program, even in a blocked read
	if err := b.runFiles(ctx, flag.Args()); err != nil {
		b.logf("batch: %v\n", err)
		os.Exit(1)
	}
}

func (b batch) logf(format string, args ...any) { _, _ = fmt.Fprintf(b.log, format, args...) }

func (b batch) runFiles(ctx context.Context, files []string) error {
	if len(files) == 0 && b.codex == "" {
		return b.run(ctx, strings.NewReader(sampleTickets))
	}
	if len(files) != 1 {
		return errors.New("name one file of tickets, after the flags")
	}
	file, err := os.Open(files[0])
	if err != nil {
		return err
	}
	return errors.Join(b.run(ctx, file), file.Close())
}

func (b batch) run(ctx context.Context, in io.Reader) (err error) {
	config := terra.Config{Ledger: ledger.New(), Executable: b.codex, Timeout: 2 * time.Minute, OneRound: true}
	if b.codex == "" {
		server := fakeserver.New(script)
		defer server.Close()
		config.Executable = server.Executable
		config.Env = server.Env
		b.logf("The answers are scripted, for made-up tickets. With -codex PATH, a model reads yours.\n")
	}
	config.Pool = terra.NewPool(terra.PoolConfig{})
	defer func() { err = errors.Join(err, config.Pool.Close(ctx)) }()
	client, err := terra.Open(ctx, config)
	if err != nil {
		return err
	}
	extract := func(ctx context.Context, t ticket) (Record, error) {
		if t.err != nil {
			return Record{}, t.err
		}
		result, err := terra.Extract[Record](ctx, client, terra.Extraction{
			Input: t.Text, Attempts: 2, Labels: map[string]string{"tenant": t.Tenant},
		})
		return result.Value, err
	}
	defer b.printCosts(config.Ledger) // what was spent is shown however the loop ends

	records := jsontext.NewEncoder(b.records)
	var done, failed int
	for r := range terra.Each(ctx, readTickets(in), b.parallel, extract) {
		if r.Err != nil {
			failed++
			b.logf("line %d: %v\n", r.Job.line, r.Err)
		} else {
			done++
			line := output{Line: r.Job.line, ID: r.Job.ID, Tenant: r.Job.Tenant, Record: r.Result}
			if err := json.MarshalEncode(records, line); err != nil {
				return err
			}
		}
		if b.terminal {
			b.logf("%d done, %d failed\r", done, failed)
		}
	}
	b.logf("%d done, %d failed\n", done, failed)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted; later lines were not read")
	case failed > 0:
		return errors.New("not every line became a record")
	case done == 0:
		return errors.New("the file has no tickets")
	}
	return nil
}

func (b batch) printCosts(bills *ledger.Ledger) {
	table := tabwriter.NewWriter(b.log, 0, 0, 2, ' ', 0)
	row := func(name string, usage ledger.Usage) {
		price := "unknown"
		if cents, known := usage.Cents(); known {
			price = cents.String()
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\n", name, price)
	}
	totals := bills.TotalsBy("tenant")
	if len(totals) == 0 {
		return
	}
	_, _ = fmt.Fprint(table, "\nTENANT\tCENTS\n")
	for _, tenant := range slices.Sorted(maps.Keys(totals)) {
		row(tenant, totals[tenant])
	}
	row("TOTAL", bills.Totals())
	_ = table.Flush()
}
