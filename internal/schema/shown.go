package schema

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
)

const (
	// shownLimit is the size above which Codex drops descriptions, then structure.
	shownLimit = 5000
	// shownDepth, in subschemas, keeps a request within the 127 levels of JSON
	// that Codex reads. It never answers a deeper one.
	shownDepth = 50
)

// plainRef matches the references whose targets Codex is sure to keep.
var plainRef = regexp.MustCompile(`^#/(\$defs|definitions)/([^/%~]+)$`)

// silentKeywords tell the model nothing, so nothing is lost without them.
var silentKeywords = []string{"$schema", "$id", "$comment", EvidenceKeyword}

// show sets Shown, Parameters and Lossy.
func (s *Schema) show() error {
	r := rewriter{doc: s.doc, self: "#"}
	root := r.root()
	if r.lost {
		r = rewriter{doc: s.doc, self: "#", loose: true}
		root = r.root()
	}
	shown, err := json.Marshal(root)
	s.Lossy = r.lost || len(shown)+r.growth > shownLimit
	s.Shown = s.Original
	if r.lost || r.changed {
		s.Shown = shown
	}
	return errors.Join(err, s.offer(root, r))
}

// A rewriter copies a schema into the subset that Codex understands. Where it
// must leave a rule out, the copy allows more than the original, never less.
type rewriter struct {
	doc map[string]any
	// loose turns oneOf into anyOf: branches that lose a rule may come to overlap.
	loose bool
	self  string // the reference to the root of the copy

	recursive bool                      // the copy has that reference
	tables    map[string]map[string]any // the definitions that the copy refers to

	lost    bool // the copy says less
	changed bool // the copy says the same in another way
	growth  int  // bytes that Codex will add
}

// A position is where a subschema is in the copy.
type position struct {
	depth   int
	foreign bool // under an $id of its own, where "#" is not the root
}

func (r *rewriter) root() map[string]any {
	r.tables = map[string]map[string]any{"$defs": {}, "definitions": {}}
	root := r.subschema(r.doc, position{})
	for name, table := range r.tables {
		original, _ := r.doc[name].(map[string]any)
		r.changed = r.changed || len(table) < len(original)
		if len(table) > 0 {
			root[name] = table
		}
	}
	return root
}

func (r *rewriter) subschema(v any, at position) map[string]any {
	out := map[string]any{}
	in, ok := v.(map[string]any)
	if !ok || at.depth > shownDepth { // Codex shows true and false as strings
		r.changed = true
		r.lost = r.lost || v != true
		return out
	}
	for _, name := range []string{"$id", "id"} {
		id, _ := in[name].(string)
		at.foreign = at.foreign || at.depth > 0 && id != "" && id[0] != '#'
	}
	at.depth++
	for keyword, value := range in {
		if slices.Contains(silentKeywords, keyword) {
			continue
		}
		if keyword == "$defs" || keyword == "definitions" { // root copies those that are used
			_, isTable := value.(map[string]any)
			r.changed = r.changed || !isTable || at.depth > 1
		} else if kept, ok := r.keyword(keyword, value, at); ok {
			out[keyword] = kept
		} else {
			r.lost = true
		}
	}

	// These two apply to what a keyword that is left out does not cover.
	if in["prefixItems"] != nil {
		delete(out, "items")
	}
	if in["patternProperties"] != nil {
		delete(out, "additionalProperties")
	}
	if value, ok := out["const"]; ok {
		r.lost = r.lost || out["enum"] != nil
		out["enum"] = []any{value}
		delete(out, "const")
	}
	if r.loose && out["oneOf"] != nil {
		out["anyOf"] = out["oneOf"]
		delete(out, "oneOf")
	}
	r.settleType(out)
	return out
}

// keyword returns what stands for a keyword's value in the copy, if anything.
// A value can have any shape where its draft does not define the keyword.
func (r *rewriter) keyword(name string, value any, at position) (kept any, ok bool) {
	list, _ := value.([]any)
	switch name {
	case "type", "description", "required":
		return value, true
	case "const":
		return value, typeOf(value) != ""
	case "enum":
		return value, len(list) > 0 && !slices.ContainsFunc(list, func(v any) bool { return typeOf(v) == "" })
	case "minItems":
		return value, typeOf(value) == "integer"
	case "$ref":
		ref, _ := value.(string)
		return r.reference(ref, at)
	case "additionalProperties", "items":
		if _, isBool := value.(bool); isBool && name != "items" {
			return value, true
		}
		return r.subschema(value, at), true
	case "properties":
		members, _ := value.(map[string]any)
		members = maps.Clone(members)
		for key, member := range members {
			members[key] = r.subschema(member, at)
		}
		return members, members != nil
	case "allOf", "anyOf", "oneOf":
		list = slices.Clone(list)
		for i, branch := range list {
			list[i] = r.subschema(branch, at)
		}
		return list, list != nil
	}
	return nil, false
}

func (r *rewriter) reference(ref string, at position) (kept string, ok bool) {
	if ref == "#" && !at.foreign {
		r.recursive = true
		return r.self, true
	}
	return ref, !at.foreign && r.define(ref)
}

// define copies the definition that ref names, and reports whether it could.
func (r *rewriter) define(ref string) bool {
	match := plainRef.FindStringSubmatch(ref)
	if match == nil {
		return false
	}
	table := r.tables[match[1]]
	name := match[2]
	originals, _ := r.doc[match[1]].(map[string]any)
	if table[name] == nil && originals[name] != nil {
		table[name] = true // in case it refers to itself
		table[name] = r.subschema(originals[name], position{depth: 1})
	}
	return table[name] != nil
}
