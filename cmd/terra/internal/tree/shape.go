package tree

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// A Shape is what stands at one place of many values. It is learned from their schema,
// if that is known, and from the values. The zero Shape has seen none.
type Shape struct {
	Name    string   `json:"name,omitempty"`    // of a member of an object
	Kinds   []Kind   `json:"kinds,omitempty"`   // in the order in which they were met
	Members []*Shape `json:"members,omitempty"` // of the objects
	Item    *Shape   `json:"item,omitzero"`     // of the arrays

	// These come from a schema alone.
	Date     bool     `json:"date,omitzero"`
	Decimal  bool     `json:"decimal,omitzero"` // its strings are amounts, such as "12.50"
	Choices  []string `json:"choices,omitempty"`
	Free     bool     `json:"free,omitzero"` // a text or a number that is none of the choices fits too
	Presence Presence `json:"presence,omitempty"`

	typed  bool // a schema has named the types
	texts  bool // a schema allows strings that are no amounts
	byName map[string]*Shape
	others *Shape // of the members that a schema does not name
}

// Presence says whether an object must have a member.
type Presence string

// Without a schema, a member is neither.
const (
	Required Presence = "required"
	Optional Presence = "optional"
)

// Has reports whether a value of that kind has been seen.
func (s *Shape) Has(kind Kind) bool { return slices.Contains(s.Kinds, kind) }

// Member returns the shape of an object's member, or nil if nothing is known of it.
func (s *Shape) Member(name string) *Shape { return cmp.Or(s.byName[name], s.others) }

// Add widens the shape so that value fits it. A plain value does not widen the types
// that a schema has named, since it may be from an answer that was refused.
func (s *Shape) Add(value Node) {
	if !s.typed || value.Kind == Object || value.Kind == Array {
		s.addKind(value.Kind)
	}
	var previous *Shape
	for _, member := range value.Members() {
		previous = s.member(member.Name, previous)
		previous.Add(member)
	}
	for _, item := range value.Items() {
		s.Item.Add(item)
	}
}

func (s *Shape) addKind(kind Kind) {
	if kind == Absent || s.Has(kind) {
		return
	}
	s.Kinds = append(s.Kinds, kind)
	if kind == Array {
		s.Item = &Shape{}
	}
}

// member returns the shape of a member. A new one goes after previous, so a member
// that the first records leave out still stands where the others have it.
func (s *Shape) member(name string, previous *Shape) *Shape {
	if known := s.byName[name]; known != nil {
		return known
	}
	if s.byName == nil {
		s.byName = map[string]*Shape{}
	}
	added := &Shape{Name: name}
	s.byName[name] = added
	at := len(s.Members)
	if previous != nil {
		at = slices.Index(s.Members, previous) + 1
	}
	s.Members = slices.Insert(s.Members, at, added)
	return added
}

// ShapeOf returns the types, properties and items that a JSON Schema names. It follows
// references within the schema, but not in a circle. Without a schema it is the zero Shape.
func ShapeOf(schema []byte) *Shape {
	parsed, _ := Parse(schema) // what is not JSON names nothing
	shape := &Shape{}
	shape.addSchema(parsed, parsed, []string{"#"})
	return shape
}

// maxReferences is how many references are followed one within another.
const maxReferences = 8

func (s *Shape) addSchema(root, schema Node, followed []string) {
	types := schema.Member("type")
	choices := schema.Member("enum").Items()
	if only := schema.Member("const"); only.Kind != Absent {
		choices = []Node{only}
	}
	for _, name := range append([]Node{types}, types.Items()...) {
		kind := Kind(strings.Replace(name.Text, "integer", "number", 1))
		s.addKind(kind)
		s.Free = s.Free || (kind == String || kind == Number) && len(choices) == 0
		if kind == String && len(choices) == 0 {
			s.texts = s.texts || !isDecimalPattern(schema.Member("pattern").Text)
			s.Decimal = !s.texts
		}
	}
	for _, choice := range choices {
		s.addKind(choice.Kind)
		s.Choices = append(s.Choices, choice.Text)
	}
	s.typed = s.typed || types.Kind != Absent
	s.Date = s.Date || schema.Member("format").Text == "date"
	for _, property := range schema.Member("properties").Members() {
		s.addKind(Object)
		member := s.member(property.Name, nil)
		member.Presence = cmp.Or(member.Presence, Optional)
		member.addSchema(root, property, followed)
	}
	if others := schema.Member("additionalProperties"); others.Kind == Object {
		s.others = cmp.Or(s.others, &Shape{})
		s.others.addSchema(root, others, followed)
	}
	if items := schema.Member("items"); items.Kind == Object {
		s.addKind(Array)
		s.Item.addSchema(root, items, followed)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		for _, part := range schema.Member(keyword).Items() {
			s.addSchema(root, part, followed)
		}
	}
	reference, _ := url.PathUnescape(schema.Member("$ref").Text) // one that is malformed is not followed
	if strings.HasPrefix(reference, "#/") && !slices.Contains(followed, reference) && len(followed) <= maxReferences {
		s.addSchema(root, root.At(reference[1:]), append(followed, reference))
	}
	for _, name := range schema.Member("required").Items() {
		s.member(name.Text, nil).Presence = Required
	}
}
