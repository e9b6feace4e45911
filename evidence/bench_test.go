package evidence_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra/evidence"
)

type row struct {
	Name   string      `json:"name"`
	Day    string      `json:"day"`
	Count  int         `json:"count"`
	Amount json.Number `json:"amount"`
}

// statement returns a table of some size, and values from rows spread evenly over it.
// Of the names, one in five is misspelt and one in five is invented.
func statement(size, values int) (string, []row) {
	random := rand.New(rand.NewPCG(1, 2))
	syllables := strings.Fields("an ber co da el fi gor ha in jo ka lu mer no or pa qui ro sta tu")
	name := func() string {
		var b strings.Builder
		for range 4 {
			b.WriteString(syllables[random.IntN(len(syllables))])
		}
		return b.String() + " Trading Company"
	}
	var text strings.Builder
	var rows []row
	for text.Len() < size {
		day := time.Date(2020, 1, 1+random.IntN(1500), 0, 0, 0, 0, time.UTC)
		whole := random.IntN(9000)
		cents := random.IntN(100)
		r := row{name(), day.Format(time.DateOnly), 1 + random.IntN(9), json.Number(fmt.Sprintf("%d.%02d", whole, cents))}
		fmt.Fprintf(&text, "%s  %s, for goods and services  %d  %d,%02d €\n", day.Format("2 January 2006"), r.Name, r.Count, whole, cents)
		if len(rows)*4*size >= text.Len()*values || len(rows)*4 == values {
			continue
		}
		switch len(rows) % 5 {
		case 0:
			r.Name = "x" + r.Name[1:]
		case 1:
			r.Name = name()
		}
		rows = append(rows, r)
	}
	return text.String(), rows
}

func BenchmarkFind(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprintf("%d values in %d MB", scale*1000, scale), func(b *testing.B) {
			source, rows := statement(scale<<20, scale*1000)
			for b.Loop() {
				if matches, err := evidence.Find(source, rows); err != nil || len(matches) != scale*1000 {
					b.Fatal(len(matches), err)
				}
			}
		})
	}
}

func TestEachRowOfALongTableIsFoundOnItsLine(t *testing.T) {
	t.Parallel()
	source, rows := statement(100<<10, 400)
	matches, err := evidence.Find(source, rows)
	if err != nil {
		t.Fatal(err)
	}
	for i := range rows {
		day := matches[4*i+1]
		count := matches[4*i+2]
		amount := matches[4*i+3]
		if day.Start > count.Start || count.Start > amount.Start || strings.Contains(source[day.Start:amount.End], "\n") {
			t.Errorf("row %d: %v, %v and %v are not one line", i, day, count, amount)
		}
	}
}

// Sources that repeat themselves give a search the most places to try.
func BenchmarkRepetitiveSource(b *testing.B) {
	for _, unit := range []string{"a ", "a\n", "1,", "1 ", "1", "1 may ", "abcdefgh  ", "-", "1月"} {
		b.Run(fmt.Sprintf("%q", unit), func(b *testing.B) {
			source := strings.Repeat(unit, 1<<20/len(unit))
			values := []any{1, "2014-05-01", strings.Repeat(unit, 5000), strings.Repeat(unit, 5000) + "x", "a"}
			for b.Loop() {
				if _, err := evidence.Find(source, values); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
