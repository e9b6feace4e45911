package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/cmd/terra/internal/score"
	"github.com/codex-terra/terra/cmd/terra/internal/screen"
)

// show writes a column for each file, and a row for each field.
func (e *evaluation) show(out *screen.Screen) {
	table := screen.Table{Columns: []screen.Column{{Title: "model"}}}
	for _, column := range e.columns {
		table.Columns = append(table.Columns, screen.Column{Title: column.name()})
	}
	addRow := func(title string, bold bool, cell func(scoredFile) string) {
		row := screen.Row{Cells: []string{title}, Total: bold}
		for _, column := range e.columns {
			row.Cells = append(row.Cells, cell(column))
		}
		table.Rows = append(table.Rows, row)
	}
	addGap := func() { addRow("", false, func(scoredFile) string { return "" }) }

	addRow("settings", false, scoredFile.settingsCell)
	addRow("file", false, func(f scoredFile) string { return f.path })
	addGap()
	for _, name := range e.fieldNames() {
		addRow(name, false, func(f scoredFile) string { return f.fieldCell(name) })
	}
	addGap()
	addRow("whole records", true, func(f scoredFile) string { return shareCell(f.Records) })
	addRow("95% range", false, scoredFile.rangeCell)
	addRow("failed or missing", false, func(f scoredFile) string { return strconv.Itoa(f.Failed + f.Missing) })
	addRow("cents", false, func(f scoredFile) string { return f.centsCell(f.Cents) })
	addRow("cents per right record", true, scoredFile.centsForEachRightCell)
	out.Table(table)

	if len(e.notes) > 0 {
		out.Printf("")
	}
	for _, note := range e.notes {
		out.Printf("%s", screen.Clean(note))
	}
}

func (e *evaluation) fieldNames() []string {
	var names []string
	for _, column := range e.columns {
		for _, field := range column.Fields {
			names = appendNew(names, field.Name)
		}
	}
	return names
}

func (f scoredFile) settingsCell() string {
	switch {
	case len(f.settings) > 0:
		return strings.Join(f.settings, ", ")
	case len(f.models) > 0:
		return "default"
	}
	return "unknown"
}

func (f scoredFile) fieldCell(name string) string {
	at := slices.IndexFunc(f.Fields, func(field score.Field) bool { return field.Name == name })
	if at < 0 {
		return "" // only another file invented this field
	}
	return shareCell(f.Fields[at].Count)
}

func shareCell(c score.Count) string {
	const barWidth = 10
	return fmt.Sprintf("%-*s %4s  %d/%d  ", barWidth, screen.Bar(c.Share(), barWidth), percent(c.Share()), c.Right, c.Of)
}

// percent says 100% only of all, and 0% only of none.
func percent(share float64) string {
	whole := math.Round(100 * share)
	if share > 1e-9 && share < 1-1e-9 {
		whole = min(max(whole, 1), 99)
	}
	return fmt.Sprintf("%.0f%%", whole)
}

func (f scoredFile) rangeCell() string {
	low, high := f.Records.Range()
	return percent(low) + " to " + percent(high)
}

func (f scoredFile) centsUnknown() bool { return !f.Exact && f.Cents.IsZero() }

func (f scoredFile) centsCell(cents decimal.Decimal) string {
	switch {
	case f.centsUnknown():
		return "unknown"
	case !f.Exact:
		return "at least " + cents.String()
	}
	return cents.String()
}

func (f scoredFile) centsForEachRightCell() string {
	each, ok := f.CentsForEachRight()
	if !ok {
		return "none is right"
	}
	return f.centsCell(each.Round(4))
}

type evaluationJSON struct {
	Records int              `json:"records"`
	Results []scoredFileJSON `json:"results"`
	Notes   []string         `json:"notes"`
}

type scoredFileJSON struct {
	File     string      `json:"file"`
	Models   []string    `json:"models"`
	Settings []string    `json:"settings"`
	Records  countJSON   `json:"records"`
	Range    [2]float64  `json:"range"`
	Fields   []countJSON `json:"fields"`
	Failed   int         `json:"failed"`
	Missing  int         `json:"missing"`
	Wrong    []string    `json:"wrong"`

	Cents               *string `json:"cents"`
	CentsPerRightRecord *string `json:"cents_per_right_record"`
	CentsExact          bool    `json:"cents_exact"`
}

type countJSON struct {
	Field    string  `json:"field,omitempty"`
	Right    int     `json:"right"`
	Of       int     `json:"of"`
	Accuracy float64 `json:"accuracy"`
}

func (e *evaluation) writeJSON(w io.Writer) error {
	report := evaluationJSON{Records: len(e.truth), Notes: e.notes}
	for _, f := range e.columns {
		report.Results = append(report.Results, f.asJSON(e.truth))
	}
	text, err := json.Marshal(report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = w.Write(append(text, '\n'))
	return err
}

func (f scoredFile) asJSON(truth []score.Record) scoredFileJSON {
	low, high := f.Records.Range()
	file := scoredFileJSON{
		File: f.path, Models: f.models, Settings: f.settings,
		Records: countJSON{Right: f.Records.Right, Of: f.Records.Of, Accuracy: f.Records.Share()},
		Range:   [2]float64{low, high},
		Failed:  f.Failed, Missing: f.Missing, CentsExact: f.Exact,
	}
	for _, field := range f.Fields {
		file.Fields = append(file.Fields, countJSON{field.Name, field.Right, field.Of, field.Share()})
	}
	for i, right := range f.Right {
		if !right {
			file.Wrong = append(file.Wrong, truth[i].Source)
		}
	}
	if f.centsUnknown() {
		return file
	}
	file.Cents = new(f.Cents.String())
	if each, ok := f.CentsForEachRight(); ok {
		file.CentsPerRightRecord = new(each.String())
	}
	return file
}
