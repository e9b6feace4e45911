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
	// is the keyword to report.
	FormatKeyword = "x-terra-format"
	// NumberKeyword is a schema for the number that a string spells.
	NumberKeyword = "x-terra-number"
)

// formats are the library's checks, which it gives out only in a compiled schema.
var formats = sync.OnceValue(func() map[string]*jsonschema.Format {
	c, all := jsonschema.NewCompiler(), map[string]*jsonschema.Format{}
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

// newTextCheck returns nil for a subschema that has neither keyword.
func newTextCheck(c *jsonschema.CompilerContext, keywords map[string]any) *textCheck {
	var t textCheck
	if t.violates, _ = keywords[FormatKeyword].(string); t.violates != "" {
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
			c.AddError(&misspelt{t.violates, fmt.Sprintf("%q is not a valid %s: %v", text, t.format.Name, err)})
		}
	}
	if t.number == nil {
		return
	}
	if !modest(text) || !numeral.MatchString(text) {
		c.AddError(&misspelt{"type", fmt.Sprintf("%q is not a number of up to %d characters", text, maxNumberLength)})
	} else if invalid, ok := errors.AsType[*jsonschema.ValidationError](t.number.Validate(json.Number(text))); ok {
		for _, v := range violations(context.Background(), invalid) { // of one short number
			c.AddError(&misspelt{v.Keyword, v.Message})
		}
	}
}

// misspelt is the error of a string that does not spell what it should.
type misspelt struct{ keyword, text string }

func (m *misspelt) KeywordPath() []string                   { return []string{m.keyword} }
func (m *misspelt) LocalizedString(*message.Printer) string { return m.text }
