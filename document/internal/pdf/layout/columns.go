package layout

import (
	"math"
	"regexp"
	"slices"
)

const (
	gutterWidth = 0.7 // the least between columns of prose, in ems
	sectionGap  = 3   // between baselines, in ems; columns do not go on past it
	maxColumns  = 8
)

// splitColumns returns the rows in groups that are read one after another. Columns
// of prose become groups of their own, and a table stays whole. So many columns
// have been split off already.
func splitColumns(rows []row, depth int) [][]row {
	var groups [][]row
	done := 0              // the rows before it are in groups
	tried := map[int]int{} // for the x of a gutter, the row at which it ended
	for i := 0; i < len(rows) && depth < maxColumns; i++ {
		for _, c := range rows[i].cells() {
			if i < tried[int(c.left)] || !c.prose() {
				continue
			}
			x := gutterEdge(rows[done:], i-done, c.left)
			start, end := gutterRows(rows[done:], i-done, x)
			start += done
			end += done
			from, to, found := findColumns(rows[start:end], i-start, x)
			tried[int(c.left)] = start + to
			if !found {
				continue
			}
			end = start + to
			start += from
			left, right := cutAt(rows[start:end], x)
			groups = append(groups, rows[done:start])
			groups = append(groups, splitColumns(rowsOf(left), depth+1)...)
			groups = append(groups, splitColumns(rowsOf(right), depth+1)...)
			done = end
			i = end - 1
			break
		}
	}
	return append(groups, rows[done:])
}

// gutterEdge returns where the column begins whose text begins at x in rows[i].
// The numbers of its clauses may hang out to the left.
func gutterEdge(rows []row, i int, x float64) float64 {
	const deepest = 5 // ems
	start, end := gutterRows(rows, i, x)
	edge := x
	for _, r := range rows[max(0, start-1):min(len(rows), end+1)] {
		text := slices.IndexFunc(r.words, func(w *word) bool { return math.Abs(w.left-x) <= 1 })
		if text < 1 {
			continue
		}
		label := r.words[text-1]
		free := text == 1 || label.left-r.words[text-2].right > gutterWidth*label.size
		if free && x-label.left < deepest*label.size && clauseLabel.MatchString(string(label.text)) {
			edge = min(edge, label.left)
		}
	}
	return edge
}

var clauseLabel = regexp.MustCompile(`^(?:\d+(?:\.\d+)*[.)]?|\(?\pL{1,4}\)|\(\d+\)|\pL{1,4}\.|[-–•▪])$`)

// gutterRows returns the range of rows around rows[i] that have nothing just left of x.
func gutterRows(rows []row, i int, x float64) (start, end int) {
	size := rows[i].size
	free := func(r row) bool {
		return !slices.ContainsFunc(r.words, func(w *word) bool { return w.left < x-1 && w.right > x-gutterWidth*size })
	}
	near := func(upper, lower row) bool {
		return lower.baseline-upper.baseline < sectionGap*max(upper.size, lower.size)
	}
	start = i
	for start > 0 && free(rows[start-1]) && near(rows[start-1], rows[start]) {
		start--
	}
	end = i + 1
	for end < len(rows) && free(rows[end]) && near(rows[end-1], rows[end]) {
		end++
	}

	// A date or an address at the right, above the columns, is not the top of one.
	leftTop := start + max(0, slices.IndexFunc(rows[start:end], func(r row) bool { return r.words[0].left < x-1 }))
	for rows[leftTop].baseline-rows[start].baseline > 2*size {
		start++
	}
	return start, end
}

func cutAt(rows []row, x float64) (left, right []cell) {
	for _, r := range rows {
		i := slices.IndexFunc(r.words, func(w *word) bool { return w.left >= x-1 })
		if i < 0 {
			i = len(r.words)
		}
		left = append(left, row{words: r.words[:i]}.cells()...)
		right = append(right, row{words: r.words[i:]}.cells()...)
	}
	return left, right
}

func rowsOf(cells []cell) []row {
	var words []*word
	for _, c := range cells {
		words = append(words, c.words...)
	}
	return findRows(words)
}
