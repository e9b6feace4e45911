// Terra turns files into a table of schema-valid data, and shows what that cost.
//
// Usage:
//
//	terra extract --schema FILE [INPUT...]
//	terra read FILE
//	terra review RESULTS --out review.html
//	terra export RESULTS --out FILE.csv|FILE.xlsx
//	terra eval --truth CORRECTED RESULTS...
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
	"slices"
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
	Read    readCommand    `cmd:"" help:"Show exactly what the model would get from a file."`
	Review  reviewCommand  `cmd:"" help:"Write a page on which to check and correct results beside their documents."`
	Export  exportCommand  `cmd:"" help:"Write results as CSV or XLSX."`
	Eval    evalCommand    `cmd:"" help:"Score results against corrected records."`
	Spend   spendCommand   `cmd:"" help:"Show what the runs of a month or a range cost."`
	Budget  budgetCommand  `cmd:"" help:"Set, list and remove budgets."`
	Check   checkCommand   `cmd:"" help:"Test the provider, its login and the books."`

	Version kong.VersionFlag `help:"Show the version."`
}

const description = `Terra turns text and documents into a table of schema-valid data, through OpenAI's Codex, an API key or Ollama, and keeps the books.

Examples:

	terra check
	terra extract --schema invoice.schema.json invoices/ --out invoices.csv
	terra spend --by day

Exit status: 0 all done, 1 some failed, 2 could not run or had to stop, 130 interrupted.`

// A console is the three standard streams.
type console struct {
	in     io.Reader
	stdout io.Writer
	stderr io.Writer
	out    *screen.Screen
	err    *screen.Screen
}

// memoryGoal makes the collector work harder as the heap nears it. Without it,
// garbage would double what a batch of large files holds.
const memoryGoal = 768 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryGoal)
	}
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
	con := &console{in: stdin, stdout: stdout, stderr: stderr, out: screen.New(stdout), err: screen.New(stderr)}
	answered := false // by --help or --version
	parser := kong.Must(&commandLine{},
		kong.Name("terra"), kong.Description(description),
		kong.Vars{"version": "terra " + version(), "model": terra.DefaultModel, "books": defaultBooks},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.Writers(stdout, stderr), kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(con),
	)
	command, err := parser.Parse(withAliases(args))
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

// withAliases turns "help" and "version" into the flags that they stand for.
func withAliases(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return slices.Concat(args[1:], []string{"--help"})
	case args[0] == "version":
		return []string{"--version"}
	}
	return args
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
