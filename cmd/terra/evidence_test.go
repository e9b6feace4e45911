package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

const acmeValue = `{"name":"Acme","total":1234.5}`

// acme is a model that reads every input as an invoice of Acme's.
func acme() fakeserver.Script {
	script := answers()
	script.Rounds[0] = fakeserver.Call(toolName, acmeValue)
	return script
}

func TestEveryRecordHasItsEvidence(t *testing.T) {
	t.Parallel()
	d := newDesk(t, acme())
	d.write("in/a.pdf", string(new(sample.PDF).Page(sample.Lines("From Acme")).Page(sample.Lines("Total 1.234,50 EUR")).Bytes()))
	d.write("in/b.txt", "From Acme. Total 99.")
	d.write("in/c.png", string(sample.PNG(sample.Quarters(64, 48))))
	d.terra(extract+"in -o out.jsonl --effort low", exitDone, "To review: 2.")
	records := d.records("out.jsonl")

	total := records[0].Evidence["/total"]
	testenv.Equal(t, "evidence", fmt.Sprint(total.Match, " ", total.Page, " ", total.Quote, " ", len(total.Boxes)), "exact 2 1.234,50 1")
	testenv.Equal(t, "reasons for a clean record", len(records[0].Review), 0)
	testenv.Equal(t, "how it was made", records[0].Model+" "+records[0].Settings.Effort+" "+records[0].Settings.Schema, "gpt-5.6-terra low schema.json")

	testenv.Equal(t, "an invented value", fmt.Sprint(records[1].Evidence["/total"].Match, records[1].Review), "none[/total: not found in the source]")
	testenv.Equal(t, "a picture", fmt.Sprint(records[2].Evidence["/total"].Match, records[2].Review),
		"unchecked[2 values may come from a picture and could not be checked]")
}

func TestReasonsForReview(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		`{"a":"Acme","b":null,"c":true}`:   "",
		`{"a":[-5,-7,"5"],"b":5,"c":2}`:    "/a/2: negative in the source; /b: negative in the source",
		`{"a":"","b":null,"c":[{"d":""}]}`: "every value is empty",
		`{"a":[11,12,13,14,15,16,17]}`:     "/a/4: not found in the source; 2 more not found in the source",
	} {
		_, reasons := examine(document.Document{Input: "Acme -$5.00, 7.00 and two"}, jsontext.Value(value), []byte(`{}`))
		testenv.Equal(t, "last reasons for "+value, strings.Join(reasons[max(0, len(reasons)-2):], "; "), want)
	}
	_, reasons := examine(document.Document{Input: "Acme", Warnings: []string{"a"}}, jsontext.Value(`"Acme"`), []byte(`{}`))
	testenv.Equal(t, "reasons", fmt.Sprint(reasons), "[the model was not shown all of the source]")
}

func TestTheHeadingsOfPagesAreNoEvidence(t *testing.T) {
	t.Parallel()
	d := withoutCodex(t, fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call(toolName, `{"name":"1","total":2}`), fakeserver.Say("done")}})
	d.write("a.pdf", string(new(sample.PDF).Page(sample.Lines("From Acme")).Page(sample.Lines("Count 1")).Bytes()))
	d.terra(extract+"a.pdf --provider openai --pictures all -o out.jsonl", exitDone)
	record := d.records("out.jsonl")[0]
	testenv.Equal(t, "the page of the count", record.Evidence["/name"].Page, 2)
	testenv.Equal(t, "reasons", fmt.Sprint(record.Review[:1]), "[1 value may come from a picture and could not be checked]")
}

func TestRedo(t *testing.T) {
	t.Parallel()
	for _, out := range []string{"out.jsonl", "out.csv"} {
		t.Run(out, func(t *testing.T) {
			t.Parallel()
			d := onOpenAI(t, acme())
			d.rows("Acme 1234.50", "Birch 7", "Cedar 8")
			line := extractRows + "-o " + out
			d.terra(line+" --redo all", exitCouldNotRun, "there is no "+out)
			d.terra(line+" --model gpt-5.6-luna", exitDone, "To review: 2.")

			script := answers()
			script.Rounds[0] = fakeserver.Call(toolName, `{"name":"Birch","total":7}`)
			script.ByInput["Cedar"] = script.ByInput["#invalid"]
			d.use(script)
			d.terra(line+" --redo review", exitSomeFailed, "1 done, 1 failed, 1 done earlier", "1 record could not be redone")
			testenv.Equal(t, "values", fmt.Sprint(d.values(out)), fmt.Sprint([]string{acmeValue, `{"name":"Birch","total":7}`, acmeValue}))
			redone := d.records(out)[1]
			old := redone.Earlier[0]
			testenv.Equal(t, "history", fmt.Sprint(redone.Model, " ", old.Model, " ", *old.Cents, " ", old.Value), "gpt-5.6-terra gpt-5.6-luna 0.0239 "+acmeValue)

			d.use(acme())
			d.terra(line+" --redo all", exitDone, "2 done", "1 record was already redone")
			testenv.Equal(t, "requests for what was redone", d.asked("Birch 7"), 0)
			d.terra(line+" --redo rows.csv:3 --redo nope", exitCouldNotRun, "1 done", `no input is named "nope"`)
			testenv.Equal(t, "history", len(d.records(out)[1].Earlier), 2)
		})
	}

	t.Run("leaves what a person has reviewed", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, acme())
		d.rows("Birch 7")
		d.terra(extractRows+"-o out.jsonl", exitDone)
		d.write("out.jsonl", strings.Replace(d.read("out.jsonl"), `"model"`, `"reviewed":"accepted","model"`, 1))
		d.terra(extractRows+"-o out.jsonl --redo all --redo review", exitDone, "0 done, 0 failed, 1 done earlier")
	})
}

func TestABrokenRule(t *testing.T) {
	t.Parallel()
	const wrong = `{"name":"Acme","total":-1}`
	script := acme()
	script.ByInput = map[string][]fakeserver.Round{
		"#repair":  {fakeserver.Call(toolName, wrong), fakeserver.Call(toolName, acmeValue)},
		"#invalid": {fakeserver.Call(toolName, wrong), fakeserver.Call(toolName, wrong)},
	}
	d := withoutCodex(t, script)
	d.write("schema.json", strings.Replace(testSchema, "{", `{"x-terra-rules":["total > 0"],`, 1))
	d.rows("Acme 1234.50 #repair", "Acme 1234.50 #invalid")
	d.terra(extractRows+"--provider openai -o out.csv", exitSomeFailed, "total > 0")
	records := d.records("out.csv")
	contains(t, fmt.Sprint(records[0].Review), "was repaired")
	testenv.Equal(t, "the answer that was refused", string(records[1].Error.Value), wrong)
}
