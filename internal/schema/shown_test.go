package schema_test

import (
	"cmp"
	"strings"
	"testing"
)

var shownCases = []struct {
	name, schema string
	shown        string // empty for the schema itself
	lossy        bool
}{
	{name: "a plain schema is sent as it is", schema: `{` + draft7 + `"$id":"x","type":"object","properties":{"b":{"const":"x"},"a":{"enum":["y"]}},"required":["a"],"additionalProperties":false}`},
	{name: "so is a recursive one", schema: `{"anyOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"type":"array","minItems":1,"items":{"oneOf":[{"$ref":"#"},{"$ref":"#/$defs/a"}]}}}}`},
	{name: "an enum gets its type", schema: `{"enum":[1,18446744073709551615]}`, shown: `{"enum":[1,18446744073709551615],"type":"integer"}`},
	{name: "or its types", schema: `{"enum":[1.5,null,true,"a"]}`, shown: `{"enum":[1.5,null,true,"a"],"type":["number","null","boolean","string"]}`},
	{name: "so does a const", schema: `{"const":false}`, shown: `{"enum":[false],"type":"boolean"}`},
	{name: "an array may hold anything", schema: `{"type":"array"}`, shown: `{"items":{},"type":"array"}`},
	{name: "true is not a string", schema: `{"properties":{"a":true}}`, shown: `{"properties":{"a":{}}}`},
	{name: "an unused definition costs nothing", schema: `{"type":"string","$defs":{"a":{"minimum":1}}}`, shown: `{"type":"string"}`},
	{name: "a bound is lost", schema: `{"type":"integer","minimum":1}`, shown: `{"type":"integer"}`, lossy: true},
	{name: "a property may be named like a keyword", schema: `{"properties":{"minimum":{"type":"null"},"$id":{}}}`},
	{name: "false is lost", schema: `{"properties":{"a":false}}`, shown: `{"properties":{"a":{}}}`, lossy: true},
	{name: "a description without a type is lost", schema: `{"properties":{"a":{"description":"Anything."}}}`, lossy: true},
	{name: "array-form items are lost", schema: `{` + draft7 + `"type":"array","items":[{"type":"string"}]}`, shown: `{"items":{},"type":"array"}`, lossy: true},
	{name: "items go with prefixItems", schema: `{"type":"array","prefixItems":[{}],"items":{"type":"null"}}`, shown: `{"items":{},"type":"array"}`, lossy: true},
	{name: "additionalProperties goes with patternProperties", schema: `{"type":"object","patternProperties":{"a":{}},"additionalProperties":false}`, shown: `{"type":"object"}`, lossy: true},
	{name: "an integer beyond 64 bits is lost", schema: `{"type":"integer","enum":[18446744073709551616]}`, shown: `{"type":"integer"}`, lossy: true},
	{name: "a count with a fraction is lost", schema: `{"type":"array","items":{},"minItems":1.0}`, shown: `{"items":{},"type":"array"}`, lossy: true},
	{
		name: "branches that lose their rules may overlap", lossy: true,
		schema: `{"oneOf":[{"type":"integer","minimum":9},{"type":"integer","maximum":1}]}`, shown: `{"anyOf":[{"type":"integer"},{"type":"integer"}]}`,
	},
	{
		name: "a reference under another $id is lost", lossy: true,
		schema: `{"items":{"$id":"inner","items":{"$ref":"#"}}}`, shown: `{"items":{"items":{}}}`,
	},
	{name: "deep structure is lost", schema: nest(51, `{"items":`, `{"type":"null"}`, "}"), shown: nest(51, `{"items":`, "{}", "}"), lossy: true},
	{name: "a big schema is lost", schema: `{"type":"string","description":"` + strings.Repeat("x", 5000) + `"}`, lossy: true},
}

func TestWhatCodexIsShown(t *testing.T) {
	for _, c := range shownCases {
		t.Run(c.name, func(t *testing.T) {
			s := compile(t, c.schema)
			want := cmp.Or(c.shown, c.schema)
			if string(s.Shown) != want || s.Lossy != c.lossy {
				t.Errorf("got  %s, lossy %t\nwant %s, lossy %t", s.Shown, s.Lossy, want, c.lossy)
			}
		})
	}
}
