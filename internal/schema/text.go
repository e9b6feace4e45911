package schema

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/message"
)

// A schema derived from a Go type has these two keywords for the rules on
// strings that JSON Schema cannot state. They travel with the schema, so they
// hold in a tool or a job as they do in Extract.
const (
	// FormatKeyword makes the "format" beside it a rule in every draft. Its value
	// is the keyword to report. With false, a schema that names no draft leaves the format unchecked.
	FormatKeyword = "x-terra-format"
	// NumberKeyword is a schema for the number that a string spells.
	NumberKeyword = "x-terra-number"
)

// formats are the library's checks, which it gives out only in a compiled schema.
var formats = sync.OnceValue(func() map[string]*jsonschema.Format {
	all := map[string]*jsonschema.Format{}
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	for _, name := range []string{
		"date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "iri", "iri-reference", "json-pointer",
		"period", "relative-json-pointer", "semver", "time", "uri", "uri-reference", "uri-template", "uuid",
	} {
		_ = c.AddResource(base+name, map[string]any{"format": name}) // MustCompile would tell
		all[name] = c.MustCompile(base + name).Format
	}
	return all
})

// ChecksFormat reports whether [FormatKeyword] can enforce a format.
func ChecksFormat(name string) bool { return name != "" && formats()[name] != nil }

// A textCheck applies the two keywords.
type textCheck struct {
	format   *jsonschema.Format
	violates string
	number   *jsonschema.Schema
}

// usualFormat returns the check of a format in a schema that names no draft. Its author
// expects "date" to give dates. A time may lack its offset there, as pydantic allows, since
// a document seldom has one.
func usualFormat(keywords map[string]any) *jsonschema.Format {
	name, _ := keywords["format"].(string)
	format := formats()[name]
	if keywords[FormatKeyword] != nil {
		return nil
	}
	if name != "date-time" && name != "time" {
		return format
	}
	return &jsonschema.Format{Name: name, Validate: func(value any) error {
		if text, ok := value.(string); ok && format.Validate(text+"Z") == nil {
			return nil
		}
		return format.Validate(value)
	}}
}

// newTextCheck returns nil for a subschema that has neither keyword.
func newTextCheck(c *jsonschema.CompilerContext, keywords map[string]any) *textCheck {
	var t textCheck
	t.violates, _ = keywords[FormatKeyword].(string)
	if t.violates != "" {
		name, _ := keywords["format"].(string)
		t.format = formats()[name]
	}
	if _, ok := keywords[NumberKeyword].(map[string]any); ok {
		t.number = c.Enqueue([]string{NumberKeyword})
	}
	if t.format == nil && t.number == nil {
		return nil
	}
	return &t
}

var numeral = regexp.MustCompile(`^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$`)

func (t *textCheck) Validate(c *jsonschema.ValidatorContext, value any) {
	text, ok := value.(string)
	if !ok {
		return
	}
	if t.format != nil {
		if err := t.format.Validate(text); err != nil {
			c.AddError(&ownError{t.violates, fmt.Sprintf("%q is not a valid %s: %v", text, t.format.Name, err)})
		}
	}
	if t.number == nil {
		return
	}
	if !isWithinLimits(text) || !numeral.MatchString(text) {
		c.AddError(&ownError{"type", fmt.Sprintf("%q is not a number of up to %d characters", text, maxNumberLength)})
	} else if invalid, ok := errors.AsType[*jsonschema.ValidationError](t.number.Validate(json.Number(text))); ok {
		for _, v := range violations(context.Background(), invalid) { // of one short number
			c.AddError(&ownError{v.Keyword, v.Message})
		}
	}
}

// An ownError is a violation of one of the keywords that Terra adds.
type ownError struct{ keyword, text string }

func (e *ownError) KeywordPath() []string                   { return []string{e.keyword} }
func (e *ownError) LocalizedString(*message.Printer) string { return e.text }
