package strict

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// These bound the work of comparing branches, which is quadratic.
const (
	maxNodes    = 10_000
	maxBranches = 256 // of one union, with the references and unions within it
)

// settle completes the nodes, and checks that each null in an answer has one meaning.
func settle(nodes []*node, o Options) error {
	for _, n := range nodes {
		seen := map[*node]bool{}
		n.gather(n, seen)
		if len(seen) > maxBranches {
			return n.errorf("a union has more than %d parts", maxBranches)
		}
	}
	for again := true; again; {
		again = false
		for _, n := range slices.Backward(nodes) {
			if !n.changes && n.leadsToChange() {
				n.changes = true
				again = true
			}
		}
	}
	marker := unused("omitted", nodes)
	compared := map[[2]*node]bool{}
	for _, n := range nodes {
		for i, p := range n.properties {
			if p.optional && !o.NullIsAbsent && p.allowsNull() {
				n.properties[i].marker = marker
			}
		}
		if len(n.branches) > 1 && n.changes && n.isAmbiguous(compared) {
			return n.errorf("branches with optional properties cannot be told apart")
		}
	}
	return nil
}

func (n *node) gather(from *node, seen map[*node]bool) {
	if seen[from] || len(seen) > maxBranches {
		return
	}
	seen[from] = true
	if from.types != nil {
		n.leaves = append(n.leaves, from)
	}
	for _, branch := range from.branches {
		n.gather(branch, seen)
	}
}

func (n *node) leadsToChange() bool {
	return n.items != nil && n.items.changes ||
		slices.ContainsFunc(n.branches, func(b *node) bool { return b.changes }) ||
		slices.ContainsFunc(n.properties, func(p property) bool { return p.optional || p.changes })
}

func (n *node) allowsNull() bool {
	isNull := func(v jsontext.Value) bool { return v.Kind() == 'n' }
	return slices.ContainsFunc(n.leaves, func(leaf *node) bool {
		return leaf.has("null") && (leaf.enum == nil || slices.ContainsFunc(leaf.enum, isNull))
	})
}

// isAmbiguous reports whether an answer could fit two branches, of which one would
// change it. It must agree with fits.
func (n *node) isAmbiguous(compared map[[2]*node]bool) bool {
	for i, a := range n.leaves {
		for _, b := range n.leaves[:i] {
			if !a.changes && !b.changes || compared[[2]*node{a, b}] {
				continue
			}
			compared[[2]*node{a, b}] = true
			if a.has("array") && b.has("array") || a.has("object") && b.has("object") && !differ(a, b) {
				return true
			}
		}
	}
	return false
}

// differ reports whether two objects differ in their names or in a tag.
func differ(a, b *node) bool {
	return len(a.properties) != len(b.properties) || slices.ContainsFunc(a.properties, func(p property) bool {
		q, ok := b.property(p.name)
		ours := p.tags()
		theirs := q.tags()
		return !ok || ours != nil && theirs != nil && !slices.ContainsFunc(ours, func(tag string) bool { return slices.Contains(theirs, tag) })
	})
}

func (n *node) property(name string) (_ property, ok bool) {
	for _, p := range n.properties {
		if p.name == name {
			return p, true
		}
	}
	return property{}, false
}

// tags returns the values of a property that is always one of a few strings.
func (p property) tags() (tags []string) {
	if p.node == nil || p.optional || len(p.leaves) != 1 {
		return nil
	}
	for _, v := range p.leaves[0].enum {
		if v.Kind() != '"' {
			return nil
		}
		tags = append(tags, text(v))
	}
	return tags
}
