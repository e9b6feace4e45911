package score

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
	"github.com/codex-terra/terra/internal/testenv"
)

func record(source, input, value, cents string) Record {
	return Record{
		Source: source, Input: input, Value: testenv.Must(tree.Parse([]byte(value))),
		Cents: decimal.RequireFromString(cents), Exact: true,
	}
}

func summary(s Score) string {
	text := fmt.Sprintf("%d/%d", s.Records.Right, s.Records.Of)
	for _, f := range s.Fields {
		text += fmt.Sprintf(" %s=%d/%d", f.Name, f.Right, f.Of)
	}
	return text
}

func TestWhatCountsAsRight(t *testing.T) {
	for _, c := range []struct{ claim, truth, answer, want string }{
		{"numbers are compared by value", `{"a":19.90,"b":1e2,"c":0}`, `{"a":19.9,"b":100,"c":-0.0}`, "1/1 a=1/1 b=1/1 c=1/1"},
		{"the last of many digits counts", `{"a":12345678901234567890}`, `{"a":12345678901234567891}`, "0/1 a=0/1"},
		{"the sign counts", `{"a":-5}`, `{"a":5}`, "0/1 a=0/1"},
		{"text is not a number", `{"a":"2024.10","b":"7"}`, `{"a":"2024.1","b":7}`, "0/1 a=0/1 b=0/1"},
		{"spacing and the form of accents do not count", `{"a":"Caf\u00e9 Nord"}`, `{"a":" Cafe\u0301\nNord"}`, "1/1 a=1/1"},
		{"letter case counts", `{"a":"ab1"}`, `{"a":"AB1"}`, "0/1 a=0/1"},
		{"nothing is nothing", `{"a":null,"b":"","c":[]}`, `{"b":null,"c":null,"d":null}`, "1/1 a=1/1 b=1/1"},
		{"zero and false are something", `{"a":null,"b":null}`, `{"a":0,"b":false}`, "0/1 a=0/1 b=0/1"},
		{"an invented member is wrong", `{"a":1}`, `{"a":1,"b":{"c":2}}`, "0/1 a=1/1 b.c=0/1"},
		{"lists match in any order", `{"l":[{"n":1},{"n":2}]}`, `{"l":[{"n":2},{"n":1}]}`, "1/1 l[].n=2/2"},
		{"a doubled item is wrong", `{"l":[1,2]}`, `{"l":[1,2,2]}`, "0/1 l[]=2/3"},
		{"a lost item is wrong in every field", `{"l":[{"n":1,"m":null},{"n":2,"m":3}]}`, `{"l":[{"n":2,"m":3}]}`, "0/1 l[].n=1/2 l[].m=1/2"},
		{"one wrong value does not spoil its item", `{"l":[{"d":"a","n":1},{"d":"b","n":2}]}`, `{"l":[{"d":"b","n":0},{"d":"a","n":1}]}`, "0/1 l[].d=2/2 l[].n=1/2"},
		{"values swapped between items are wrong", `[{"d":"a","n":1,"q":1},{"d":"b","n":2,"q":2}]`, `[{"d":"a","n":2,"q":1},{"d":"b","n":1,"q":2}]`, "0/1 [].d=2/2 [].n=0/2 [].q=2/2"},
		{"an equal item is preferred", `[[{"a":1,"b":2},{"a":3,"b":4}],[{"a":1,"b":4},{"a":3,"b":2}]]`, `[[{"a":1,"b":4},{"a":3,"b":2}]]`, "0/1 [][].a=2/4 [][].b=2/4"},
		{"a list against null", `{"l":[1,2]}`, `{"l":null}`, "0/1 l[]=0/2"},
		{"a failed run is wrong even about nothing", `{"a":null}`, ``, "0/1 a=0/1"},
	} {
		got := Of([]Record{record("a", "", c.truth, "0")}, []Record{record("a", "", c.answer, "0")})
		testenv.Equal(t, c.claim, summary(got), c.want)
	}
}

func TestRecordsArePairedByTheirInput(t *testing.T) {
	truth := []Record{
		record("moved.pdf", "A", `1`, "0"), record("changed.pdf", "B", `2`, "0"), record("./in/typ\u00e9.pdf", "", `3`, "0"),
		record("failed.pdf", "D", `4`, "0"), record("copy.pdf", "A", `1`, "0"),
	}
	s := Of(truth, []Record{
		record("failed.pdf", "D", ``, "0.5"), record("in\\type\u0301.pdf", "C", `3`, "1"), record("changed.pdf", "X", `2`, "100"),
		record("old/moved.pdf", "A", `1`, "2"), record("not in the truth.pdf", "E", `5`, "100"),
	})
	testenv.Equal(t, "answers", fmt.Sprint(s.Answers), "[3 -1 1 0 3]")
	testenv.Equal(t, "right, failed, missing", fmt.Sprint(s.Records.Right, s.Failed, s.Missing), "3 1 1")
	each, _ := s.CentsForEachRight()
	testenv.Equal(t, "cents", s.Cents.String()+" "+each.String(), "3.5 1.166667")
}

func TestRange(t *testing.T) {
	for count, want := range map[Count]string{{5, 5}: "0.566 1.000", {0, 10}: "0.000 0.278", {81, 263}: "0.255 0.366"} {
		low, high := count.Range()
		testenv.Equal(t, fmt.Sprint(count), fmt.Sprintf("%.3f %.3f", low, high), want)
	}
}

func TestADifferenceNeedsEnoughRecords(t *testing.T) {
	differ := func(onlyA, onlyB int) bool {
		yes := func(n int) []bool { return slices.Repeat([]bool{true}, n) }
		return Differ(Score{Right: append(yes(onlyA), make([]bool, onlyB)...)}, Score{Right: append(make([]bool, onlyA), yes(onlyB)...)})
	}
	got := []bool{differ(0, 0), differ(5, 0), differ(0, 6), differ(14, 6), differ(15, 5), differ(5000, 4000)}
	testenv.Equal(t, "differ", fmt.Sprint(got), "[false false true false true true]")
}

func TestAssignIsAsGoodAsTryingEveryWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		size := 1 + random.IntN(6)
		costs := make([]int, size*size)
		for i := range costs {
			costs[i] = -random.IntN(5)
		}
		var least func(row, used int) int
		least = func(row, used int) int {
			if row == size {
				return 0
			}
			best := math.MaxInt
			for column := range size {
				if used&(1<<column) == 0 {
					best = min(best, costs[row*size+column]+least(row+1, used|1<<column))
				}
			}
			return best
		}
		rowOf := assign(size, func(row, column int) int { return costs[row*size+column] })
		total := 0
		for column, row := range rowOf {
			total += costs[row*size+column]
		}
		testenv.Equal(t, fmt.Sprint("the cost of ", costs), total, least(0, 0))
		testenv.Equal(t, "rows used", len(slices.Compact(slices.Sorted(slices.Values(rowOf)))), size)
	}
}

func BenchmarkAListOf2000(b *testing.B) {
	var truth, answer []string
	for i := range 2000 {
		truth = append(truth, fmt.Sprintf(`{"day":%d,"text":"t%d","amount":%d}`, i%30, i%100, i))
		answer = append(answer, fmt.Sprintf(`{"day":%d,"text":"t%d","amount":%d}`, i%31, i%100, i+i%2))
	}
	list := func(items []string) []Record { return []Record{record("a", "", "["+strings.Join(items, ",")+"]", "0")} }
	for b.Loop() {
		Of(list(truth), list(answer))
	}
}
