package typed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

// target returns the part of the property p that k is a rule for. It belongs to
// p alone, so the rule reaches no other use of the same type.
func (d *deriver) target(p *jsonschema.Schema, k keyword) (*jsonschema.Schema, error) {
	if k.types == "" {
		return p, nil
	}
	for range maxArrays {
		def := d.resolve(p)
		jsonType := cmp.Or(p.Type, def.Type)
		suits := slices.Contains(strings.Fields(k.types), jsonType) || k.types == numbers && d.leaves[def].spellsNumber()
		if !suits && (jsonType != "array" || def.Items == nil) {
			break
		}
		if def != p && !d.open[def] { // or the rule stands beside the reference
			d.inline(p, def)
		}
		if suits {
			return p, nil
		}
		if p.Items == nil {
			break
		}
		p.Items = d.clone(p.Items)
		p = d.withoutNull(p.Items)
	}
	return nil, fmt.Errorf("it applies only to a JSON %s", strings.ReplaceAll(k.types, " ", " or "))
}

// maxArrays ends the search for items in a type such as "type Tree []Tree".
const maxArrays = 8

// inline replaces the reference p with its definition, and keeps what p's tags have set.
func (d *deriver) inline(p, def *jsonschema.Schema) {
	own := *p
	*p = *def
	p.Anchor = own.Anchor
	p.Type = cmp.Or(own.Type, def.Type)
	p.Title = cmp.Or(own.Title, def.Title)
	p.Description = cmp.Or(own.Description, def.Description)
	p.ReadOnly = own.ReadOnly || def.ReadOnly
	p.WriteOnly = own.WriteOnly || def.WriteOnly
	for key, value := range own.Extras {
		setExtra(p, key, value)
	}
	if l, ok := d.leaves[def]; ok {
		d.leaves[p] = l
	}
}

func (d *deriver) clone(s *jsonschema.Schema) *jsonschema.Schema {
	if d.nullables[s] {
		return d.orNull(d.clone(d.withoutNull(s)))
	}
	clone := new(*s)
	if l, ok := d.leaves[s]; ok {
		d.leaves[clone] = l
	}
	return clone
}

func (d *deriver) withoutNull(s *jsonschema.Schema) *jsonschema.Schema {
	if d.nullables[s] {
		return s.AnyOf[0]
	}
	return s
}

// A choice is the oneOf or the anyOf of a schema.
type choice func(*jsonschema.Schema) *[]*jsonschema.Schema

func oneOf(s *jsonschema.Schema) *[]*jsonschema.Schema { return &s.OneOf }
func anyOf(s *jsonschema.Schema) *[]*jsonschema.Schema { return &s.AnyOf }

// group requires the property in the branch of its object that the tag names.
func group(in choice) func(*site, tag) error {
	return func(s *site, t tag) error {
		branches := in(s.parent)
		i := slices.IndexFunc(*branches, func(b *jsonschema.Schema) bool { return b.Title == t.value })
		if i < 0 {
			i = len(*branches)
			*branches = append(*branches, &jsonschema.Schema{Title: t.value})
		}
		(*branches)[i].Required = append((*branches)[i].Required, s.name)
		return nil
	}
}

func typeChoice(in choice) func(*site, tag) error {
	return func(s *site, t tag) error {
		s.Type = ""
		for name := range strings.SplitSeq(t.value, ";") {
			*in(s.Schema) = append(*in(s.Schema), &jsonschema.Schema{Type: name})
		}
		return nil
	}
}

func refChoice(in choice) func(*site, tag) error {
	return func(s *site, t tag) error {
		value := cmp.Or(s.Items, s.Schema)
		value.Ref = ""
		for ref := range strings.SplitSeq(t.value, ";") {
			*in(value) = append(*in(value), &jsonschema.Schema{Ref: ref})
		}
		return nil
	}
}
