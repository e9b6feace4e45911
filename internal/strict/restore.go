package strict

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// restoreDepth is past what validation accepts. Each level reads its value again.
const restoreDepth = 130

// Restore returns the value that an answer stands for: without space, without the
// wrapper, and without what stands for missing properties. Numbers,
// strings and the order of names stay as they were written. Whatever does not fit
// the form, broken JSON included, is left for validation to find.
func (f *Form) Restore(answer []byte) []byte {
	v := jsontext.Value(bytes.Clone(answer))
	if !v.IsValid() || v.Compact() != nil {
		return answer
	}
	if f.wrapper != "" {
		members := split(v)
		if len(members) != 1 || members[0].name != f.wrapper {
			return v
		}
		v = members[0].value
	}
	return f.root.restore(make([]byte, 0, len(v)), v, 0)
}

func (n *node) restore(out []byte, v jsontext.Value, depth int) []byte {
	if n == nil || !n.changes || depth > restoreDepth {
		return append(out, v...)
	}
	members := split(v)
	leaf := n.branchOf(v, members)
	if leaf == nil || members == nil {
		return append(out, v...)
	}

	out = append(out, v[0])
	start := len(out)
	for _, m := range members {
		p := property{node: leaf.items}
		if v.Kind() == '{' {
			p, _ = leaf.property(m.name)
		}
		if p.isMissing(m.value) {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		if v.Kind() == '{' {
			out, _ = jsontext.AppendQuote(out, m.name) // it was valid UTF-8 when it was read
			out = append(out, ':')
		}
		out = p.restore(out, m.value, depth+1)
	}
	return append(out, v[len(v)-1])
}

// branchOf returns the branch that v is of, or nil. The only branch of v's type
// takes it even with a fault, so that validation reports that fault and no other.
func (n *node) branchOf(v jsontext.Value, members []member) (only *node) {
	candidates := 0
	for _, leaf := range n.leaves {
		if !leaf.has(typeOf(v)) {
			continue
		}
		if v.Kind() == '{' && leaf.fits(members) {
			return leaf
		}
		only = leaf
		candidates++
	}
	if candidates > 1 {
		return nil
	}
	return only
}

// fits reports whether an object has n's names and tags.
func (n *node) fits(members []member) bool {
	return len(members) == len(n.properties) && !slices.ContainsFunc(members, func(m member) bool {
		p, ok := n.property(m.name)
		tags := p.tags()
		return !ok || tags != nil && (m.value.Kind() != '"' || !slices.Contains(tags, text(m.value)))
	})
}
