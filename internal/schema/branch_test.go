package schema_test

import (
	"fmt"
	"testing"
)

func TestViolationsSpeakOfTheBranchThatWasMeant(t *testing.T) {
	const (
		tagged = `{"oneOf":[` +
			`{"properties":{"kind":{"const":"a"},"n":{"type":"integer"},"unit":{"enum":["g","kg"]}},"required":["kind","n","x","y"]},` +
			`{"properties":{"kind":{"const":"b"},"n":{"type":"string"},"unit":{"enum":["g","kg"]}},"required":["kind","n"]}]}`
		untagged = `{"anyOf":[{"required":["a"],"properties":{"a":{"items":{"type":"null"}}},"additionalProperties":false},` +
			`{"required":["b"],"properties":{"a":{}}},{"required":["a"],"properties":{"a":{"type":"string"}}}]}`
		sharing = `{"anyOf":[{"required":["a"],"properties":{"u":{"enum":[1,2]}}},{"required":["b"],"properties":{"u":{"enum":[1,2]}}}]}`
	)
	for _, c := range []struct{ name, schema, value, want string }{
		{"the tag outweighs the shape", tagged, `{"kind":"a","n":"1"}`, `[{ required missing properties 'x', 'y'} {/n type got string, want integer}]`},
		{"an enum is no tag", tagged, `{"kind":"b","n":"1","unit":"t"}`, `[{/unit enum value must be one of 'g', 'kg'}]`},
		{"an unknown tag hears of all", tagged, `{"kind":"c","n":1,"unit":"t"}`, `[{/kind enum value must be one of 'a', 'b'}]`},
		{"a list that all share hides no fault", sharing, `{"u":3}`, `[{ required missing property 'a'} { required missing property 'b'} {/u enum value must be one of 1, 2}]`},
		{"without a tag, names and types decide", untagged, `{"a":[1,2]}`, `[{/a/0 type got number, want null} {/a/1 type got number, want null}]`},
		{
			"names that are too many count", `{"anyOf":[{"additionalProperties":false},{"properties":{"a":{"minimum":2}}}]}`, `{"a":1}`,
			`[{/a minimum got 1, want at least 2}]`,
		},
		{
			"a tag may have several values", `{"anyOf":[{"properties":{"k":{"enum":[1,2]}}},{"properties":{"k":{"enum":[3,4]},"n":{"type":"null"}}}]}`, `{"k":3,"n":1}`,
			`[{/n type got number, want null}]`,
		},
		{
			"a type behind a reference", `{"anyOf":[{"$ref":"#/$defs/a"},{"type":"array","maxItems":0}],"$defs":{"a":{"type":"object"}}}`, `[1]`,
			`[{ maxItems maxItems: got 1, want 0}]`,
		},
		{"a literal beside an object", `{"anyOf":[{"const":"auto"},{"required":["a"]}]}`, `{}`, `[{ required missing property 'a'}]`},
		{"an optional enum", `{"anyOf":[{"type":"string","enum":["a","b"]},{"type":"null"}]}`, `"c"`, `[{ enum value must be one of 'a', 'b'}]`},
		{"two that fit", `{"oneOf":[{},{}]}`, `1`, `[{ oneOf 'oneOf' failed, subschemas 0, 1 matched}]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := fmt.Sprint(validate(t, compile(t, c.schema), c.value)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
