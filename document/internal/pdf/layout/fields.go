package layout

import (
	"math"
	"strings"
)

// fieldWords returns a word for each line of each field. A field of one line
// stands on the baseline of the nearest printed word beside it.
func fieldWords(fields []Field, printed []*word, view frame) []*word {
	const largestSize = 10
	var words []*word
	for _, f := range fields {
		box := Around(view.turn(Point{f.Box.Left, f.Box.Top}), view.turn(Point{f.Box.Right, f.Box.Bottom}))
		lines := strings.FieldsFunc(f.Text, func(r rune) bool { return r == '\n' || r == '\r' })
		pitch := box.Height() / float64(len(lines))
		size := max(1, min(largestSize, 0.8*pitch))
		for i, line := range lines {
			baseline := box.Top + size*(1+1.2*float64(i))
			if len(lines) == 1 {
				baseline = labelBaseline(box, size, printed)
			}
			text := []rune(line)
			words = append(words, &word{
				text: text, left: box.Left, right: min(box.Right, box.Left+float64(len(text))*size/2),
				baseline: baseline, line: baseline, size: size, box: f.Box, field: true,
			})
		}
	}
	return words
}

func labelBaseline(box Rect, size float64, printed []*word) float64 {
	middle := box.Center().Y + size/3
	baseline := middle
	nearest := math.Inf(1)
	for _, w := range printed {
		if y := w.line - w.size/3; y < box.Top || y > box.Bottom {
			continue
		}
		distance := max(0, box.Left-w.right, w.left-box.Right) + math.Abs(w.line-middle)
		if distance < nearest {
			nearest = distance
			baseline = w.line
		}
	}
	return baseline
}
