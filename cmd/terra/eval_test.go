package main

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/xuri/excelize/v2"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/internal/testenv"
)

func evalShelf(t *testing.T) shelf {
	return newShelf(t, map[string]string{
		"truth.jsonl": `{"source":"a","value":{"total":1,"tags":["x","y"]},"reviewed":"accepted"}
{"source":"b","value":{"total":2,"tags":[]},"reviewed":"corrected"}
{"source":"c","value":{"total":3,"tags":[]},"reviewed":"corrected","review":["changed, but not yet accepted"]}
`,
		"large.jsonl": `{"source":"a","value":{"total":1.0,"tags":["y","x"]},"model":"big","settings":{"effort":"high"},"cents":"1"}
{"source":"b","value":{"total":2,"tags":[]},"model":"big","settings":{"effort":"high"},"earlier":[{"value":{},"cents":"0.5"}],"cents":"2"}
{"source":"c","value":{"total":3,"tags":[]},"model":"other","cents":"100"}
`,
		"old.jsonl":   `{"source":"a","value":{"total":1,"tags":["x"]},"cents":null,"usage":"unpriced"}` + "\n",
		"other.jsonl": `{"source":"z","value":{}}` + "\n",
	})
}

func TestEvalSetsFilesSideBySide(t *testing.T) {
	t.Parallel()
	out := evalShelf(t).terra("eval --truth @truth.jsonl @large.jsonl @old.jsonl", 0)
	contains(t, strings.Join(strings.Fields(out), " "),
		"model big unknown model settings effort high unknown file large.jsonl old.jsonl",
		"total ██████████ 100% 2/2 █████ 50% 1/2 tags[] ██████████ 100% 2/2 █████ 50% 1/2",
		"whole records ██████████ 100% 2/2 0% 0/2 95% range 34% to 100% 0% to 66% failed or missing 0 1",
		"cents 3.5 unknown cents per right record 1.75 none is right",
		"Left out: 1 record of truth.jsonl that nobody accepted",
		"old.jsonl lacks 1 input", "Too few records", "The lead of large.jsonl over old.jsonl could be chance",
	)
}

func TestEvalAsJSON(t *testing.T) {
	t.Parallel()
	var report evaluationJSON
	out := evalShelf(t).terra("eval --truth @truth.jsonl @large.jsonl @old.jsonl --all --format json", 0)
	testenv.Equal(t, "error", json.Unmarshal([]byte(out), &report), nil)
	large := report.Results[0]
	old := report.Results[1]
	testenv.Equal(t, "records", large.Records, countJSON{Right: 3, Of: 3, Accuracy: 1})
	testenv.Equal(t, "models", strings.Join(large.Models, " "), "big other")
	testenv.Equal(t, "cents for each", *large.CentsPerRightRecord, "34.5")
	testenv.Equal(t, "an unknown cost", old.Cents, nil)
	testenv.Equal(t, "wrong", strings.Join(old.Wrong, " "), "a b c")
}

func TestEvalTellsOfValuesThatTheSchemaRefusesAndOfPartialCosts(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"number"}`
	key := string(testenv.Must(output.NewKey([]byte(schema))))
	s := newShelf(t, map[string]string{
		"schema.json": schema,
		"truth.jsonl": `{"source":"a","value":"1,200"}`,
		"r.jsonl":     `{"source":"a","value":"1.200","settings":{"schema":"schema.json"},"cents":"2","usage":"partial","key":"` + key + `"}`,
	})
	contains(t, s.terra("eval --truth @truth.jsonl @r.jsonl", 0),
		"truth.jsonl has 1 record that the schema refuses", "r.jsonl has 1 record that", "at least 2")
}

func TestEvalRefusesResultsOfOtherInputs(t *testing.T) {
	t.Parallel()
	contains(t, evalShelf(t).terra("eval --truth @truth.jsonl @other.jsonl", exitCouldNotRun), "has no record of an input that --truth has")
}

func TestOneMistakeInAThousandIsNotAHundredPercent(t *testing.T) {
	testenv.Equal(t, "shares", percent(0.999)+percent(0.001)+percent(1)+percent(0), "99%1%100%0%")
}

func TestAmountsInQuotesAreNumbersToEvalAndExport(t *testing.T) {
	t.Parallel()
	const schema = `{"properties":{"total":{"type":"string","pattern":"^-?[0-9]+(\\.[0-9]+)?$"},"part":{"type":"string"}}}`
	key := string(testenv.Must(output.NewKey([]byte(schema))))
	results := `{"source":"a","value":{"total":"12.50","part":"1.10"},"settings":{"schema":"schema.json"},"key":"` + key + `"}`
	s := newShelf(t, map[string]string{
		"schema.json": schema,
		"truth.jsonl": `{"source":"a","value":{"total":"12.5","part":"1.1"}}`,
		"r.jsonl":     results,
		"moved.jsonl": strings.Replace(results, "schema.json", "gone.json", 1),
	})
	out := s.terra("eval --truth @truth.jsonl @r.jsonl", 0)
	contains(t, strings.Join(strings.Fields(out), " "), "total ██████████ 100% 1/1 part 0% 0/1")
	contains(t, s.terra("eval --truth @truth.jsonl @moved.jsonl", 0), "compared as text")

	s.terra("export @r.jsonl --out @r.xlsx", 0)
	book := testenv.Must(excelize.OpenReader(strings.NewReader(s.read("r.xlsx"))))
	cells := testenv.Must(book.GetRows("Sheet1", excelize.Options{RawCellValue: true}))
	testenv.Equal(t, "cells", strings.Join(cells[1], " "), "a 12.5 1.10")
}
