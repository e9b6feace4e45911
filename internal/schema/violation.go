package schema

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Violation is one way in which a value breaks a schema. Package terra
// documents the fields. Only a violation with a Keyword quotes the value.
type Violation struct {
	Pointer, Keyword, Message string
}

// Panicked is the Keyword of a violation that is no fault of the value: the
// caller's code panicked while it checked it.
const Panicked = "panic"

// Summary words one or more violations for an error. It leaves out a message
// that can quote the value, since errors end up in logs.
func Summary(all []Violation) string {
	text := all[0].Message
	if all[0].Keyword != "" {
		text = fmt.Sprintf("%q fails at %.200q", all[0].Keyword, all[0].Pointer)
	}
	if len(all) > 1 {
		text += fmt.Sprintf(", and %d more", len(all)-1)
	}
	return text
}

// violations returns the first causes in an error tree, sorted. Wording one can
// take as long as its value is, so it stops early if ctx ends.
func violations(ctx context.Context, root *jsonschema.ValidationError) []Violation {
	var found []Violation
	for _, e := range faultsOf(ctx, root) {
		if ctx.Err() != nil {
			break
		}
		var pointer jsontext.Pointer
		for _, token := range e.InstanceLocation {
			pointer = pointer.AppendToken(token)
		}
		keyword, text := describe(e)
		found = append(found, Violation{string(pointer), keyword, Shorten(text)})
	}
	slices.SortFunc(found, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Pointer, b.Pointer), cmp.Compare(a.Keyword, b.Keyword), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(found)
}

// describe is the library's keyword and wording, except where that rounds a
// number, names no rule or leaves out the cause.
func describe(e *jsonschema.ValidationError) (keyword, text string) {
	switch k := e.ErrorKind.(type) {
	case *kind.Minimum:
		return "minimum", compare(k.Got, "at least", k.Want)
	case *kind.Maximum:
		return "maximum", compare(k.Got, "at most", k.Want)
	case *kind.ExclusiveMinimum:
		return "exclusiveMinimum", compare(k.Got, "more than", k.Want)
	case *kind.ExclusiveMaximum:
		return "exclusiveMaximum", compare(k.Got, "less than", k.Want)
	case *kind.MultipleOf:
		return "multipleOf", compare(k.Got, "a multiple of", k.Want)
	case *kind.Not:
		return "not", `the value matches what "not" rules out`
	case *kind.FalseSchema:
		return "false", "no value is allowed here"
	case *kind.RefCycle:
		return "$ref", "the schema's references form a cycle"
	case *kind.Dependency:
		keyword = "dependencies"
	case *kind.PropertyNames:
		for len(e.Causes) > 0 {
			e = e.Causes[0]
		}
		_, why := describe(e)
		return "propertyNames", fmt.Sprintf("the name %q is not allowed: %s", k.Property, why)
	default:
		keyword = append(k.KeywordPath(), "schema")[0]
	}
	return keyword, e.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}

func compare(got *big.Rat, relation string, want *big.Rat) string {
	decimal := func(n *big.Rat) string {
		places, _ := n.FloatPrec()
		return n.FloatString(places)
	}
	return fmt.Sprintf("got %s, want %s %s", decimal(got), relation, decimal(want))
}

// Shorten cuts the middle out of a long text. A message quotes the whole value
// first and names the rule last.
func Shorten(text string) string {
	const keep = 200
	if len(text) > 2*keep {
		text = text[:keep] + "…" + text[len(text)-keep:]
	}
	return strings.ToValidUTF8(text, "")
}
