package main

import (
	"fmt"
	"time"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
)

func (t tally) listFailures(con *console) {
	for _, r := range t.failures {
		printFailure(con, r.Source, r.Error.Message)
	}
	if more := t.failed - len(t.failures); more > 0 {
		con.err.Printf("       and %d more", more)
	}
}

func printFailure(con *console, source, message string) {
	con.err.Printf("%s %s: %.300s", con.err.Paint(screen.Red, "failed"), screen.Clean(source), screen.Clean(message))
}

// printNotes tells what the counts of a batch do not show.
func (c *extractCommand) printNotes(con *console, b *batch, kept output.Kept) {
	t := b.progress.now()
	if t.warned > 0 {
		con.note("the model was not shown all of %s; see the records' warnings", count(t.warned, "input"))
	}
	if t.copied > 0 {
		con.note("%s matched another exactly, and cost nothing", count(t.copied, "input"))
	}
	if t.notRedone > 0 {
		con.note("%s could not be redone, and kept the old value", count(t.notRedone, "record"))
	}
	b.printResumeNotes(con)
	if kept.Replaced > 0 {
		con.note("moved %s whose input has changed to %s", count(kept.Replaced, "value"), kept.ReplacedPath)
	}
	for _, path := range kept.Edited {
		con.note("another program saved %s during the batch; every record was written again, and its version is in %s", c.Out, path)
	}
	if !c.Reading.Rows && len(c.Inputs) == 1 && t.done == 1 && input.IsTable(c.Inputs[0]) {
		con.note("the whole of %s was one input; with --rows, each row is one", c.Inputs[0])
	}
}

// printResumeNotes tells of the earlier values that a user may want done again.
func (b *batch) printResumeNotes(con *console) {
	t := b.progress.now()
	if t.otherSettings > 0 {
		con.note("kept %s made with other instructions, models or settings; --redo all does them again", count(t.otherSettings, "value"))
	}
	if t.olderPDFs > 0 {
		con.note("PDFs are now read better than when %s made; --redo all does them again", count(t.olderPDFs, "kept value")+was(t.olderPDFs))
	}
	if repeated := b.recorder.redo.repeated; repeated > 0 {
		con.note("%s already redone with these settings; give --redo a source to do one once more", count(repeated, "record")+was(repeated))
	}
}

func was(n int) string {
	if n == 1 {
		return " was"
	}
	return " were"
}

// printSummary prints a batch's last line. Out is the output file, if there is one.
func (t tally) printSummary(con *console, took time.Duration, out string) {
	counts := fmt.Sprintf("%d done, %d failed", t.done, t.failed)
	if t.earlier > 0 {
		counts += fmt.Sprintf(", %d done earlier", t.earlier)
	}
	line := con.err.Paint(screen.Bold, counts) + fmt.Sprintf(" in %s. Cost: %s.", took.Round(100*time.Millisecond), t.cost)
	if t.cost.estimated.IsPositive() {
		line += fmt.Sprintf(" Lost requests cost an estimated %s more.", money(t.cost.estimated))
	}
	if t.redone > 0 {
		line += fmt.Sprintf(" Redone: %d.", t.redone)
	}
	if t.toReview > 0 {
		line += fmt.Sprintf(" To review: %d.", t.toReview)
	}
	if out != "" && t.reached() > 0 {
		line += " Records: " + screen.Clean(out)
	}
	con.err.Printf("%s", line)
}
