package rules

import "strings"

// Kinds is a set of the things that a value can be, apart from null.
type Kinds uint8

// A string that may spell a number is both a Number and a String.
const (
	Number Kinds = 1 << iota
	String
	Boolean
	List
	Object

	Anything = Number | String | Boolean | List | Object
)

func (k Kinds) String() string {
	var names []string
	for i, name := range []string{"a number", "a string", "true or false", "a list", "an object"} {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "null"
	}
	return strings.Join(names, " or ")
}

// A Shape is what a schema says of a value.
type Shape interface {
	Kinds() Kinds
	// Field returns the shape of a property, or nil if the schema has none of that name.
	Field(name string) Shape
	// Items returns the shape of a list's items.
	Items() Shape
}

// computed is the shape of a value that a rule works out.
type computed struct {
	kinds Kinds
	items Shape
}

func (c computed) Kinds() Kinds     { return c.kinds }
func (computed) Field(string) Shape { return nil }

func (c computed) Items() Shape {
	if c.items == nil {
		return computed{kinds: Anything}
	}
	return c.items
}
