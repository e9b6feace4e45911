package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/review"
	"github.com/codex-terra/terra/cmd/terra/internal/score"
	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

type evalCommand struct {
	Results []string    `arg:"" help:"The files to score, each the --out of a \"terra extract\"."`
	Truth   string      `required:"" placeholder:"CORRECTED" help:"The true records, as the review page saved them."`
	All     bool        `help:"Also take as true the records of --truth that nobody accepted."`
	Format  string      `enum:"table,json" default:"table" help:"One of ${enum}."`
	Files   resultsFlag `embed:""`
}

func (*evalCommand) Help() string {
	return `It calls no model, and costs nothing.

Example:

	terra eval --truth corrected.jsonl large.jsonl small.jsonl`
}

// An evaluation is the scores of some files against one truth.
type evaluation struct {
	truth   []score.Record
	columns []scoredFile
	notes   []string // what a reader must know to judge the scores
}

type scoredFile struct {
	score.Score
	path     string
	models   []string // more than one after a fallback or a --redo
	settings []string
}

func (c *evalCommand) Run(ctx context.Context, con *console) error {
	var e evaluation
	truth, err := c.Files.read(c.Truth)
	if err != nil {
		return err
	}
	files := []*output.Results{truth}
	for _, path := range c.Results {
		results, err := c.Files.read(path)
		if err != nil {
			return err
		}
		files = append(files, results)
	}
	e.shareSchema(files)
	if err := e.setTruth(truth, c.All); err != nil {
		return err
	}
	for _, results := range files[1:] {
		if err := e.add(results); err != nil {
			return err
		}
		if err := e.noteUnfit(ctx, results); err != nil {
			return err
		}
	}
	if err := e.noteUnfit(ctx, truth); err != nil {
		return err
	}
	e.noteChance()
	if c.Format == "json" {
		return e.writeJSON(con.stdout)
	}
	e.show(con.out)
	return nil
}

func (e *evaluation) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

// shareSchema gives a file that names no schema, as one that a person wrote, that of another.
func (e *evaluation) shareSchema(files []*output.Results) {
	known := slices.IndexFunc(files, func(file *output.Results) bool { return file.Schema != nil })
	if known < 0 {
		if slices.ContainsFunc(files, lostItsSchema) {
			e.note("The schema has moved or changed, so amounts in quotes are compared as text. Name it with --schema.")
		}
		return
	}
	for _, file := range files {
		if file.Schema == nil {
			file.Schema = files[known].Schema
		}
	}
}

// noteUnfit tells of values that a person or a spreadsheet wrote in a form that no
// model's answer can equal, such as a date with slashes.
func (e *evaluation) noteUnfit(ctx context.Context, results *output.Results) error {
	unfit, err := recheck(ctx, results)
	if unfit > 0 {
		e.note(`%s has %s that the schema refuses. "terra export" says why.`, results.Path, count(unfit, "record"))
	}
	return err
}

// setTruth leaves out what nobody checked: such a record is a model's own answer,
// and that model would always match it. A file with no marks was checked elsewhere.
func (e *evaluation) setTruth(truth *output.Results, all bool) error {
	hasMarks := slices.ContainsFunc(truth.Records, func(r output.Record) bool { return r.Reviewed != "" })
	var kept []output.Record
	var failed, unchecked int
	for _, record := range truth.Records {
		switch {
		case record.Error != nil:
			failed++
		case hasMarks && !review.IsChecked(record) && !all:
			unchecked++
		default:
			kept = append(kept, record)
		}
	}
	if len(kept) == 0 && unchecked > 0 {
		return &problem{fmt.Sprintf("--truth %.200s has no record that a person accepted", truth.Path), "Accept some on the review page, or give --all."}
	}
	if len(kept) == 0 {
		return fmt.Errorf("--truth %.200s has no record with a value", truth.Path)
	}
	if !hasMarks && !all && kept[0].Key != "" {
		e.note("No record of %s is marked as accepted or corrected. All are taken as true.", truth.Path)
	}
	if unchecked > 0 {
		e.note("Left out: %s of %s that nobody accepted. --all takes them as true.", count(unchecked, "record"), truth.Path)
	}
	if failed > 0 {
		e.note("Left out: %s of %s with no value.", count(failed, "record"), truth.Path)
	}
	var err error
	e.truth, err = scoreRecords(kept, truth.Schema)
	return err
}

