package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Violation is one way in which a value breaks a schema. Package terra
// documents the fields. Only a violation with a Keyword quotes the value.
type Violation struct {
	Pointer, Keyword, Message string
}

// violations returns the leaves of an error tree, in a stable order.
func violations(root *jsonschema.ValidationError) []Violation {
	printer := message.NewPrinter(language.English)
	var found []Violation
	visited := 0
	var walk func(*jsonschema.ValidationError)
	walk = func(e *jsonschema.ValidationError) {
		for _, cause := range e.Causes {
			if visited < maxViolations {
				walk(cause)
			}
		}
		if len(e.Causes) > 0 {
			return
		}
		visited++
		var pointer jsontext.Pointer
		for _, token := range e.InstanceLocation {
			pointer = pointer.AppendToken(token)
		}
		keyword := "schema"
		if path := e.ErrorKind.KeywordPath(); len(path) > 0 {
			keyword = path[0]
		}
		found = append(found, Violation{string(pointer), keyword, shorten(e.ErrorKind.LocalizedString(printer))})
	}
	walk(root)
	slices.SortFunc(found, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Pointer, b.Pointer), cmp.Compare(a.Keyword, b.Keyword), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(found)
}

// shorten cuts the middle out of a long message. The validator quotes the whole
// value first and names the rule last.
func shorten(text string) string {
	const keep = 200
	if len(text) > 2*keep {
		text = text[:keep] + "…" + text[len(text)-keep:]
	}
	return strings.ToValidUTF8(text, "")
}
