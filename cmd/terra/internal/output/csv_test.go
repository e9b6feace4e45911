package output

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestColumns(t *testing.T) {
	const closed = `"additionalProperties":false,`
	for _, c := range []struct{ claim, schema, value, columns, cells string }{
		{"in the schema's order", `{` + closed + `"properties":{"z":{},"a":{},"m":{}}}`, `{"a":null,"m":true,"z":[1, "x"]}`, "z,a,m", `"[1,""x""]",,true`},
		{"numbers keep their digits", `{` + closed + `"properties":{"a":{},"b":{},"c":{}}}`, `{"a":12345678901234567890,"b":-19.90,"c":1e400}`, "a,b,c", "12345678901234567890,-19.90,1e400"},
		{"no member is lost", `{"properties":{"a":{}}}`, `{"x":1,"a":2,"y":"z"}`, "a,other", `2,"{""x"":1,""y"":""z""}"`},
		{"objects are spread", `{"$ref":"#/$defs/A","$defs":{"A":{` + closed + `"properties":{"to":{"$ref":"#/$defs/B"}}},"B":{` + closed + `"type":["object","null"],"properties":{"city":{}}}}}`, `{"to":{"city":"Oslo"}}`, "to.city", "Oslo"},
		{"what may be no object has a place", `{` + closed + `"properties":{"to":{` + closed + `"type":["object","string"],"properties":{"city":{}}}}}`, `{"to":"me"}`, "to.city,to.other", ",me"},
		{"recursion ends", `{"$ref":"#/$defs/A","$defs":{"A":{` + closed + `"type":"object","properties":{"a":{"$ref":"#/$defs/A"}}}}}`, `{"a":{"a":{"a":{"a":{}}}}}`, "a.a.a", `"{""a"":{}}"`},
		{"a union is one cell", `{"oneOf":[{}]}`, `{"a":1}`, "value", `"{""a"":1}"`},
		{"names do not collide or run", `{` + closed + `"properties":{"Source":{},"key":{},"=x":{}}}`, `{}`, "value.Source,value.key,'=x", ",,"},
	} {
		t.Run(c.claim, func(t *testing.T) {
			f := NewCSV(jsontext.Value(c.schema), false)
			testenv.Equal(t, "header", string(f.header()), "\ufeffsource,"+c.columns+",error,warnings,cents,usage,key\n")
			line := testenv.Must(f.Encode(Record{Source: "s", Value: jsontext.Value(c.value), Cents: new("0.10"), Key: "k"}))
			testenv.Equal(t, "row", string(line), "s,"+c.cells+",,,0.10,,k\n")
		})
	}
}

func TestTextStaysText(t *testing.T) {
	f := NewCSV(jsontext.Value(`{"additionalProperties":false,"properties":{"a":{}}}`), true)
	row := func(text string) string {
		value := jsontext.Value(`{"a":` + string(testenv.Must(jsontext.AppendQuote(nil, text))) + `}`)
		return string(testenv.Must(f.Encode(Record{Source: text, ID: text, Value: value, Warnings: []string{text}})))
	}
	for _, text := range []string{"=1+1", "+47 555", "-1+1", "@SUM(A1)", "\tx", " =1", "\u00a0=1", "＝1", "00123", "12E5", "1/2", "10-12", "4111111111111111"} {
		testenv.Equal(t, "guarded cells of "+text, strings.Count(row(text), "'"+text), 4)
		testenv.Equal(t, "read back", fromText(asText(text)), text)
	}
	for _, text := range []string{"Oslo", "a=b", "19.90", "-19.90", "0.5", "0", "2026-05-01", "'tis"} {
		testenv.Equal(t, "row", row(text), strings.Repeat(text+",", 3)+","+text+",,,\n")
		testenv.Equal(t, "read back", fromText(text), text)
	}
}
