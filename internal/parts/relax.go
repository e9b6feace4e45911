package parts

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/schema"
)

// maxRelaxed bounds a part's schema, in which each use of a definition is spelled out.
const maxRelaxed = 1000

// forPart returns the schema for a part. In it any value outside a list may be absent, and
// nothing is asked that only the whole document can give, such as a sum or a count. Single
// values and the items of lists keep their own subschemas, rules included.
func (s shape) forPart() jsontext.Value {
	budget := maxRelaxed
	relaxed := s.relax(&budget)
	if s.isOnly("object") || s.isOnly("array") && !s.isTuple() {
		return relaxed
	}
	return orNull(relaxed)
}

func (s shape) relax(budget *int) jsontext.Value {
	*budget--
	switch {
	case s.isOnly("array") && !s.isTuple():
		return s.relaxList()
	case s.isOnly("object") && !s.recursive && *budget > 0:
		return s.relaxObject(budget)
	}
	return s.original()
}

// original returns the subschemas as the caller wrote them.
func (s shape) original() jsontext.Value { return anyOf(s.given) }

func (s shape) relaxList() jsontext.Value {
	list := s.described("array")
	if items := s.keyword("items"); items != nil {
		list.set("items", anyOf(items))
	}
	if limits := s.keyword("maxItems"); len(limits) == 1 {
		list.set("maxItems", limits[0])
	}
	return list.encode()
}

func (s shape) relaxObject(budget *int) jsontext.Value {
	var properties object
	names, shapes := s.properties()
	for _, name := range names {
		properties.set(name, orNull(shapes[name].relax(budget)))
	}
	o := s.described("object")
	if names != nil {
		o.set("properties", properties.encode())
	}
	if others := s.others(); len(others.given) > 0 {
		o.set("additionalProperties", orNull(others.relax(budget)))
	} else if closed := s.keyword("additionalProperties"); len(closed) == 1 {
		o.set("additionalProperties", closed[0])
	}
	if keys := s.keyword("propertyNames"); keys != nil {
		o.set("propertyNames", anyOf(keys))
	}
	return o.encode()
}

// described starts a subschema with a type, and with what s tells the model and package evidence.
func (s shape) described(jsonType string) object {
	var o object
	o.set("type", encode(jsonType))
	for _, name := range []string{"description", schema.EvidenceKeyword} {
		if values := s.keyword(name); values != nil {
			o.set(name, values[0])
		}
	}
	return o
}

func anyOf(subschemas []jsontext.Value) jsontext.Value {
	switch len(subschemas) {
	case 0:
		return jsontext.Value(`{}`)
	case 1:
		return subschemas[0]
	}
	return encode(map[string]any{"anyOf": subschemas})
}

func orNull(subschema jsontext.Value) jsontext.Value {
	isNull := func(v jsontext.Value) bool { return slices.Contains(typesOf(objectOf(v)), "null") }
	if isNull(subschema) || slices.ContainsFunc(itemsOf(objectOf(subschema).get("anyOf")), isNull) {
		return subschema
	}
	return anyOf([]jsontext.Value{subschema, jsontext.Value(`{"type":"null"}`)})
}

// forQuestions returns the schema for the settling run: the caller's, with only the values
// that are asked for. The questions lie within s, which is depth names from the root.
func (s shape) forQuestions(questions []question, depth int) jsontext.Value {
	if len(questions[0].path) == depth {
		return s.original()
	}
	var properties object
	_, shapes := s.properties()
	for _, q := range questions {
		name := q.path[depth]
		if properties.get(name) != nil {
			continue
		}
		inner, isListed := shapes[name]
		if !isListed {
			inner = s.others()
		}
		within := slices.DeleteFunc(slices.Clone(questions), func(q question) bool { return q.path[depth] != name })
		properties.set(name, inner.forQuestions(within, depth+1))
	}
	o := s.described("object")
	o.set("properties", properties.encode())
	o.set("required", encode(properties.names))
	o.set("additionalProperties", encode(false))
	return o.encode()
}
