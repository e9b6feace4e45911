package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Note returns what the instructions must add to Parameters for the named tool,
// if anything: the rules that Codex drops, and the order of properties, which it
// sorts. A model that is to reason before it answers needs that order.
func (s *Schema) Note(tool string) string {
	if !s.Lossy {
		if len(s.orders) == 0 {
			return ""
		}
		return fmt.Sprintf("In the arguments of %s, write properties in this order: %s.", tool, strings.Join(s.orders, "; "))
	}
	subject := "Its arguments"
	if s.wrapped {
		subject = fmt.Sprintf("The value of its argument %q", envelope)
	}
	note := fmt.Sprintf("The definition of %s is abridged. %s must satisfy this JSON Schema:\n%s", tool, subject, s.Original)
	if len(s.orders) > 0 {
		note += "\nWrite properties in the order in which it lists them."
	}
	return note
}

// declaredOrders lists the names of each "properties" in a schema that sorting
// would change, outer ones first.
func declaredOrders(schema []byte) (orders []string) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(schema))
	// walk reads one value. In a table, names are the author's and not keywords.
	var walk func(table, properties bool)
	walk = func(table, properties bool) {
		open, _ := dec.ReadToken() // the guard has read them all
		kind := open.Kind()
		at := len(orders)
		if kind != '{' && kind != '[' {
			return
		}
		var names []string
		for next := dec.PeekKind(); next != '}' && next != ']'; next = dec.PeekKind() {
			var name string
			if kind == '{' {
				token, _ := dec.ReadToken()
				name = token.String()
				names = append(names, name)
			}
			walk(!table && (name == "properties" || name == "$defs" || name == "definitions"), !table && name == "properties")
		}
		_, _ = dec.ReadToken()
		if properties && !slices.IsSorted(names) {
			orders = slices.Insert(orders, at, fmt.Sprintf("%q", names))
		}
	}
	walk(false, false)
	return orders
}
