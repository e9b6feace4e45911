// Extract turns a support ticket into a validated record, and prints it with the
// bill that arrives on the ledger's topic.
//
//	go run ./examples/extract                         # a made-up ticket and a scripted answer
//	go run ./examples/extract -codex codex ticket.txt # your text; standard input without a file
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

const (
	sampleTicket = "I was charged twice for order 9007199254740993. Please refund one payment by Friday."
	sampleAnswer = `{"summary":"Charged twice; wants one payment refunded.","category":"billing","urgency":4,"order":9007199254740993}`
)

func main() {
	codex := flag.String("codex", "", "`path` of the real Codex; without it, the answer is scripted")
	flag.Parse()
	if err := run(context.Background(), *codex, flag.Args(), os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "extract:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, codex string, files []string, in io.Reader, out io.Writer) (err error) {
	config := terra.Config{Ledger: ledger.New(), Executable: codex, Timeout: 2 * time.Minute, OneRound: true}
	text := sampleTicket
	switch {
	case codex != "":
		if text, err = readTicket(files, in); err != nil {
			return err
		}
	case len(files) > 0:
		return errors.New("your own text needs -codex PATH, before the file's name")
	default:
		server := fakeserver.New(fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call("record", sampleAnswer), fakeserver.Say("Done.")}})
		defer server.Close()
		config.Executable = server.Executable
		config.Env = server.Env
		_, _ = fmt.Fprintf(out, "The ticket is made up and the answer is scripted. With -codex PATH, a model reads your own text.\n\n%s\n\n", text)
	}

	// Subscribe first: the topic does not replay.
	messages, err := config.Ledger.Subscriber().Subscribe(ctx, ledger.Topic)
	if err != nil {
		return err
	}
	interruptible, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	ticket, err := extractTicket(interruptible, config, text)
	if err == nil {
		records := json.NewEncoder(out)
		records.SetIndent("", "  ")
		records.SetEscapeHTML(false)
		err = records.Encode(ticket)
	}

	// A run that failed may have a bill too. Shutdown delivers it, and closes messages.
	closed := make(chan error, 1)
	go func() { closed <- config.Ledger.Shutdown(ctx) }()
	for message := range messages {
		bill, decodeErr := ledger.Decode(message)
		if decodeErr == nil {
			_, decodeErr = io.WriteString(out, describe(bill))
		}
		err = errors.Join(err, decodeErr)
		message.Ack()
	}
	return errors.Join(err, <-closed)
}

func readTicket(files []string, in io.Reader) (string, error) {
	if len(files) > 1 {
		return "", errors.New("give one file, or the text on standard input")
	}
	if len(files) == 1 {
		file, err := os.Open(files[0])
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	const tooLong = 4<<20 + 1 // more than any input that Terra takes, so it refuses a cut one
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), tooLong))
	if err == nil && strings.TrimSpace(string(text)) == "" {
		err = errors.New("the ticket is empty")
	}
	return string(text), err
}

func describe(bill ledger.Event) string {
	text := fmt.Sprintf("\nBill from the topic %s (%s, %s, %s usage)\n", ledger.Topic, bill.Source, bill.Outcome, bill.Completeness)
	for _, key := range slices.Sorted(maps.Keys(bill.Usage)) {
		text += fmt.Sprintf("  %-20s %8s  %s cents\n", key, bill.Usage[key].Units, bill.Usage[key].PriceCents)
	}
	if cents, known := bill.Usage.Cents(); known {
		text += fmt.Sprintf("  %-30s %s cents\n", "total", cents)
	}
	return text
}