func scoreRecords(records []output.Record, schema []byte) ([]score.Record, error) {
	shape := tree.ShapeOf(schema)
	all := make([]score.Record, len(records))
	for i, record := range records {
		value, err := tree.Parse(record.Value)
		if err != nil {
			return nil, fmt.Errorf("the record of %.200s: %w", record.Source, err)
		}
		cents, exact := paidFor(record)
		all[i] = score.Record{Source: record.Source, Input: record.Key.Input(), Value: shape.Apply(value), Cents: cents, Exact: exact}
		if record.ID != "" && record.Settings == nil {
			all[i].Input = "" // the first format's digest has the ID in it, so it matches no later one
		}
	}
	return all, nil
}

func (e *evaluation) add(results *output.Results) error {
	answers, err := scoreRecords(results.Records, results.Schema)
	if err != nil {
		return err
	}
	column := scoredFile{Score: score.Of(e.truth, answers), path: results.Path}
	if column.Missing == len(e.truth) {
		return &problem{
			what: fmt.Sprintf("%.200s has no record of an input that --truth has, such as %.200s", results.Path, e.truth[0].Source),
			cure: "Records are paired by the content of their inputs. Extract the same files, or the same columns of the same rows.",
		}
	}
	corrected := 0
	for _, at := range column.Answers {
		if at < 0 {
			continue
		}
		record := results.Records[at]
		column.models = appendNew(column.models, record.Model)
		column.settings = appendNew(column.settings, settingsOf(record.Settings)...)
		if record.Reviewed == output.Corrected {
			corrected++
		}
	}
	if column.Missing > 0 {
		e.note("%s lacks %s of the truth, counted as wrong.", results.Path, count(column.Missing, "input"))
	}
	if corrected > 0 {
		e.note("A person corrected %s of %s, so its score is not the model's.", count(corrected, "record"), results.Path)
	}
	e.columns = append(e.columns, column)
	return nil
}

func appendNew(list []string, texts ...string) []string {
	for _, text := range texts {
		if text != "" && !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

// settingsOf names the settings that shape an answer, and are not the default.
func settingsOf(s *output.Settings) []string {
	if s == nil {
		return nil
	}
	var named []string
	add := func(name, value string) {
		if value != "" {
			named = append(named, name+" "+value)
		}
	}
	add("provider", s.Provider)
	add("effort", s.Effort)
	add("instructions", s.Instructions)
	add("pages", s.Pages)
	if s.Pictures != 0 {
		add("pictures", s.Pictures.String())
	}
	return named
}

// name is a column's title. Records of the first format do not name their model.
func (f scoredFile) name() string { return cmp.Or(strings.Join(f.models, " + "), "unknown model") }

// fewRecords is the number below which a share is uncertain by more than ten points.
const fewRecords = 100

// noteChance says how little the scores show, where that is so.
func (e *evaluation) noteChance() {
	best := slices.MaxFunc(e.columns, func(a, b scoredFile) int { return cmp.Compare(a.Records.Right, b.Records.Right) })
	if len(e.truth) < fewRecords {
		low, high := best.Records.Range()
		e.note("Too few records to show much: %d right of %d fits a true rate anywhere from %s to %s.",
			best.Records.Right, best.Records.Of, percent(low), percent(high))
	}
	for _, other := range e.columns {
		if other.Records.Right < best.Records.Right && !score.Differ(best.Score, other.Score) {
			e.note("The lead of %s over %s could be chance.", best.path, other.path)
		}
	}
}
