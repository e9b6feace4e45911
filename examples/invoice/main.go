// Invoice reads a PDF or a photo into a Go type with dates and decimal amounts,
// and has the model correct itself if the lines do not add up.
//
//	go run ./examples/invoice                       # a made-up PDF and scripted answers
//	go run ./examples/invoice -photo                # the same invoice as a sideways photo
//	go run ./examples/invoice -codex codex scan.pdf # your file; the sample without one
package main

//go:generate go run samples/generate.go

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

var (
	//go:embed samples/invoice.pdf
	samplePDF []byte
	//go:embed samples/photo.jpg
	samplePhoto []byte
)

const sampleAnswer = `{"number":"2026-0417","seller":"Example Print Shop","issued":"2026-03-02","due":"2026-04-01","currency":"EUR",
"lines":[{"description":"Posters, 40 copies","amount":"186.00"},{"description":"Delivery","amount":"12.50"}],"tax":"39.70","total":"238.20"}`

// script has the model swap two digits, and get them right at its second attempt.
var script = fakeserver.Script{Rounds: []fakeserver.Round{
	fakeserver.Call("record", strings.Replace(sampleAnswer, "186.00", "168.00", 1)),
	fakeserver.Call("record", sampleAnswer),
	fakeserver.Say("Done."),
}}

func main() {
	codex := flag.String("codex", "", "`path` of the real Codex; without it, the answers are scripted")
	photo := flag.Bool("photo", false, "read the sample photo, not the sample PDF")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *codex, *photo, flag.Args(), os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "invoice:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, codex string, photo bool, files []string, out io.Writer) error {
	var file io.Reader = bytes.NewReader(samplePDF)
	switch {
	case len(files) == 1 && codex != "" && !photo:
		own, err := os.Open(files[0])
		if err != nil {
			return err
		}
		defer func() { _ = own.Close() }()
		file = own
	case len(files) > 0:
		return errors.New("for an invoice of your own, give -codex PATH and then one file")
	case photo:
		file = bytes.NewReader(samplePhoto)
	}

	config := terra.Config{Ledger: ledger.New(), Executable: codex, Timeout: 2 * time.Minute}
	if codex == "" {
		server := fakeserver.New(script)
		defer server.Close()
		config.Executable = server.Executable
		config.Env = server.Env
		_, _ = fmt.Fprint(out, "The invoice is made up and the answers are scripted: the first has a wrong sum, and is sent back.\n\n")
	}
	got, err := readInvoice(ctx, config, file, func(warning string) { _, _ = fmt.Fprintln(out, "warning:", warning) })
	if err == nil {
		_, err = io.WriteString(out, describe(got.Value, got.Bill))
	}
	return errors.Join(err, config.Ledger.Shutdown(context.WithoutCancel(ctx)))
}

func describe(invoice Invoice, bill ledger.Event) string {
	text := fmt.Sprintf("Invoice %q from %q, issued %s", invoice.Number, invoice.Seller, invoice.Issued)
	if invoice.Due != nil {
		text += fmt.Sprint(", due ", invoice.Due)
	}
	for _, line := range append(invoice.Lines, Line{"Tax", invoice.Tax}, Line{"Total", invoice.Total}) {
		text += fmt.Sprintf("\n  %10s %s  %s", line.Amount.StringFixed(max(2, -line.Amount.Exponent())), invoice.Currency, line.Description)
	}
	text += fmt.Sprintf("\n\nThe model took %d rounds", len(bill.Rounds))
	if cents, known := bill.Usage.Cents(); known {
		text += fmt.Sprintf(", for %s cents", cents)
	}
	return text + ".\n"
}
