package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestDryRun(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	d.write("in/a.txt", "first")
	const line = extract + "in -o out.csv"
	d.terra(line+" --dry-run --provider codex", exitDone).prints("read   in/a.txt: 1 page, 5 characters, 0 pictures; 0.", "Would send 1 input")
	testenv.Equal(t, "files", len(testenv.Must(os.ReadDir(d.dir))), 2)
	testenv.Equal(t, "books", len(testenv.Must(os.ReadDir(d.data))), 0)

	d.terra(line, exitDone)
	before := d.read("out.csv")
	d.write("in/b.txt", "second")
	d.write("in/c.txt", "second")
	d.write("in/d.txt", "\xff")
	d.write("in/e.txt", "third")
	c := d.terra(line+" --dry-run --max-cents 0.1", exitSomeFailed, "failed in/d.txt")
	c.prints("skip   in/a.txt: done earlier", "skip   in/c.txt: identical to in/b.txt", "The cap of 0.1 cents may stop",
		"Would send 2 inputs, and skip 1 done earlier and 1 identical to another. 1 would fail.")
	d.terra(line+" --dry-run --redo all --model gpt-x", exitSomeFailed).prints("Would send 3 inputs", "The cost is unknown")
	d.terra(line+" --dry-run --max-cents 0.01", exitSomeFailed).prints("is too low for the whole batch")
	d.terra(line+" --dry-run --max-cents 5 --model gpt-x", exitCouldNotRun, "--prices")
	d.terra(line+" --dry-run -o nope/out.csv", exitCouldNotRun, "its folder does not exist")
	testenv.Equal(t, "output", d.read("out.csv"), before)
	testenv.Equal(t, "requests", len(d.provider.Requests()), 1)

	d.terra(line, exitSomeFailed, "Cost: 0.478 cents")
	ends := regexp.MustCompile(`Expected cost: (\S+) to (\S+) cents`).FindStringSubmatch(c.stdout.String())
	spent := decimal.RequireFromString("0.478")
	inRange := decimal.RequireFromString(ends[1]).LessThan(spent) && spent.LessThan(decimal.RequireFromString(ends[2]))
	testenv.Equal(t, "the cost is within "+ends[0], inRange, true)
}
