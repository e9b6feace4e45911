package layout

import (
	"cmp"
	"math"
	"slices"
	"unicode"
)

// splitAtSeams parts the cells of rows[i] where columns are set so close that only
// other rows show them, as in "Debit Credit" above an amount for each.
func splitAtSeams(rows []row, table [][]cell, i int, edges amountEdges) []cell {
	var out []cell
	for _, c := range table[i] {
		for j := 1; j < len(c.words); j++ {
			s := seam{
				before: cell{c.words[:j], c.left, c.words[j-1].right},
				after:  cell{c.words[j:], c.words[j].left, c.right},
			}
			s.wide = wideSpace(c.words[j-1], c.words[j])
			if !s.wide && len(table[i]) == 1 {
				continue
			}
			if !s.shown(rows, table, i, 1) && !s.shown(rows, table, i, -1) {
				continue
			}
			if unicode.IsDigit(c.words[j].first()) && edges.beginsAmount(s.before.words) {
				continue
			}
			out = append(out, s.before)
			c = s.after
			j = 0
		}
		out = append(out, c)
	}
	return out
}

// A seam is a space within a cell, which may be the border of two columns.
type seam struct {
	before, after cell
	wide          bool // wider than a space; else only an amount counts, since words line up by chance
}

// shown reports whether a row below rows[i], or above it if step is -1, has a cell
// that lines up with a side of the seam. No word may cross the seam on the way.
func (s seam) shown(rows []row, table [][]cell, i, step int) bool {
	const farthest = 60 // rows
	x := (s.before.right + s.after.left) / 2
	for j := i + step; j >= 0 && j < len(rows) && (j-i)*step <= farthest; j += step {
		words := rows[j].words
		next, _ := slices.BinarySearchFunc(words, x, func(w *word, x float64) int { return cmp.Compare(w.left, x) })
		if next > 0 && words[next-1].right > x {
			return false
		}
		cells := table[j][1:] // the first holds a label
		next, _ = slices.BinarySearchFunc(cells, x, func(c cell, x float64) int { return cmp.Compare(c.left, x) })
		if slices.ContainsFunc(cells[max(0, next-1):min(len(cells), next+1)], s.linesUp) {
			return true
		}
	}
	return false
}

func (s seam) linesUp(c cell) bool {
	const slack = 0.15 // points
	near := func(a, b float64) bool { return math.Abs(a-b) <= slack }
	side := s.after
	flush := near(c.left, side.left)
	if c.right < s.after.left {
		side = s.before
		flush = near(c.right, side.right)
	}
	if s.wide {
		return flush || near(c.left+c.right, side.left+side.right)
	}
	sameWidth := near(c.right-c.left, side.right-side.left) // it may be flush with the whole cell's other edge
	return flush && !sameWidth && slices.ContainsFunc(c.words, (*word).amount)
}
