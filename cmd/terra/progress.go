package main

import (
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
)

// shownFailures is how many failures a summary names.
const shownFailures = 5

// A tally is how far a batch has come.
type tally struct {
	total int // zero while it is unknown

	done, failed int
	earlier      int // done by an earlier batch,
	otherwise    int // and those of them that had other settings
	warned       int
	cost         cost
	failures     []output.Record // the first few

	// began is when the first input was found that needs a run. The pace is
	// measured from there, since earlier ones take no time.
	began time.Time
}

// progress is a tally that the batch's goroutines share.
type progress struct {
	mu    sync.Mutex
	tally tally
}

func (p *progress) update(change func(*tally)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.tally)
}

func (p *progress) now() (t tally) {
	p.update(func(current *tally) { t = *current })
	return t
}

// show keeps the status line up to date, while count finds the total, until the
// function that it returns is called.
func (p *progress) show(on *screen.Screen, count func(done <-chan struct{}) (int, bool)) (hide func()) {
	if !on.IsTerminal() {
		return func() {}
	}
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		if total, known := count(done); known {
			p.update(func(t *tally) { t.total = total })
		}
	})
	running.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case now := <-ticks:
				on.Status(p.now().status(now)...)
			case <-done:
				on.Status()
				return
			}
		}
	})
	return func() { close(done); running.Wait() }
}

func (t *tally) count(r output.Record) {
	if len(r.Warnings) > 0 {
		t.warned++
	}
	if r.Error == nil {
		t.done++
		return
	}
	if t.failed++; t.failed <= shownFailures {
		t.failures = append(t.failures, r)
	}
}

func (t tally) reached() int { return t.done + t.failed + t.earlier }

// status returns the status line, and shorter ones for narrow terminals.
func (t tally) status(now time.Time) []string {
	ran := t.done + t.failed
	reached := t.reached()
	parts := []string{fmt.Sprintf("%d so far", reached)}
	if t.total > 0 {
		parts[0] = fmt.Sprintf("%d/%d", reached, max(reached, t.total))
	}
	if t.failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", t.failed))
	}
	switch cents, usage := t.cost.fields(); {
	case cents == nil:
		parts = append(parts, "cost unknown")
	case usage != "":
		parts = append(parts, "at least "+t.cost.cents.StringFixed(2)+" cents")
	default:
		parts = append(parts, t.cost.cents.StringFixed(2)+" cents")
	}
	if ran > 0 && t.total > reached {
		left := now.Sub(t.began) / time.Duration(ran) * time.Duration(t.total-reached)
		parts = append(parts, max(left, time.Second).Round(time.Second).String()+" left")
	}
	line := strings.Join(parts, "  ")
	if t.total == 0 {
		return []string{line, parts[0]}
	}
	const width = 20
	bar := screen.Bar(float64(reached)/float64(t.total), width)
	return []string{"[" + bar + strings.Repeat(" ", width-utf8.RuneCountInString(bar)) + "] " + line, line, parts[0]}
}

// summarize ends a batch. Out is the output file, if there is one.
func (t tally) summarize(con *console, took time.Duration, out string, replaced output.Replaced) {
	on := con.err
	for _, r := range t.failures {
		on.Printf("%s %s: %.300s", on.Paint(screen.Red, "failed"), screen.Clean(r.Source), screen.Clean(r.Error.Message))
	}
	if more := t.failed - len(t.failures); more > 0 {
		on.Printf("       and %d more, each with its error in its record", more)
	}
	if t.warned > 0 {
		con.note("the model was not shown all of %s; see the records' warnings", count(t.warned, "input"))
	}
	if t.otherwise > 0 {
		con.note("kept %s made with other instructions, models or pages; a new --out does them again", count(t.otherwise, "value"))
	}
	if replaced.Records > 0 {
		con.note("moved %s whose input has changed to %s", count(replaced.Records, "value"), replaced.Path)
	}
	line := fmt.Sprintf("%d done, %d failed", t.done, t.failed)
	if t.earlier > 0 {
		line += fmt.Sprintf(", %d done earlier", t.earlier)
	}
	line = on.Paint(screen.Bold, line) + fmt.Sprintf(" in %s. Cost: %s.", took.Round(100*time.Millisecond), t.cost)
	if out != "" && t.reached() > 0 {
		line += " Records: " + screen.Clean(out)
	}
	on.Printf("%s", line)
}
