package evidence

import (
	"slices"
	"sort"
)

// What speaks for a place, and against it.
const (
	labelWeight     = 2.0
	neighbourWeight = 1.0
	rowWeight       = 3.0  // of neighbours in a list's item, which mostly share a line
	columnWeight    = 0.5  // for the column in which other items have the field
	orderWeight     = 0.25 // for the first place after the item before
	takenWeight     = -3.0 // for a place that another value has
)

// These bound the work for one value, however often it stands in the source.
const (
	nearestPlaces  = 4 // on each side of where it is expected
	mostNeighbours = 6
	labelReach     = 8 // tokens before a value
)

// A chooser gives each leaf the likeliest of its places.
type chooser struct {
	*search
	labels  map[string]*label // by the field's name
	taken   map[int]bool      // by the place's start
	columns map[string]int    // by the field's name; see columnOf
}

func choosePlaces(s *search, leaves []*leaf) {
	c := chooser{search: s, labels: map[string]*label{}, taken: map[int]bool{}, columns: s.usualColumns(leaves)}
	for _, l := range leaves {
		if l == l.record.leaves[0] {
			c.chooseFor(l.record)
		}
	}
}

// chooseFor starts with the rarest values of a record, which show where the others are.
func (c *chooser) chooseFor(r *record) {
	found := slices.DeleteFunc(slices.Clone(r.leaves), func(l *leaf) bool { return len(l.places) == 0 })
	slices.SortStableFunc(found, func(a, b *leaf) int { return len(a.places) - len(b.places) })
	neighbours := found[:min(len(found), mostNeighbours)]
	previousEnd := r.previous.end()
	for _, l := range found {
		l.chosen = c.best(l, neighbours, previousEnd)
		c.taken[l.chosen.start] = true
	}
}

// end returns the token after the start of the record's rarest value, or zero.
func (r *record) end() int {
	if r == nil {
		return 0
	}
	var rarest *leaf
	for _, l := range r.leaves {
		if l.chosen != nil && (rarest == nil || len(l.places) < len(rarest.places)) {
			rarest = l
		}
	}
	if rarest == nil {
		return 0
	}
	return rarest.chosen.token + 1
}

func (c *chooser) best(l *leaf, neighbours []*leaf, previousEnd int) *place {
	if len(l.places) == 1 {
		return &l.places[0]
	}
	name := c.labelOf(l.name)
	weight := neighbourWeight
	if l.record.inList {
		weight = rowWeight
	}
	next := firstFrom(l.places, previousEnd)
	var best *place
	var bestScore float64
	for _, i := range shortlist(l, name, neighbours, previousEnd) {
		p := &l.places[i]
		score := labelWeight*c.labelled(*p, name) + weight*nearness(*p, l, neighbours)
		if l.record.inList && i >= next {
			score += orderWeight / float64(1+i-next)
		}
		if usual, ok := c.columns[l.name]; ok && l.record.inList && c.columnOf(*p) == usual {
			score += columnWeight
		}
		if c.taken[p.start] {
			score += takenWeight
		}
		if best == nil || score > bestScore {
			best = p
			bestScore = score
		}
	}
	return best
}

// shortlist returns the indexes of the places that are worth scoring, in order.
func shortlist(l *leaf, name *label, neighbours []*leaf, previousEnd int) []int {
	var indexes []int
	addAround := func(token, back, ahead int) {
		middle := firstFrom(l.places, token)
		for i := max(middle-back, 0); i < min(middle+ahead, len(l.places)); i++ {
			indexes = append(indexes, i)
		}
	}
	addAround(previousEnd, nearestPlaces, 4*nearestPlaces)
	for _, n := range neighbours {
		if n.chosen != nil {
			addAround(n.chosen.token, nearestPlaces, nearestPlaces)
		}
	}
	if !l.record.inList {
		for _, token := range name.tokens {
			addAround(token, 0, 1)
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// firstFrom returns the index of the first place that starts at a token or after it.
func firstFrom(places []place, token int) int {
	return sort.Search(len(places), func(i int) bool { return places[i].token >= token })
}

// nearness returns from 0 to 1 how near a place of l is to the other values of its record.
func nearness(p place, l *leaf, neighbours []*leaf) (score float64) {
	near := func(other place) float64 {
		lines := max(p.line-other.line, other.line-p.line)
		tokens := max(p.token-other.token, other.token-p.token)
		return 1 / (1 + float64(lines) + 0.01*float64(tokens))
	}
	for _, n := range neighbours {
		if n == l {
			continue
		}
		if n.chosen != nil {
			score += near(*n.chosen)
			continue
		}
		i := firstFrom(n.places, p.token)
		score += max(near(n.places[max(i-1, 0)]), near(n.places[min(i, len(n.places)-1)]))
	}
	return score / float64(max(len(neighbours)-1, 1))
}
