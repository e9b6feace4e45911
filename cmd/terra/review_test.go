package main

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestTheCSVOfABatchOfRowsIsReviewedExportedAndScored(t *testing.T) {
	t.Parallel()
	d := newDesk(t, answers())
	d.rows("the first ticket", "the second ticket")
	d.terra("extract --schema schema.json --rows --column text rows.csv --out out.csv", exitDone)
	d.terra("extract --schema schema.json --rows --column text rows.csv --out out.jsonl", exitDone)

	d.rows("a new row", "the first ticket", "the second ticket, edited")
	d.terra("review out.csv", exitDone, "rows.csv:3 is not shown: its source has changed", "2 records")
	page := d.read("review.html")
	contains(t, page, `"sheets":[{"text":"the first ticket"}]`, "12345678901234567890.10")
	testenv.Equal(t, "the page has other rows", strings.Contains(page, "a new row") || strings.Contains(page, "second ticket"), false)

	d.terra("export out.csv", exitDone).prints("rows.csv:2,'=Ada,12345678901234567890.10,")
	d.terra("eval --truth out.jsonl out.csv", exitDone).prints("100%  2/2", "No record of out.jsonl is marked")
}
