package schema_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`

func compile(tb testing.TB, text string) *schema.Schema {
	tb.Helper()
	s, err := schema.Compile(tb.Context(), []byte(text))
	if err != nil {
		tb.Fatalf("%v: %.300s", err, text)
	}
	return s
}

func validate(tb testing.TB, s *schema.Schema, value string) []schema.Violation {
	tb.Helper()
	violations, err := s.Validate(tb.Context(), []byte(value))
	if err != nil {
		tb.Fatal(err)
	}
	return violations
}

func wantRefusal(tb testing.TB, text, message string) error {
	tb.Helper()
	_, err := schema.Compile(tb.Context(), []byte(text))
	if err == nil || !strings.Contains(err.Error(), message) || len(err.Error()) > 1000 {
		tb.Fatalf("error: %.1200v\nwant a short one with: %s", err, message)
	}
	return err
}

// list joins n items with commas. In item, "#N" stands for its index and "#M" for the next.
func list(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.NewReplacer("#N", fmt.Sprint(i), "#M", fmt.Sprint(i+1)).Replace(item)
	}
	return strings.Join(items, ",")
}

func nest(n int, before, core, after string) string {
	return strings.Repeat(before, n) + core + strings.Repeat(after, n)
}

func TestSavedSchemasBehaveLikeCleanOnes(t *testing.T) {
	const body = `{
	%s"properties": {"n": {"$ref": "#/TABLE/small"}},
	"TABLE": {"small": {"type": "integer", "maximum": 9}}
}
`
	headers := []string{""}
	for _, draft := range []string{"draft-04/", "draft-06/", "draft-07/", "draft/2019-09/", "draft/2020-12/", ""} {
		for _, form := range []string{"http://%sschema", "http://%sschema#", "https://%sschema", "https://%sschema#"} {
			headers = append(headers, fmt.Sprintf(`"$schema": "`+form+`",`, "json-schema.org/"+draft))
		}
	}
	want := []schema.Violation{{Pointer: "/n", Keyword: "maximum", Message: "got 10, want at most 9"}}
	for _, header := range headers {
		for _, table := range []string{"$defs", "definitions"} {
			clean := strings.ReplaceAll(fmt.Sprintf(body, header), "TABLE", table)
			for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n")} {
				s := compile(t, text)
				if good, bad := validate(t, s, `{"n":9}`), validate(t, s, `{"n":10}`); good != nil || !reflect.DeepEqual(bad, want) {
					t.Errorf("%q: violations %v and %v", text, good, bad)
				}
				if got := string(s.Original); got != strings.Join(strings.Fields(clean), "") {
					t.Errorf("%q: Original = %q", text, got)
				}
			}
		}
	}
}

func TestTheDraftDecidesTheRules(t *testing.T) {
	for _, c := range []struct {
		name, schema, value string
		valid               bool
	}{
		{"format is checked by default", `{"format":"email"}`, `"x"`, false},
		{"format is a rule in draft 7", `{` + draft7 + `"format":"email"}`, `"x"`, false},
		{"or with our keyword", `{"format":"email","x-terra-format":"format"}`, `"x"`, false},
		{"which is for strings", `{"format":"email","x-terra-format":"format","x-terra-number":{"minimum":2}}`, `1`, true},
		{"a number may be quoted", `{` + draft7 + `"x-terra-number":{"minimum":2}}`, `"1.9"`, false},
		{"a regex may look ahead", `{` + draft7 + `"format":"regex"}`, `"(?=a)"`, true},
		{"a regex may be a value", `{` + draft7 + `"format":"regex"}`, `"a+"`, true},
		{"a broken regex may not", `{` + draft7 + `"format":"regex"}`, `"("`, false},
		{"draft 4 has boolean bounds", `{"$schema":"http://json-schema.org/draft-04/schema#","maximum":1,"exclusiveMaximum":true}`, `1`, false},
		{"draft 7 ignores what is beside a $ref", `{` + draft7 + `"$ref":"#/definitions/a","const":1,"definitions":{"a":{}}}`, `2`, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := validate(t, compile(t, c.schema), c.value); (got == nil) != c.valid {
				t.Errorf("violations = %v", got)
			}
		})
	}
}

func TestARefusalGivesPlaceAndCause(t *testing.T) {
	for _, c := range []struct{ name, schema, message string }{
		{"nothing", " \n", "no JSON value"},
		{"a boolean", "true", "must be a JSON object"},
		{"a schema in a string", `"{}"`, "must be a JSON object"},
		{"a trailing comma", "{\r\n\"é\": 1,\r\n}", "line 2, column 7"},
		{"a comment", "{\n  // why\n}", `line 2, column 3 (at ""): invalid character '/'`},
		{"a cut file", `{"properties":{"a":`, `(at "/properties/a"): unexpected EOF`},
		{"two values", "{}\n{}", "line 2, column 2"},
		{"a repeated key", `{"type":"object","type":"array"}`, `(at "/type"): duplicate`},
		{"UTF-16", "\xff\xfe{\x00}\x00", "save it as UTF-8"},
		{"Latin-1", "{\n\"title\":\"caf\xe9\"}", `line 2, column 13 (at "/title"): invalid UTF-8; save it as UTF-8`},
		{"a misspelt type", `{"properties":{"a":{"type":"int"}}}`, `at "/properties/a/type": value must be one of`},
		{"a fault under draft 7's items", `{` + draft7 + `"items":{"minimum":"1"}}`, `at "/items/minimum": got string, want number`},
		{"a fault in draft 7's $defs", `{` + draft7 + `"$ref":"#/$defs/a","$defs":{"a":{"minimum":"1"}}}`, `at "/$defs/a/minimum"`},
		{"draft 3's required", `{"properties":{"a":{"required":true}}}`, `at "/properties/a/required": got boolean, want array`},
		{"array-form items without a draft", `{"items":[{}]}`, `use "prefixItems"`},
		{"a broken pattern", `{"properties":{"a":{"pattern":"(?=a"}}}`, `at "/properties/a/pattern": '(?=a' is not valid regex`},
		{"a broken pattern for names", `{"patternProperties":{"[a":{}}}`, "unterminated [] set"},
		{"a fault in our keyword", `{"x-terra-number":{"minimum":"1"}}`, `at "/x-terra-number/minimum"`},
		{"an unknown draft", `{"$schema":"http://json-schema.org/draft-03/schema#"}`, "supported draft (4, 6, 7"},
		{"a missing definition", `{"$ref":"#/$defs/a"}`, `"#/$defs/a" not found`},
		{"another file", `{"$ref":"address.json"}`, `"address.json", which is neither in this schema`},
		{"a $ref to itself", `{"$ref":"#"}`, `at "": a $ref leads back here`},
		{"a cycle of definitions", `{"items":{"$ref":"#/$defs/a"},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/b"}]},"b":{"not":{"$ref":"#/$defs/a"}}}}`, `at "/$defs/a": a $ref leads back`},
		{"a cycle of dependencies", `{` + draft7 + `"dependencies":{"a":{"$ref":"#"},"b":["a"]}}`, "a $ref leads back"},
	} {
		t.Run(c.name, func(t *testing.T) { _ = wantRefusal(t, c.schema, c.message) })
	}
}

func TestASchemaReadsNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("other.json", []byte(`{"const":"secret"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	folder := "file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/"
	for _, text := range []string{
		`{"$ref":"other.json"}`,
		`{"$ref":"DIRother.json"}`,
		`{"$dynamicRef":"DIRother.json"}`,
		`{"$schema":"DIRother.json"}`,
		`{"$id":"DIR","$ref":"other.json"}`,
		`{"$defs":{"a":{"$id":"a","$schema":"DIRother.json"}}}`,
	} {
		err := wantRefusal(t, strings.ReplaceAll(text, "DIR", folder), "nothing is ever fetched")
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestViolationsSayWhatToCorrect(t *testing.T) {
	for _, c := range []struct{ name, schema, value, want string }{
		{
			"all of them, in order", `{"required":["z"],"additionalProperties":{"type":"string"}}`, `{"b/~":1,"a":null}`,
			`[{ required missing property 'z'} {/a type got null, want string} {/b~1~0 type got number, want string}]`,
		},
		{
			"numbers are exact", `{"maximum":9007199254740992}`, `9007199254740993`,
			`[{ maximum got 9007199254740993, want at most 9007199254740992}]`,
		},
		{
			"so are fractions", `{"minimum":1000.5,"exclusiveMinimum":2,"exclusiveMaximum":0,"multipleOf":0.1}`, `0.25`,
			`[{ exclusiveMaximum got 0.25, want less than 0} { exclusiveMinimum got 0.25, want more than 2} ` +
				`{ minimum got 0.25, want at least 1000.5} { multipleOf got 0.25, want a multiple of 0.1}]`,
		},
		{
			"a fault in an optional object is not a call for null", `{"anyOf":[{"required":["a"]},{"type":"null"}]}`, `{}`,
			`[{ required missing property 'a'}]`,
		},
		{
			"a value of neither type hears of both", `{"anyOf":[{"type":"string"},{"type":"null"}]}`, `1`,
			`[{ type got number, want null} { type got number, want string}]`,
		},
		{
			"a bad name is found in its own object", `{"items":{"propertyNames":{"maxLength":1}}}`, `[{"ab":1},{"c":1}]`,
			`[{/0 propertyNames the name "ab" is not allowed: maxLength: got 2, want 1}]`,
		},
		{"contains blames no item", `{"contains":{"const":3}}`, `[1,2]`, `[{ contains no items match contains schema}]`},
		{"equal items may be spelt differently", `{"uniqueItems":true}`, `[1.5,{"a":1,"b":[10]},"3.2",3.2,{"b":[1e1],"a":1.0}]`, `[{ uniqueItems items at 1 and 4 are equal}]`},
		{"not is named", `{"not":{}}`, `1`, `[{ not the value matches what "not" rules out}]`},
		{"false is named", `{"items":false}`, `[1]`, `[{/0 false no value is allowed here}]`},
		{"a dynamic cycle is named", `{"$dynamicAnchor":"a","$dynamicRef":"#a"}`, `1`, `[{ $ref the schema's references form a cycle}]`},
		{"a repeated key hides nothing", `{"type":"object"}`, `{"a":1,"a":2}`, `[{/a  duplicate object member name}]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := fmt.Sprint(validate(t, compile(t, c.schema), c.value)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestOneSchemaValidatesConcurrently(t *testing.T) {
	s := compile(t, `{"items":{"pattern":"^a+$"},"uniqueItems":true}`)
	var running sync.WaitGroup
	for n := range 8 {
		running.Go(func() {
			for range 50 {
				if got, err := s.Validate(t.Context(), []byte("["+list(n, `"b#N"`)+"]")); len(got) != n || err != nil {
					t.Errorf("%d bad items gave %v, %v", n, got, err)
				}
			}
		})
	}
	running.Wait()
}

func TestCache(t *testing.T) {
	get := func(t *testing.T, c *schema.Cache, raw []byte) *schema.Schema {
		t.Helper()
		s, err := c.Compile(t.Context(), raw)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	t.Run("compiles a schema once, and keeps none of the caller's bytes", func(t *testing.T) {
		var c schema.Cache
		raw := []byte(`{"type":"string"}`)
		first := get(t, &c, raw)
		copy(raw, `{"type":"number"}`)
		if get(t, &c, raw) == first || get(t, &c, []byte(`{"type":"string"}`)) != first || string(first.Shown) != `{"type":"string"}` {
			t.Error("the cache confused two schemas")
		}
	})
	t.Run("forgets a compilation that was canceled", func(t *testing.T) {
		var c schema.Cache
		if _, err := c.Compile(canceled(), []byte(`{"type":"null"}`)); err == nil {
			t.Fatal("no error")
		}
		get(t, &c, []byte(`{"type":"null"}`))
	})
	t.Run("keeps a schema that is in use", func(t *testing.T) {
		var c schema.Cache
		busy := get(t, &c, []byte(`{}`))
		for n := range 300 {
			if get(t, &c, fmt.Appendf(nil, `{"minimum":%d}`, n)); get(t, &c, []byte(`{}`)) != busy {
				t.Fatalf("it was dropped for schema %d", n)
			}
		}
	})
	t.Run("holds 128 schemas at most", func(t *testing.T) {
		var c schema.Cache
		var all []*schema.Schema
		for n := range 200 {
			all = append(all, get(t, &c, fmt.Appendf(nil, `{"minimum":%d}`, n)))
		}
		kept := 0
		for _, s := range all {
			if hit, _ := c.Compile(canceled(), s.Original); hit == s {
				kept++
			}
		}
		if kept != 128 {
			t.Errorf("it holds %d", kept)
		}
	})
}

func FuzzSchema(f *testing.F) {
	for _, c := range shownCases {
		f.Add(c.schema, `{"a":[1,"b",null],"c":1.5}`)
	}
	f.Add(`{"x-terra-number":{"$ref":"#"},"minimum":1,"pattern":"(?!a)"}`, `"0"`)
	f.Add(recursiveOneOf, `[[[1]]]`)
	f.Add(`{`+draft7+`"dependencies":{"a":["b"]},"propertyNames":{"format":"regex"},"items":[{"multipleOf":1e-9}]}`, `{"a":1,"(":2}`)
	f.Add(`{"$id":"a","$dynamicAnchor":"n","items":{"$dynamicRef":"#n"},"uniqueItems":true,"unevaluatedItems":false}`, `[[],[[]]]`)
	f.Add(`{"$schema":"https://json-schema.org/draft/2019-09/schema","$recursiveAnchor":true,"if":{"$recursiveRef":"#"}}`, `1e9`)
	f.Fuzz(func(t *testing.T, text, value string) {
		s, err := schema.Compile(t.Context(), []byte(text))
		if err != nil {
			if len(err.Error()) > 4096 || strings.Contains(err.Error(), "panicked") {
				t.Fatal(err)
			}
			return
		}
		if !json.Valid(s.Shown) || !json.Valid(s.Parameters) || !json.Valid(s.Original) {
			t.Fatalf("not JSON: %s or %s", s.Shown, s.Original)
		}
		violations := validate(t, s, value)
		if len(violations) > 100 || violations == nil && !json.Valid([]byte(value)) {
			t.Fatalf("%d violations", len(violations))
		}
		for _, v := range violations {
			if len(v.Message) > 403 || strings.Contains(v.Message, "panicked") {
				t.Fatal(v)
			}
		}
	})
}
