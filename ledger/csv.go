package ledger

import (
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/csvsafe"
	"github.com/codex-terra/terra/ledger/internal/books"
)

var (
	usageKeys    = []string{InputTokens, CachedInputTokens, OutputTokens, ReasoningTokens}
	usageColumns = []string{"input_tokens", "cached_input_tokens", "output_tokens", "reasoning_tokens", "cents", "estimated_cents"}
)

// WriteCSV writes a header and s.Lines, without the total. The columns are the
// labels of GroupBy, "model" and "day" if the query groups by them, the four
// counts of runs, the units of each usage key, "cents" and "estimated_cents".
//
// A text that a spreadsheet would take for a formula or a number gets an apostrophe in
// front. A label whose name is that of another column is headed "label:" and its name.
// A number that is wholly unknown is left empty.
func (s Statement) WriteCSV(w io.Writer) error {
	q := s.Query
	group := func(model, day string) (cells []string) {
		if q.ByModel {
			cells = append(cells, model)
		}
		if q.ByDay {
			cells = append(cells, day)
		}
		return cells
	}
	fixed := slices.Concat(group("model", "day"), []string{"runs", "partial_runs", "unknown_runs", "unpriced_runs"}, usageColumns)
	rows := [][]string{append(labelHeaders(q.GroupBy, fixed), fixed...)}
	for _, line := range s.Lines {
		row := append(labelCells(q.GroupBy, line.Labels), group(csvsafe.Escape(line.Model), line.Day)...)
		for _, n := range []int64{line.Runs, line.Partial, line.Unknown, line.Unpriced} {
			row = append(row, strconv.FormatInt(n, 10))
		}
		rows = append(rows, append(row, usageCells(line.Usage, line.EstimatedCents)...))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// WriteCSV writes a header and a row for each of the events, such as those of
// [Ledger.Entries], with a column for each of the named labels. Cells are as in
// [Statement.WriteCSV]. It stops at the first error.
func WriteCSV(w io.Writer, events iter.Seq2[Event, error], labels ...string) error {
	out := csv.NewWriter(w)
	fixed := slices.Concat([]string{"id", "time", "model", "operation", "outcome", "completeness", "login", "price_table"},
		usageColumns, []string{"provider"})
	if err := out.Write(append(labelHeaders(labels, fixed), fixed...)); err != nil {
		return err
	}
	for e, err := range events {
		if err != nil {
			return err
		}
		row := labelCells(labels, e.Labels)
		for _, text := range []string{
			e.ID, e.Time.UTC().Format(time.RFC3339Nano), e.Source, e.Operation, e.Outcome, string(e.Completeness), string(e.Login), e.PriceTable,
		} {
			row = append(row, csvsafe.Escape(text))
		}
		row = append(row, usageCells(e.Usage, e.EstimatedCents)...)
		if err := out.Write(append(row, csvsafe.Escape(e.Provider))); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func labelHeaders(names, taken []string) (cells []string) {
	for _, name := range names {
		if slices.Contains(taken, name) {
			name = "label:" + name
		}
		cells = append(cells, csvsafe.Escape(name))
	}
	return cells
}

func labelCells(names []string, labels map[string]string) (cells []string) {
	for _, name := range names {
		cells = append(cells, csvsafe.Escape(labels[name]))
	}
	return cells
}

func usageCells(u Usage, estimated decimal.Decimal) []string {
	cells := make([]string, len(usageColumns))
	for i, key := range usageKeys {
		if v, ok := u[key]; ok {
			cells[i] = books.Format(v.Units)
		}
	}
	if cents, known := u.Cents(); known || !cents.IsZero() {
		cells[len(usageKeys)] = books.Format(cents)
	}
	cells[len(usageKeys)+1] = books.Format(estimated)
	return cells
}
