package strict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// closed returns an object of these properties and no others.
func closed(properties string, required ...string) string {
	names := ""
	if len(required) > 0 {
		names = `"` + strings.Join(required, `","`) + `"`
	}
	return `{"type":"object","properties":{` + properties + `},"required":[` + names + `],"additionalProperties":false}`
}

// field returns an object whose one property, a, is required.
func field(schema string) string { return closed(`"a":`+schema, "a") }

func with(schema, keywords string) string {
	return strings.TrimSuffix(schema, "}") + "," + keywords + "}"
}

func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func nest(levels int, open, end string) string {
	return strings.Repeat(open, levels) + text + strings.Repeat(end, levels)
}

const (
	text = `{"type":"string"}`
	null = `{"type":"null"}`
)

func formOf(t *testing.T, schema string) *strict.Form {
	t.Helper()
	f, err := strict.Of([]byte(schema), strict.Options{})
	if err != nil {
		t.Fatal(err)
	}
	testenv.Equal(t, "the provider's problem", fakeserver.StrictProblem(f.Schema), "")
	return f
}

func TestForms(t *testing.T) {
	rules := field(`{"type":"number","description":"d","title":"T","maximum":12345678901234567890.10,"multipleOf":1e-2}`)
	ordered := closed(`"z":`+text+`,"a":`+text, "z", "a")
	for name, c := range map[string]struct{ schema, want string }{
		"rules keep their digits":     {rules, rules},
		"properties keep their order": {ordered, ordered},
		"no properties":               {`{"type":"object","additionalProperties":false}`, closed("")},
		"optional is nullable":        {closed(`"a":` + text), field(`{"anyOf":[` + text + `,` + null + `]}`)},
		"an enum shuts null out": {
			closed(`"a":{"type":["string","null"],"enum":["x"]}`), field(`{"anyOf":[{"type":["string","null"],"enum":["x"]},` + null + `]}`),
		},
		"an enum gets its types":         {field(`{"enum":["x",1,2,null,true]}`), field(`{"type":["string","number","null","boolean"],"enum":["x",1,2,null,true]}`)},
		"a constant":                     {field(`{"const":"x"}`), field(`{"type":"string","enum":["x"]}`)},
		"oneOf":                          {field(`{"oneOf":[` + text + `,` + null + `],"discriminator":{}}`), field(`{"anyOf":[` + text + `,` + null + `]}`)},
		"a known format stays":           {field(with(text, `"format":"date","pattern":"^2"`)), field(with(text, `"format":"date","pattern":"^2"`))},
		"Terra's own rules are not told": {field(with(text, `"x-terra-format":"date"`)), field(text)},
		"other rules are told": {
			field(with(text, `"description":"Site.","format":"uri","pattern":"^(?!x)","default":"y"`)),
			field(with(text, `"description":"Site. (format: \"uri\"; pattern: \"^(?!x)\"; default: \"y\")"`)),
		},
		"a bound of draft 4 is told": {
			field(`{"type":"integer","minimum":1,"exclusiveMinimum":true}`),
			field(`{"type":"integer","description":"(exclusiveMinimum: true)","minimum":1}`),
		},
		"a bound of another type is told": {field(with(text, `"minimum":1`)), field(with(text, `"description":"(minimum: 1)"`))},
		"a described reference": {
			with(field(`{"$ref":"#/definitions/A%20b","description":"d"}`), `"definitions":{"A b":`+text+`,"unused":{}}`),
			with(field(`{"anyOf":[{"$ref":"#/$defs/A_b"}],"description":"d"}`), `"$defs":{"A_b":`+text+`}`),
		},
		"references to two places of one name": {
			with(field(`{"anyOf":[{"$ref":"#/x/0"},{"$ref":"#/y/0"}]}`), `"x":[`+text+`],"y":[`+null+`]`),
			with(`{"type":"object","description":"(x: [{\"type\":\"string\"}]; y: [{\"type\":\"null\"}])",`+
				field(`{"anyOf":[{"$ref":"#/$defs/0"},{"$ref":"#/$defs/0-1"}]}`)[17:], `"$defs":{"0":`+text+`,"0-1":`+null+`}`),
		},
		"a root that is a reference": {
			`{"$schema":"x","$id":"urn:a","$ref":"#/$defs/N","$defs":{"N":` + closed(`"a":{"$ref":"#/$defs/N"}`) + `}}`,
			field(`{"anyOf":[{"$ref":"#"},` + null + `]}`),
		},
		"a root that is no object":   {text, closed(`"answer":`+text, "answer")},
		"a root that may be null":    {`{"anyOf":[` + closed("") + `,` + null + `]}`, closed(`"answer":{"anyOf":[`+closed("")+`,`+null+`]}`, "answer")},
		"the wrapper's name is free": {`{"type":"array","items":` + closed(`"answer":`+text, "answer") + `}`, closed(`"answer_":{"type":"array","items":`+closed(`"answer":`+text, "answer")+`}`, "answer_")},
		"null and missing differ": {
			closed(`"a":{"enum":[null]}`),
			field(`{"anyOf":[{"type":"null","enum":[null]},{"type":"object","description":"Give this to leave the property out.",` +
				closed(`"omitted":`+null, "omitted")[17:] + `]}`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := string(formOf(t, c.schema).Schema); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestWhatHasNoForm(t *testing.T) {
	maybe := closed(`"a":` + text)
	nullable := field(`{"type":["string","null"]}`)
	for _, c := range []struct{ schema, cause string }{
		{`{"type":"object","properties":{"a":` + text + `}}`, "not listed"},
		{`{"type":"object","additionalProperties":` + text + `}`, "not listed"},
		{field(`{}`), `"/properties/a": a value has no stated type`},
		{field(`true`), "no stated type"},
		{field(`{"type":"array"}`), "no stated type"},
		{field(`{"type":"array","items":[` + text + `]}`), "no stated type"},
		{field(with(text, `"not":{"const":"x"}`)), `"not"`},
		{with(maybe, `"minProperties":1`), `"minProperties"`},
		{field(`{"allOf":[` + text + `,` + text + `]}`), "several schemas"},
		{field(`{"anyOf":[` + text + `],"oneOf":[` + text + `]}`), "several schemas"},
		{with(maybe, `"oneOf":[{"required":["a"]}]`), "several schemas"},
		{field(`{"enum":[[1]]}`), "cannot list"},
		{field(`{"const":"a\"b"}`), "cannot list"},
		{closed(`"a\nb":` + text), "cannot spell"},
		{field(`{"$ref":"#anchor"}`), "not a pointer"},
		{field(`{"$ref":"other#/a"}`), "not a pointer"},
		{field(with(text, `"$id":"urn:b"`)), "address of its own"},
		{with(field(`{"$ref":"#/$defs/b/items"}`), `"$defs":{"b":{"$id":"urn:b","items":`+text+`}}`), "no stated type"},
		{field(strings.Replace(nest(8, `{"type":"array","items":`, `}`), text, closed(`"a":`+null), 1)), "10 levels"}, // with its marker
		{`{"anyOf":[` + maybe + `,` + nullable + `]}`, "told apart"},
		{`{"anyOf":[{"type":"array","items":` + maybe + `},{"type":"array","items":` + nullable + `}]}`, "told apart"},
		{`{"anyOf":[` + closed(`"k":{"enum":["x","y"]},"a":`+text, "k") + `,` + closed(`"k":{"const":"y"},"a":`+null, "k", "a") + `]}`, "told apart"},
		{`{"anyOf":[` + list(256, `{"const":%d}`) + `]}`, "more than 256 parts"},
		{field(nest(60, `{"anyOf":[`, `]}`)), "too deep"},
	} {
		if _, err := strict.Of([]byte(c.schema), strict.Options{}); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.200s: got %v, want %q", c.schema, err, c.cause)
		}
	}
}

// The provider's check and the rewriting each know the limits, and must agree.
func TestLimits(t *testing.T) {
	properties := func(n int, name string) string {
		return `{"type":"object","properties":{` + list(n, name+`:`+text) + `},"required":[` + list(n, name) + `],"additionalProperties":false}`
	}
	enum := func(values string) string { return field(`{"type":"string","enum":[` + values + `]}`) }
	for name, schema := range map[string]func(more int) string{
		"properties":  func(more int) string { return properties(5000+more, `"%d"`) },
		"levels":      func(more int) string { return field(nest(9+more, `{"type":"array","items":`, `}`)) },
		"enum values": func(more int) string { return enum(list(1000+more, `"%d"`)) },
		"characters":  func(more int) string { return enum(`"` + strings.Repeat("x", 119_999+more) + `"`) },
		"a long enum": func(more int) string { return enum(list(250+more, `"%060d"`)) },
	} {
		t.Run(name, func(t *testing.T) {
			formOf(t, schema(0))
			_, err := strict.Of([]byte(schema(1)), strict.Options{})
			testenv.Equal(t, "refused", err != nil, true)
			testenv.Equal(t, "refused by the provider", fakeserver.StrictProblem([]byte(schema(1))) != "", true)
		})
	}
}

func TestRestore(t *testing.T) {
	pair := closed(`"a":`+text+`,"n":{"type":["number","null"]}`, "n")
	tagged := `{"oneOf":[` + closed(`"k":{"const":"x"},"a":`+text, "k") + `,` + closed(`"k":{"const":"y"},"a":`+null, "k", "a") + `]}`
	for _, c := range []struct{ name, schema, answer, want string }{
		{"digits and escapes", pair, "{\"a\": \"\\u00e9\",\n\"n\": 1.10E400}", `{"a":"\u00e9","n":1.10E400}`},
		{"only the optional null goes", pair, `{"a":null,"n":null}`, `{"n":null}`},
		{"a null of its own stays", closed(`"a":` + null), `{"a":null}`, `{"a":null}`},
		{"a marker goes", closed(`"a":` + null), `{"a":{"omitted": null}}`, `{}`},
		{"a marker is never a value", closed(`"omitted":` + null), `{"omitted":{"omitted_":null}}`, `{}`},
		{"a tag picks the first branch", tagged, `{"answer":{"k":"x","a":null}}`, `{"k":"x"}`},
		{"a tag picks the second branch", tagged, `{"answer":{"k":"y","a":null}}`, `{"k":"y","a":null}`},
		{"no branch fits", tagged, `{"answer":{"k":"z","a":null}}`, `{"k":"z","a":null}`},
		{"no wrapper", tagged, `{"k":"x"}`, `{"k":"x"}`},
		{"more than the wrapper", tagged, `{"answer":1,"b":2}`, `{"answer":1,"b":2}`},
		{"an unknown name stays", pair, `{"a":null,"b":null}`, `{"b":null}`},
		{"another type", pair, `[null]`, `[null]`},
		{"a repeated name", pair, `{"a":null,"a":"x"}`, `{"a":null,"a":"x"}`},
		{"broken", pair, `{"a":null, `, `{"a":null, `},
	} {
		testenv.Equal(t, c.name, string(formOf(t, c.schema).Restore([]byte(c.answer))), c.want)
	}
	testenv.Equal(t, "pointer", formOf(t, pair).Root(), "")
	testenv.Equal(t, "wrapped pointer", formOf(t, tagged).Root(), "/answer")
}

func TestNullIsAbsent(t *testing.T) {
	f := testenv.Must(strict.Of([]byte(closed(`"a":{"type":["string","null"]}`)), strict.Options{NullIsAbsent: true}))
	testenv.Equal(t, "form", string(f.Schema), field(`{"type":["string","null"]}`))
	testenv.Equal(t, "restored", string(f.Restore([]byte(`{"a":null}`))), `{}`)
}
