// Terra turns files into a table of schema-valid data, and shows what that cost.
//
// Usage:
//
//	terra extract --schema FILE [INPUT...]
//	terra spend
//	terra budget set|list|remove
//	terra check
//
// Each command has examples under --help. The exit status is 0 if all was done,
// 1 if some inputs or checks failed, 2 if the command could not run or had to
// stop, and 130 if it was interrupted.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
)

// The exit statuses.
const (
	exitDone        = 0
	exitSomeFailed  = 1
	exitCouldNotRun = 2
	exitInterrupted = 130
)

// errSomeFailed ends a command that has already said what failed.
var errSomeFailed = errors.New("some failed")

type commandLine struct {
	Extract extractCommand `cmd:"" help:"Turn files, folders or rows into data that fits a JSON Schema."`
	Spend   spendCommand   `cmd:"" help:"Show what the runs of a month or a range cost."`
	Budget  budgetCommand  `cmd:"" help:"Set, list and remove budgets."`
	Check   checkCommand   `cmd:"" help:"Test Codex, its login, its limits, the lock-down and the books."`

	Version kong.VersionFlag `help:"Show the version."`
}

const description = `Terra turns text, images and PDFs into a table of schema-valid data through OpenAI's Codex, and keeps the books.

Examples:

	terra check
	terra extract --schema invoice.schema.json invoices/ --out invoices.csv
	terra spend --by day

Exit status: 0 all done, 1 some failed, 2 could not run or had to stop, 130 interrupted.`

// A console is the three standard streams.
type console struct {
	in     io.Reader
	stdout io.Writer
	out    *screen.Screen
	err    *screen.Screen
}

func main() {
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stops...)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	// A closed pipe must be a failed write, so that the books are closed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	con := &console{stdin, stdout, screen.New(stdout), screen.New(stderr)}
	answered := false // by --help or --version
	parser := kong.Must(&commandLine{},
		kong.Name("terra"), kong.Description(description),
		kong.Vars{"version": "terra " + version(), "model": terra.DefaultModel, "books": defaultBooks},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.Writers(stdout, stderr), kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(con),
	)
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):], "--help")
	} else if args[0] == "version" {
		args = []string{"--version"}
	}
	command, err := parser.Parse(args)
	switch {
	case answered:
		return exitDone
	case err != nil:
		err = &problem{err.Error(), `"` + helpFor(err) + `" has the flags, and examples.`}
	default:
		err = command.Run()
	}
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errSomeFailed):
		return exitSomeFailed
	}
	con.report(err)
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitCouldNotRun
}

func helpFor(err error) string {
	if e, ok := errors.AsType[*kong.ParseError](err); ok && e.Context != nil && e.Context.Selected() != nil {
		return e.Context.Selected().FullPath() + " --help"
	}
	return "terra --help"
}

func (c *console) report(err error) {
	p := explain(err)
	c.err.Printf("%s %s", c.err.Paint(screen.Red, "terra:"), screen.Clean(p.what))
	if p.cure != "" {
		c.err.Printf("       %s", screen.Clean(p.cure))
	}
}

// version is the module's, which go install and go build record.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
