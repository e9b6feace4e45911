package parts

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/schema"
)

var null = jsontext.Value("null")

// A question is a single value on which the parts disagree, a required one that none has,
// or a list for which they have too many items.
type question struct {
	path       []string // names of properties; no question lies within a list
	candidates []answer
}

type joiner struct {
	settled   jsontext.Value // the settling run's answer, once there is one
	questions []question
}

// join returns the value that the parts' answers make together, and the questions that they
// leave open. The value is whole if there are none, or if settled answers them.
func join(root shape, answers []answer, settled jsontext.Value) (jsontext.Value, []question) {
	j := joiner{settled: settled}
	value := j.value(root, nil, answers, true)
	return value, j.questions
}

// value returns nil for a value that stays absent.
func (j *joiner) value(s shape, path []string, answers []answer, required bool) jsontext.Value {
	stated := slices.DeleteFunc(slices.Clone(answers), func(a answer) bool { return isBlank(a.value) })
	allAre := func(kind jsontext.Kind) bool {
		return !slices.ContainsFunc(stated, func(a answer) bool { return a.value.Kind() != kind })
	}
	switch {
	case len(stated) == 0:
		return j.blank(s, path, answers, required)
	case allAre('{'):
		return j.object(s, path, stated)
	case allAre('[') && !s.isTuple():
		if items := joinLists(stated, s.isSet()); s.hasRoomFor(len(items)) {
			return encode(items)
		}
	case !slices.ContainsFunc(stated, func(a answer) bool { return !sameValue(a.value, stated[0].value) }):
		return stated[0].value
	}
	return j.ask(path, stated)
}

// isBlank reports whether a value says nothing. It never disagrees with one that does.
func isBlank(v jsontext.Value) bool {
	switch v.Kind() {
	case '{':
		for _, member := range objectOf(v).values {
			if !isBlank(member) {
				return false
			}
		}
		return true
	case '[':
		return len(itemsOf(v)) == 0
	}
	return v == nil || v.Kind() == 'n' || string(v) == `""`
}

// blank returns the value that no part states.
func (j *joiner) blank(s shape, path []string, answers []answer, required bool) jsontext.Value {
	if !required {
		return nil
	}
	switch {
	case s.allows("null"):
		return null
	case s.isOnly("array") && !s.isTuple():
		return jsontext.Value("[]")
	case s.isOnly("object") && !s.recursive:
		return j.object(s, path, answers)
	}
	for _, a := range answers {
		if a.value.Kind() == '"' {
			return a.value
		}
	}
	return j.ask(path, nil)
}

func (j *joiner) ask(path []string, candidates []answer) jsontext.Value {
	j.questions = append(j.questions, question{path, candidates})
	if j.settled == nil {
		return nil
	}
	value := j.settled
	for _, name := range path {
		value = objectOf(value).get(name)
	}
	if value == nil {
		return null
	}
	return value
}

func (j *joiner) object(s shape, path []string, answers []answer) jsontext.Value {
	names, shapes := s.properties()
	others := s.others()
	byName := map[string][]answer{}
	for _, a := range answers {
		o := objectOf(a.value)
		for _, name := range o.names {
			if _, isKnown := shapes[name]; !isKnown {
				names = append(names, name)
				shapes[name] = others
			}
			byName[name] = append(byName[name], answer{a.Span, o.get(name)})
		}
	}

	// What the parts state comes first, since a union's tag decides what else is required.
	var stated object
	for _, name := range names {
		stated.set(name, j.value(shapes[name], append(slices.Clip(path), name), byName[name], false))
	}
	required := s.required(stated)
	var whole object
	for _, name := range names {
		whole.set(name, stated.get(name))
		isStated := slices.ContainsFunc(byName[name], func(a answer) bool { return !isBlank(a.value) })
		if !isStated {
			whole.set(name, j.blank(shapes[name], append(slices.Clip(path), name), byName[name], slices.Contains(required, name)))
		}
	}
	return whole.encode()
}

// joinLists keeps every item, in order. Parts do not overlap, so equal items are true
// repeats, unless the schema says that the list has none.
func joinLists(lists []answer, isSet bool) []jsontext.Value {
	var items []jsontext.Value
	seen := map[string]bool{}
	for _, list := range lists {
		for _, item := range itemsOf(list.value) {
			if isSet {
				key := string(schema.Canonical(item))
				if seen[key] {
					continue
				}
				seen[key] = true
			}
			items = append(items, item)
		}
	}
	return items
}

func sameValue(a, b jsontext.Value) bool {
	return bytes.Equal(schema.Canonical(a), schema.Canonical(b))
}
