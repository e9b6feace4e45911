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

	// The records of this batch.
	done      int
	failed    int
	copied    int // of those, from an identical input
	redone    int // of those done
	notRedone int // of those failed; they keep their old values
	warned    int
	failures  []output.Record // the first few
	cure      string          // for the first request that the provider refused
	cost      cost

	// The values that an earlier batch made.
	earlier       int
	otherSettings int // of those
	olderPDFs     int // of those, from before PDFs kept their layout

	toReview int // of both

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

func (p *progress) now() tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tally
}

// begin notes that an input needs a run.
func (p *progress) begin() {
	p.update(func(t *tally) {
		if t.began.IsZero() {
			t.began = time.Now()
		}
	})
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
		ticks := time.Tick(100 * time.Millisecond)
		for {
			select {
			case now := <-ticks:
				on.Status(p.now().status(now)...)
			case <-done:
				on.Status()
				return
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

func (t *tally) count(r output.Record) {
	if len(r.Warnings) > 0 {
		t.warned++
	}
	if r.SameAs != "" {
		t.copied++
	}
	if len(r.Earlier) > 0 {
		t.redone++
	}
	if needsReview(r) {
		t.toReview++
	}
	if r.Error == nil {
		t.done++
		return
	}
	t.failed++
	if t.failed <= shownFailures {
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
	cents, usage := t.cost.fields()
	switch {
	case cents == nil:
		parts = append(parts, "cost unknown")
	case usage != "":
		parts = append(parts, "at least "+t.cost.cents.StringFixed(2)+" cents")
	default:
		parts = append(parts, t.cost.cents.StringFixed(2)+" cents")
	}
	if ran > 0 && t.total > reached && !t.began.IsZero() {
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
