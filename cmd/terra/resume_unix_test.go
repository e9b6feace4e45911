//go:build unix

package main

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestResume(t *testing.T) {
	t.Parallel()
	const line = extractRows + "-j 2 -o out.jsonl"
	texts := numbered(12)
	texts[1] += "#invalid"
	texts[5] += "#hang"
	texts[6] += "#hang"

	// finish runs the batch again, on a model that now answers every row.
	finish := func(t *testing.T, d *desk) {
		script := answers()
		script.ByInput = nil
		d.use(script)
		d.env = []string{"TERRA_PROVIDER=openai"}
		d.terra(line, exitDone, "8 done, 0 failed, 4 done earlier", "Cost: 1.912 cents.")
		var want []string
		for i, text := range numbered(12) {
			want = append(want, fmt.Sprintf("rows.csv:%d %s", i+2, runCents))
			testenv.Equal(t, "asked again for "+text, d.asked(text) == 1, i == 1 || i >= 5)
		}
		testenv.Equal(t, "records", fmt.Sprint(outcomes(t, d.read("out.jsonl"))), fmt.Sprint(want))
		testenv.Equal(t, "files", len(testenv.Must(os.ReadDir(d.dir))), 3)
	}

	for sent, status := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGINT: exitInterrupted, syscall.SIGHUP: exitInterrupted} {
		t.Run("after it is "+sent.String(), func(t *testing.T) {
			t.Parallel()
			if signal.Ignored(sent) && sent == syscall.SIGHUP {
				t.Skip("the tests run under nohup")
			}
			d := newDesk(t, answers())
			if sent == syscall.SIGHUP {
				d = onOpenAI(t, answers())
			}
			d.rows(texts...)
			first := d.command(line).start()
			d.waitFor("the middle of the batch", func() bool { return d.asked("#hang") == 2 })
			d.terra(line, exitCouldNotRun, "another terra is writing to it")
			testenv.Equal(t, "error", first.Process.Signal(sent), nil)
			if first.ends(status); sent == syscall.SIGKILL {
				d.terra("spend", exitDone, "not counted yet: 2 runs").prints("5 runs", "1.434 cents")
			} else {
				contains(t, first.stderr.String(), "4 done, 1 failed", "2 runs with unknown usage", "Run the same command again")
			}
			testenv.Equal(t, "records", len(outcomes(t, d.read("out.jsonl"))), 5)
			finish(t, d)
		})
	}

	t.Run("after a usage limit, and never with another schema", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.rows(strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), "#hang", "#limit"))...)
		d.terra(line+" -j 1", exitCouldNotRun, "4 done, 1 failed", "quota", "Run the same command again")
		finish(t, d)

		before := d.read("out.jsonl")
		d.terra(line+" -i Other.", exitDone, "0 done, 0 failed, 12 done earlier", "kept 12 values made with other instructions")
		d.write("schema.json", strings.Replace(testSchema, `"number"`, `"number","minimum":0`, 1))
		d.terra(line, exitCouldNotRun, "another schema", "Give --out another name")
		testenv.Equal(t, "file", d.read("out.jsonl"), before)
		testenv.Equal(t, "requests", len(d.provider.Requests()), 8)
	})

	t.Run("a changed file is done again, and its old value kept aside", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.write("a.txt", "first")
		d.terra(extract+". -o out.jsonl", exitDone)
		d.write("a.txt", "the\nsécond")
		d.terra(extract+". -o out.jsonl", exitDone, "1 done, 0 failed in", "moved 1 value whose input has changed to ./out.replaced-")
		d.write("a.txt", "\ufeffthe\r\nse\u0301cond\r\n") // only saved in another way
		d.terra(extract+". -o out.jsonl", exitDone, "0 done, 0 failed, 1 done earlier")
		testenv.Equal(t, "records", fmt.Sprint(outcomes(t, d.read("out.jsonl"))), "[a.txt 0.239]")
	})
}

func TestCtrlCOnTheFirstRunSaysWhatItCost(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	d.rows("#hang")
	c := d.command(extractRows).start()
	d.waitFor("the request", func() bool { return d.asked("#hang") == 1 })
	testenv.Equal(t, "error", c.Process.Signal(syscall.SIGINT), nil)
	c.ends(exitInterrupted, "Lost requests cost an estimated")
}

func TestCtrlZLosesNoAnswer(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	script := answers()
	script.Rounds[0].Delay = time.Second
	d := onOpenAI(t, script)
	d.rows(numbered(2)...)
	c := d.command(extractRows + "-o out.jsonl --timeout " + timeout.String()).start()
	d.waitFor("every request", func() bool { return len(d.provider.Requests()) == 2 })
	testenv.Equal(t, "error", c.Process.Signal(syscall.SIGSTOP), nil)
	time.Sleep(timeout + time.Second)
	testenv.Equal(t, "error", c.Process.Signal(syscall.SIGCONT), nil)
	c.ends(exitDone, "2 done, 0 failed", "Cost: 0.478 cents.")
}
