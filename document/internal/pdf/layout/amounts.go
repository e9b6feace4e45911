package layout

import (
	"regexp"
	"slices"
	"unicode"
)

// amountPattern tells money from a date or the number of a page or an invoice.
var amountPattern = regexp.MustCompile(`^\D*\d+(?:[.,'’]\d{3})*[.,]\d{2,3}\D*$`)

func (w *word) amount() bool {
	return slices.ContainsFunc(w.text, unicode.IsDigit) && amountPattern.MatchString(string(w.text))
}

// amountEdges are the right edges of the columns of amounts, in rising order.
type amountEdges []float64

func findAmountEdges(rows [][]cell) amountEdges {
	var edges amountEdges
	for _, cells := range rows {
		for i, c := range cells {
			if i > 0 && len(c.words) == 1 && c.words[0].amount() {
				edges = append(edges, c.right)
			}
		}
	}
	slices.Sort(edges)
	return edges
}

func (edges amountEdges) has(x float64) bool {
	const slack = 0.3 // points
	i, _ := slices.BinarySearch(edges, x-slack)
	return i < len(edges) && edges[i] <= x+slack
}

// split gives an amount its own cell where a long text runs up to it. It would
// otherwise be written after that text, perhaps under another heading.
func (edges amountEdges) split(cells []cell) []cell {
	var out []cell
	for _, c := range cells {
		start := 0
		for i := 1; i < len(c.words); i++ {
			w := c.words[i]
			if edges.has(w.right) && w.amount() && !edges.beginsAmount(c.words[start:i]) {
				out = append(out, cell{c.words[start:i], c.words[start].left, c.words[i-1].right})
				start = i
			}
		}
		out = append(out, cell{c.words[start:], c.words[start].left, c.right})
	}
	return out
}

// beginsAmount reports whether the last of the words may belong to the amount after
// it, as a currency, a sign, its thousands or the price that it replaces do.
func (edges amountEdges) beginsAmount(words []*word) bool {
	last := words[len(words)-1]
	if last.amount() {
		return !edges.has(last.right)
	}
	currency := len(words) == 1 && len(last.text) <= len("EUR")
	return currency || !unicode.IsLetter(last.last()) && len(last.text) <= len("-$100")
}
