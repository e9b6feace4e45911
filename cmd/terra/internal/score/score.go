// Package score compares the records of a batch with records that are known to be
// true. It uses no model.
package score

import (
	"math"
	"path"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

// A Record is a true record, or a model's answer.
type Record struct {
	Source string
	Input  string    // a digest of the input; empty in a record that a person wrote
	Value  tree.Node // absent if the run failed

	Cents decimal.Decimal
	Exact bool // Cents is the whole cost
}

// A Count is how many of some things were right.
type Count struct {
	Right int
	Of    int
}

func (c *Count) add(right bool) {
	c.Of++
	if right {
		c.Right++
	}
}

// Share returns the part that was right, from 0 to 1.
func (c Count) Share() float64 { return float64(c.Right) / float64(max(c.Of, 1)) }

// Range returns the shares that more records of the same kind could well give:
// Wilson's interval, at 95%.
func (c Count) Range() (low, high float64) {
	const z = 1.96
	n := float64(max(c.Of, 1))
	p := c.Share()
	middle := p + z*z/(2*n)
	spread := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	scale := 1 + z*z/n
	return max(0, (middle-spread)/scale), min(1, (middle+spread)/scale)
}

// A Field is the count at one place of the values, such as "lines[].amount".
type Field struct {
	Name string
	Count
}

// A Score is how one file of results did.
type Score struct {
	Records Count // a record is right if all of it is
	Fields  []Field

	// Failed and Missing count the true records whose run failed, and those that
	// have no answer at all. Both are wrong in every field.
	Failed, Missing int

	// Answers has, for each true record, the index of its answer, or -1. Right
	// says whether that answer was right.
	Answers []int
	Right   []bool

	// Cents is what those answers cost, the wrong ones too. Unless Exact, the true
	// cost may be higher.
	Cents decimal.Decimal
	Exact bool
}

// Of scores answers against the truth. Answers with no true record are left out.
func Of(truth, answers []Record) Score {
	s := Score{Answers: pairRecords(truth, answers), Exact: true}
	counted := fields{counts: map[string]Count{}}
	paid := map[int]bool{}
	for i, at := range s.Answers {
		var answer Record
		if at >= 0 {
			answer = answers[at]
		}
		switch {
		case at < 0:
			s.Missing++
			counted.miss("", truth[i].Value)
		case answer.Value.Kind == tree.Absent:
			s.Failed++
			counted.miss("", truth[i].Value)
		default:
			counted.compare("", truth[i].Value, answer.Value)
		}
		right := answer.Value.Kind != tree.Absent && canonical(truth[i].Value) == canonical(answer.Value)
		s.Records.add(right)
		s.Right = append(s.Right, right)
		if at >= 0 && !paid[at] {
			paid[at] = true
			s.Cents = s.Cents.Add(answer.Cents)
			s.Exact = s.Exact && answer.Exact
		}
	}
	for _, name := range counted.names {
		s.Fields = append(s.Fields, Field{name, counted.counts[name]})
	}
	return s
}

// CentsForEachRight returns the cost of all the answers, divided among those that
// were right. There is no such figure if none was.
func (s Score) CentsForEachRight() (decimal.Decimal, bool) {
	if s.Records.Right == 0 {
		return decimal.Zero, false
	}
	return s.Cents.DivRound(decimal.NewFromInt(int64(s.Records.Right)), 6), true
}

// pairRecords finds each true record's answer by the content of its input, so that
// files may move. It goes by the source alone only where a digest is lacking.
func pairRecords(truth, answers []Record) []int {
	type identity struct{ source, input string }
	byBoth := map[identity]int{}
	byInput := map[string]int{}
	bySource := map[string]int{}
	for i, answer := range answers {
		source := plainPath(answer.Source)
		byBoth[identity{source, answer.Input}] = i
		byInput[answer.Input] = i
		bySource[source] = i
	}
	find := func(r Record) (int, bool) {
		r.Source = plainPath(r.Source)
		if r.Input == "" {
			at, found := bySource[r.Source]
			return at, found
		}
		if at, found := byBoth[identity{r.Source, r.Input}]; found {
			return at, true
		}
		if at, found := byInput[r.Input]; found {
			return at, true
		}
		at, found := byBoth[identity{r.Source, ""}]
		return at, found
	}
	paired := make([]int, len(truth))
	for i, record := range truth {
		at, found := find(record)
		if !found {
			at = -1
		}
		paired[i] = at
	}
	return paired
}

// plainPath is the same for the ways in which people and systems write one path.
func plainPath(source string) string {
	return path.Clean(strings.ReplaceAll(norm.NFC.String(source), `\`, "/"))
}

// Differ reports whether two scores against one truth are further apart than chance
// explains. It is the sign test, at 5%, on the records that only one got right.
func Differ(a, b Score) bool {
	var onlyA, onlyB int
	for i := range a.Right {
		if a.Right[i] && !b.Right[i] {
			onlyA++
		}
		if b.Right[i] && !a.Right[i] {
			onlyB++
		}
	}
	n := onlyA + onlyB
	chance := 0.0
	for k := range min(onlyA, onlyB) + 1 {
		chance += 2 * math.Exp(logFactorial(n)-logFactorial(k)-logFactorial(n-k)-float64(n)*math.Ln2)
	}
	return chance < 0.05
}

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}
