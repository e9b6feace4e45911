package typed

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/codex-terra/terra/internal/schema"
)

// A keyword is what one key of a jsonschema tag does.
type keyword struct {
	// types are the JSON types that it is a rule for. On an array that is not
	// among them, it is a rule for the items. Empty means that it is no rule, and
	// suits any field.
	types string
	flag  bool // it may go without a value
	set   func(*site, tag) error
}

// A site is the schema that a tag changes.
type site struct {
	*jsonschema.Schema
	d        *deriver
	name     string             // of the property
	parent   *jsonschema.Schema // the object that has the property
	narrowed bool               // an enum tag has replaced the values of the type
}

const (
	numbers = "number integer"
	scalars = "string number integer boolean"
)

var keywords = map[string]keyword{
	"title":       {set: text(func(s *site) *string { return &s.Title })},
	"description": {set: text(func(s *site) *string { return &s.Description })},
	"anchor":      {set: text(func(s *site) *string { return &s.Anchor })},
	"type":        {set: text(func(s *site) *string { return &s.Type })},
	"required":    {flag: true, set: boolean(func(*site) *bool { return new(bool) })}, // see property
	"nullable":    {flag: true, set: boolean(func(*site) *bool { return new(bool) })},
	"readOnly":    {flag: true, set: boolean(func(s *site) *bool { return &s.ReadOnly })},
	"writeOnly":   {flag: true, set: boolean(func(s *site) *bool { return &s.WriteOnly })},

	"rule":     {set: addRule},
	"evidence": {set: setEvidence},

	"oneof_required": {set: group(oneOf)},
	"anyof_required": {set: group(anyOf)},
	"oneof_type":     {set: typeChoice(oneOf)},
	"anyof_type":     {set: typeChoice(anyOf)},
	"oneof_ref":      {set: refChoice(oneOf)},
	"anyof_ref":      {set: refChoice(anyOf)},

	"enum":    {types: scalars, set: addEnum},
	"example": {types: scalars, set: addExample},
	"default": {types: scalars + " array", set: setDefault},

	"format":    {types: "string", set: setFormat},
	"pattern":   {types: "string", set: text(func(s *site) *string { return &s.Pattern })},
	"minLength": {types: "string", set: count(func(s *site) **uint64 { return &s.MinLength })},
	"maxLength": {types: "string", set: count(func(s *site) **uint64 { return &s.MaxLength })},

	"minimum":          {types: numbers, set: bound(func(s *site) *json.Number { return &s.Minimum })},
	"maximum":          {types: numbers, set: bound(func(s *site) *json.Number { return &s.Maximum })},
	"exclusiveMinimum": {types: numbers, set: bound(func(s *site) *json.Number { return &s.ExclusiveMinimum })},
	"exclusiveMaximum": {types: numbers, set: bound(func(s *site) *json.Number { return &s.ExclusiveMaximum })},
	"multipleOf":       {types: numbers, set: bound(func(s *site) *json.Number { return &s.MultipleOf })},

	"minItems":      {types: "array", set: count(func(s *site) **uint64 { return &s.MinItems })},
	"maxItems":      {types: "array", set: count(func(s *site) **uint64 { return &s.MaxItems })},
	"uniqueItems":   {types: "array", flag: true, set: boolean(func(s *site) *bool { return &s.UniqueItems })},
	"minProperties": {types: "object", set: count(func(s *site) **uint64 { return &s.MinProperties })},
	"maxProperties": {types: "object", set: count(func(s *site) **uint64 { return &s.MaxProperties })},
}

func text(in func(*site) *string) func(*site, tag) error {
	return func(s *site, t tag) error {
		*in(s) = t.value
		return nil
	}
}

func boolean(in func(*site) *bool) func(*site, tag) error {
	return func(s *site, t tag) error {
		value, err := strconv.ParseBool(cmp.Or(t.value, "true"))
		if err != nil {
			return errors.New("it takes true or false")
		}
		*in(s) = value
		return nil
	}
}

func count(in func(*site) **uint64) func(*site, tag) error {
	return func(s *site, t tag) error {
		n, err := strconv.ParseUint(strings.TrimSpace(t.value), 10, 64)
		if err != nil {
			return errors.New("it takes a count")
		}
		*in(s) = &n
		return nil
	}
}

func bound(in func(*site) *json.Number) func(*site, tag) error {
	return func(s *site, t tag) error {
		n, err := literal("number", t.value)
		if err == nil {
			*in(s) = n.(json.Number)
		}
		return err
	}
}

var number = regexp.MustCompile(quotedNumber)

// literal reads a tag's value as one of a JSON type.
func literal(jsonType, value string) (any, error) {
	switch trimmed := strings.TrimSpace(value); jsonType {
	case "number", "integer":
		if !number.MatchString(trimmed) {
			return nil, errors.New("it takes a number")
		}
		return json.Number(trimmed), nil
	case "boolean":
		if trimmed != "true" && trimmed != "false" {
			return nil, errors.New("it takes true or false")
		}
		return trimmed == "true", nil
	}
	return value, nil
}

func addEnum(s *site, t tag) error {
	value, err := literal(s.Type, t.value)
	if err != nil {
		return err
	}
	if l, ok := s.d.leaves[s.Schema]; ok && s.d.enumOf(l.Type) != nil {
		if !slices.ContainsFunc(s.d.enumOf(l.Type), func(v any) bool { return fmt.Sprint(v) == fmt.Sprint(value) }) {
			return fmt.Errorf("%v.Enum does not list it", l.Type)
		}
		if !s.narrowed {
			s.Enum = nil
			s.narrowed = true
		}
	}
	s.Enum = append(slices.Clip(s.Enum), value)
	return nil
}

func addExample(s *site, t tag) error {
	value, err := literal(s.Type, t.value)
	if err == nil {
		s.Examples = append(slices.Clip(s.Examples), value)
	}
	return err
}

func setDefault(s *site, t tag) error {
	if s.Type == "array" {
		items, _ := s.Default.([]any)
		s.Default = append(slices.Clip(items), t.value)
		return nil
	}
	value, err := literal(s.Type, t.value)
	if err == nil {
		s.Default = value
	}
	return err
}

// addRule gives a rule to the object that has the field, so that it can name the others.
func addRule(s *site, t tag) error {
	rules, _ := s.parent.Extras[schema.RulesKeyword].([]string)
	setExtra(s.parent, schema.RulesKeyword, append(rules, strings.TrimSpace(t.value)))
	return nil
}

func setEvidence(s *site, t tag) error {
	if t.value != "required" && t.value != "derived" {
		return errors.New("it takes required or derived")
	}
	setExtra(s.Schema, schema.EvidenceKeyword, t.value)
	return nil
}

// setExtra copies the map first, since a JSONSchema method may have returned a global.
func setExtra(s *jsonschema.Schema, key string, value any) {
	extras := map[string]any{}
	maps.Copy(extras, s.Extras)
	extras[key] = value
	s.Extras = extras
}
