package typed_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/codex-terra/terra/internal/typed"
)

type (
	conventional struct {
		Base2
		Text     string          `json:"text" jsonschema:"title=T,description=D,minLength=1,maxLength=9,pattern=^a,default=a,example=b,example=c,readOnly=true"`
		Count    int             `json:"count,omitempty" jsonschema:"required,minimum=1,exclusiveMaximum=9,multipleOf=2,enum=2,enum=4,default=2,anchor=n"`
		Flag     bool            `json:"flag,omitzero" jsonschema:"default=true" jsonschema_description:"Yes, or no"`
		List     []string        `jsonschema:"minItems=1,maxItems=2,uniqueItems=true,enum=a,pattern=^a,default=a,default=b"`
		Either   any             `json:",omitempty" jsonschema:"oneof_type=string;integer,oneof_required=one"`
		Or       any             `json:",omitempty" jsonschema:"anyof_type=string;null,oneof_required=two,anyof_required=three"`
		Refs     []any           `jsonschema:"oneof_ref=#/$defs/priority;#/$defs/codes,oneof_required=two"`
		Ref      any             `jsonschema:"anyof_ref=#/$defs/priority"`
		Retyped  any             `jsonschema:"maxLength=3,type=string"`
		Extra    int             `jsonschema_extras:"minimum=3,x-unit=kg,x-tags=a,x-tags=b,x-on=true"`
		Priority priority        `jsonschema:"description=Beside the reference"`
		Raw      json.RawMessage `json:"raw"`
		Codes    codes
		Alias    aliased
		Bytes    []byte
		Pair     [2]float64
		Open     map[string]any
		ByNumber byNumber
		Swapped  swapped
		Skipped  int `jsonschema:"-"`
	}
	Base2    struct{ Inner struct{ N int } }
	aliased  struct{ N int }
	byNumber map[int]string
	swapped  struct{ A, B int }
)

func (aliased) JSONSchemaAlias() any { return codes{} }

func (byNumber) JSONSchemaExtend(s *jsonschema.Schema) {
	s.PatternProperties["^[0-9]+$"].Pattern = "^a"
}

func (swapped) GetFieldDocString(field string) string { return "About " + field }

func (swapped) JSONSchemaProperty(name string) any {
	if name == "A" {
		return 1.5
	}
	return nil
}

func (conventional) JSONSchemaExtend(s *jsonschema.Schema) {
	s.Description = "The whole."
	s.Properties.Value("text").MaxLength = new(uint64(7))
	s.Properties.Value("List").Items.Title = s.Properties.Value("Codes").Ref
	s.Properties.Delete("raw")
}

func TestInvopopsConventionsGiveInvopopsSchema(t *testing.T) {
	shape, err := typed.ShapeOf(reflect.TypeFor[conventional]())
	if err != nil {
		t.Fatal(err)
	}
	theirs := (&jsonschema.Reflector{Anonymous: true, ExpandedStruct: true}).Reflect(conventional{})
	theirs.Version = ""
	if want, _ := json.Marshal(theirs); string(shape.Schema) != string(want) {
		t.Errorf("got  %s\nwant %s", shape.Schema, want)
	}
}

type (
	weight   int
	extended struct {
		Plain weight
		Named weight  `jsonschema_description:"Of the parcel."`
		Maybe *string `jsonschema:"minLength=1"`
		Open  any     `jsonschema:"nullable"`
	}
	shared string
)

func (weight) JSONSchemaExtend(s *jsonschema.Schema) { s.Description = "In grams." }

func (extended) JSONSchemaExtend(s *jsonschema.Schema) {
	*s.Properties.Value("Maybe").MinLength = 2
	s.Properties.Value("Open").OneOf[0].Description = "Anything."
}

var sharedSchema = &jsonschema.Schema{Type: "string", Format: "email", Extras: map[string]any{"x-a": 1}}

func (shared) JSONSchema() *jsonschema.Schema { return sharedSchema }

func TestWhatAnExtendMethodSetsIsKept(t *testing.T) {
	shape, err := typed.ShapeOf(reflect.TypeFor[extended]())
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"Plain":{"type":"integer","description":"In grams."},"Named":{"type":"integer","description":"Of the parcel."},` +
		`"Maybe":{"anyOf":[{"type":"string","minLength":2},{"type":"null"}]},"Open":{"anyOf":[{"description":"Anything."},{"type":"null"}]}}`
	if !strings.Contains(string(shape.Schema), want) {
		t.Errorf("schema: %s", shape.Schema)
	}
}

func TestAMethodsOwnSchemaIsNotChanged(t *testing.T) {
	before, _ := json.Marshal(sharedSchema)
	_, err := typed.ShapeOf(tagged[shared](`jsonschema:"maxLength=9"`))
	if after, _ := json.Marshal(sharedSchema); err != nil || string(after) != string(before) {
		t.Errorf("it became %s (%v)", after, err)
	}
}
