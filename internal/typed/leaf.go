package typed

import (
	"cmp"
	"encoding"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/invopop/jsonschema"

	"github.com/codex-terra/terra/internal/schema"
)

const (
	// quotedInteger gives each integer one spelling, so that two keys cannot be one.
	quotedInteger = `^(0|-?[1-9][0-9]*)$`
	quotedNumber  = `^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`
	// plainDecimal has no exponent: adding 1 to 1e999999999 would take gigabytes.
	plainDecimal = `^-?[0-9]+(\.[0-9]+)?$`
	clock        = `([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?`
)

// A leaf is the Go type behind a schema that has no parts.
type leaf struct {
	reflect.Type
	foreign bool // see deriver
	quoted  bool // a number with the ",string" option
	tagged  bool // its format is from a tag
}

func (l leaf) spellsNumber() bool {
	if l.Type == nil || l.quoted {
		return l.quoted
	}
	t := l.Type
	if t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Anonymous {
		t = t.Field(0).Type
	}
	return formOf(t) == decimalForm
}

func setFormat(s *site, t tag) error {
	l, isLeaf := s.d.leaves[s.Schema]
	if !isLeaf {
		l.Type = reflect.TypeFor[string]()
	}
	if !schema.ChecksFormat(t.value) {
		return errors.New("no such format can be checked; use a pattern or a description")
	}
	if !l.foreign && !l.reads(t.value) {
		return fmt.Errorf("a %v cannot have this format", l.Type)
	}
	s.Format = t.value
	l.tagged = true
	s.d.leaves[s.Schema] = l
	return nil
}

// samples are of the formats whose names people also give to other layouts.
var samples = map[string]string{
	"date": `"2026-03-01"`, "date-time": `"2026-03-01T09:30:00Z"`, "time": `"09:30:00Z"`, "duration": `"PT1H"`,
}

// reads reports whether the type can be filled from a format. If not, the format
// would make a schema that no value can meet.
func (l leaf) reads(format string) bool {
	if own := formOf(l.Type); own != (form{}) && l.Type != timeType {
		return own.format == format
	}
	if samples[format] == "" {
		return l.Type != timeType
	}
	return json.Unmarshal([]byte(samples[format]), reflect.New(l.Type).Interface(), options) == nil
}

// finish has the format and the bounds of s checked. It also puts them in the description,
// since Codex drops the keywords. It runs after every tag and JSONSchemaExtend method.
func (l leaf) finish(s *jsonschema.Schema) {
	if l.Type == reflect.TypeFor[time.Duration]() && !l.foreign {
		tell(s, "In nanoseconds.")
	}
	if s.Type != "string" {
		return
	}
	l.finishFormat(s)
	if l.spellsNumber() {
		moveBounds(s)
	}
}

func (l leaf) finishFormat(s *jsonschema.Schema) {
	own := formOf(l.Type)
	if l.Type == timeType && s.Format == "time" {
		own = timeOfDayForm
	}
	ownParser := l.foreign || decodesItself(l.Type) || has[encoding.TextUnmarshaler](l.Type)
	checkable := schema.ChecksFormat(s.Format)
	switch {
	case own.pattern != "":
		if s.Pattern == "" && len(s.Enum) == 0 && (!l.foreign || l.tagged) {
			s.Pattern = own.pattern
		}
		if s.Pattern == own.pattern || s.Pattern == "" || own == decimalForm {
			tell(s, own.hint)
		}
	case checkable && (l.tagged || !ownParser):
		assertFormat(s, "format")
	case checkable && own.format != "" && !l.foreign: // what a type cannot hold is a violation of its type
		assertFormat(s, "type")
	}
	if checkable && s.Extras[schema.FormatKeyword] == nil { // the type's own parser decides
		setExtra(s, schema.FormatKeyword, false)
	}
}

func assertFormat(s *jsonschema.Schema, violates string) {
	setExtra(s, schema.FormatKeyword, violates)
	tell(s, cmp.Or(formatHints[s.Format], "Format: "+s.Format+"."))
}

// moveBounds puts the bounds of a number in quotes where they have an effect.
func moveBounds(s *jsonschema.Schema) {
	rules := map[string]stdjson.Number{}
	var words []string
	for _, b := range []struct {
		keyword, words string
		value          *stdjson.Number
	}{
		{"minimum", "at least", &s.Minimum}, {"exclusiveMinimum", "more than", &s.ExclusiveMinimum},
		{"maximum", "at most", &s.Maximum}, {"exclusiveMaximum", "less than", &s.ExclusiveMaximum},
		{"multipleOf", "a multiple of", &s.MultipleOf},
	} {
		if *b.value != "" {
			words = append(words, fmt.Sprint(b.words, " ", *b.value))
			rules[b.keyword] = *b.value
			*b.value = ""
		}
	}
	if len(rules) > 0 {
		setExtra(s, schema.NumberKeyword, rules)
		tell(s, "It must be "+strings.Join(words, " and ")+".")
	}
}

// tell adds a sentence to the description.
func tell(s *jsonschema.Schema, sentence string) {
	if s.Description != "" && !strings.HasSuffix(s.Description, ".") {
		s.Description += "."
	}
	s.Description = strings.TrimLeft(s.Description+" "+sentence, " ")
}
