package score

import (
	"math"
	"slices"
	"strings"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

// A pair is an item of a true list and the item of the answer that stands for it.
// One of them is absent if the answer lacks the item, or invented it.
type pair struct{ truth, answer tree.Node }

// An item is an entry of a list, with a number for each value in it.
type item struct {
	value     tree.Node
	canonical string
	leaves    []int // sorted
}

// pairItems pairs the items of two lists so that as many of their values agree
// as possible. The order of the lists has no effect on it.
func pairItems(truth, answer []tree.Node) []pair {
	size := max(len(truth), len(answer))
	if size == 0 {
		return nil
	}
	numbers := map[string]int{}
	rows := itemsOf(truth, size, numbers)
	columns := itemsOf(answer, size, numbers)
	rowOf := assign(size, func(row, column int) int {
		cost := -2 * shared(rows[row].leaves, columns[column].leaves)
		if rows[row].canonical == columns[column].canonical {
			cost-- // nested lists can share all their values and still differ
		}
		return cost
	})
	pairs := make([]pair, size)
	for column, row := range rowOf {
		pairs[row] = pair{rows[row].value, columns[column].value}
	}
	return pairs
}

// itemsOf sorts a list, and fills it up to size with absent items. Equal values of
// one field get the same number.
func itemsOf(list []tree.Node, size int, numbers map[string]int) []item {
	items := make([]item, size)
	for i, value := range list {
		items[i] = item{value: value, canonical: canonical(value)}
		eachLeaf("", value, func(path string, leaf tree.Node) {
			key := path + "=" + canonical(leaf)
			if numbers[key] == 0 {
				numbers[key] = len(numbers) + 1
			}
			items[i].leaves = append(items[i].leaves, numbers[key])
		})
		slices.Sort(items[i].leaves)
	}
	slices.SortFunc(items[:len(list)], func(a, b item) int { return strings.Compare(a.canonical, b.canonical) })
	return items
}

// shared counts what two sorted lists have in common.
func shared(a, b []int) int {
	count := 0
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			count++
			a = a[1:]
			b = b[1:]
		}
	}
	return count
}

// assign gives each column of a square table its own row, at the least total cost.
// It is the Hungarian method: each new row takes the cheapest path to a free column,
// and the rows on that path move along it.
func assign(size int, cost func(row, column int) int) (rowOf []int) {
	const free = -1
	start := size // an extra column, which holds the new row
	rowOf = slices.Repeat([]int{free}, size+1)
	rowPrice := make([]int, size)
	columnPrice := make([]int, size+1)
	cameFrom := make([]int, size)

	for newRow := range size {
		rowOf[start] = newRow
		distance := slices.Repeat([]int{math.MaxInt}, size+1)
		visited := make([]bool, size+1)
		at := start
		for rowOf[at] != free {
			visited[at] = true
			row := rowOf[at]
			nearest := start
			for column := range size {
				if visited[column] {
					continue
				}
				if d := cost(row, column) - rowPrice[row] - columnPrice[column]; d < distance[column] {
					distance[column] = d
					cameFrom[column] = at
				}
				// Among equals a free column ends the search, which keeps lists of like items quick.
				tied := distance[column] == distance[nearest] && rowOf[column] == free
				if distance[column] < distance[nearest] || tied {
					nearest = column
				}
			}
			step := distance[nearest]
			for column := range size + 1 {
				if visited[column] {
					rowPrice[rowOf[column]] += step
					columnPrice[column] -= step
				} else {
					distance[column] -= step
				}
			}
			at = nearest
		}
		for ; at != start; at = cameFrom[at] {
			rowOf[at] = rowOf[cameFrom[at]]
		}
	}
	return rowOf[:size]
}
