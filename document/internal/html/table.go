package html

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/codex-terra/terra/document/internal/compose"
)

func (r *reader) table(n *html.Node, l look) string {
	var caption string
	var widths []float64
	groups := map[string][][]string{}
	for child := range n.ChildNodes() {
		_, inner, shown := r.enter(child, l)
		switch {
		case shown && child.Data == "caption":
			caption = r.inside(child, inner)
		case shown && child.Data == "colgroup":
			for col := range child.ChildNodes() {
				if width, ok := length(strings.TrimSuffix(attr(col, "width"), "*"), rootPixels); ok {
					widths = append(widths, width)
				}
			}
		case shown:
			groups[child.Data] = append(groups[child.Data], r.rows(child, inner)...)
		}
	}
	rows := slices.Concat(groups["thead"], groups["tbody"], groups["tfoot"])
	return compose.Join(caption, r.Table(withoutSpacers(compose.WithoutSlivers(rows, widths))))
}

// A reach is a cell's hold on a column in the rows below it.
type reach struct {
	until int // the first row that is free again
	draft string
}

func (r *reader) rows(group *html.Node, l look) [][]string {
	var rows [][]string
	reaches := map[int]reach{} // by column
	for tr := range group.ChildNodes() {
		_, inRow, shown := r.enter(tr, l)
		if !shown || tr.Data != "tr" || r.Stopped() {
			continue
		}
		var row []string
		skipReached := func() {
			for reaches[len(row)].until > len(rows) && !r.Stopped() {
				draft := reaches[len(row)].draft
				row = append(row, r.EmptyCells(1)...)
				if draft != "" && len(row) > 0 {
					row[len(row)-1] = draft
				}
			}
		}
		for td := range tr.ChildNodes() {
			_, inCell, shown := r.enter(td, inRow)
			if !shown || (td.Data != "td" && td.Data != "th") {
				continue
			}
			skipReached()
			start := len(row)
			row = append(row, r.inside(td, inCell))
			row = append(row, r.EmptyCells(number(td, "colspan", 1)-1)...)
			if down := number(td, "rowspan", 1); down > 1 {
				for column := start; column < len(row); column++ {
					reaches[column] = reach{until: len(rows) + down}
				}
				if row[start] != "" {
					reaches[start] = reach{until: len(rows) + down, draft: compose.MergedAbove}
				}
			}
		}
		skipReached()
		rows = append(rows, row)
	}
	return rows
}

func number(n *html.Node, name string, otherwise int) int {
	value, err := strconv.ParseInt(strings.TrimSpace(attr(n, name)), 10, 32)
	if err != nil {
		return otherwise
	}
	return int(value)
}

// withoutSpacers drops the columns that are empty in every row. Mails have many.
func withoutSpacers(rows [][]string) [][]string {
	used := map[int]bool{}
	for _, row := range rows {
		for column, cell := range row {
			if cell != "" {
				used[column] = true
			}
		}
	}
	for i, row := range rows {
		kept := row[:0]
		for column, cell := range row {
			if used[column] {
				kept = append(kept, cell)
			}
		}
		rows[i] = kept
	}
	return rows
}

// numerals are by a list's type or style.
var numerals = map[string]string{
	"a": "lowerLetter", "lower-alpha": "lowerLetter", "lower-latin": "lowerLetter",
	"A": "upperLetter", "upper-alpha": "upperLetter", "upper-latin": "upperLetter",
	"i": "lowerRoman", "lower-roman": "lowerRoman",
	"I": "upperRoman", "upper-roman": "upperRoman",
}

func countItems(list *html.Node) int {
	count := 0
	for child := range list.ChildNodes() {
		if child.Type == html.ElementNode && child.Data == "li" {
			count++
		}
	}
	return count
}

func (r *reader) list(n *html.Node, style map[string]string, l look) string {
	var f flow
	first, step := 1, 1
	if has(n, "reversed") {
		first, step = countItems(n), -1
	}
	next := number(n, "start", first)
	kind := cmp.Or(style["list-style-type"], style["list-style"], attr(n, "type"))
	for child := range n.ChildNodes() {
		if child.Type != html.ElementNode || child.Data != "li" {
			r.node(&f, child, l)
			continue
		}
		_, inner, shown := r.enter(child, l)
		if !shown {
			continue
		}
		label := "- "
		if n.Data == "ol" {
			next = number(child, "value", next)
			label = compose.Numeral(next, numerals[cmp.Or(attr(child, "type"), kind)]) + ". "
			next += step
		}
		f.block(labelled(label, strings.ReplaceAll(r.inside(child, inner), "\n", "\n  ")))
	}
	f.endLine()
	return r.Repeat(compose.Join(f.drafts...))
}
