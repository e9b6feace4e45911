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
	copies := map[string]string{"numbers keep their digits": `""cells"":{""a"":""12345678901234567890"",""b"":""-19.90""},`}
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
			testenv.Equal(t, "header", string(f.Header()), "\ufeffsource,"+c.columns+",error,warnings,review,reviewed,model,cents,usage,evidence,details,key\n")
			line := testenv.Must(f.Encode(Record{Source: "s", Value: jsontext.Value(c.value), Cents: new("0.10"), Key: "k"}))
			details := `"{` + copies[c.claim] + `""cents"":""0.10""}"`
			testenv.Equal(t, "row", string(line), "s,"+c.cells+",,,,,,0.10,,,"+details+",k\n")
		})
	}
}

func TestTextStaysText(t *testing.T) {
	f := NewCSV(jsontext.Value(`{"additionalProperties":false,"properties":{"a":{}}}`), true)
	r := Record{Source: "=x", ID: "=x", Value: jsontext.Value(`{"a":"=x"}`), Warnings: []string{"=x"}, Review: []string{"=x"}, Model: "=x"}
	testenv.Equal(t, "escaped cells", strings.Count(string(testenv.Must(f.Encode(r))), "'=x"), 6)
}

func TestAPropertyKeepsItsColumnBesideANewerOne(t *testing.T) {
	f := NewCSV(jsontext.Value(`{"additionalProperties":false,"properties":{"model":{}}}`), false)
	testenv.Equal(t, "header", string(f.Header()),
		"\ufeffsource,model,error,warnings,review,reviewed,record.model,cents,usage,evidence,details,key\n")
}

func TestCellsAreReadBackByTheSchema(t *testing.T) {
	const schema = `{"type":"object","required":["code","note","total","to","kind"],"properties":{
		"code":{"type":"string"}, "note":{"type":"string"}, "total":{"type":["number","null"]}, "paid":{"type":"boolean"},
		"zip":{"anyOf":[{"type":"string"},{"type":"null"}]}, "kind":{"enum":["1","2"]}, "lines":{"type":"array"},
		"to":{"type":["object","null"],"properties":{"city":{"type":"string"}}}}}`
	f := fieldsOf(jsontext.Value(schema))
	for _, value := range []string{
		`{"code":"123","note":"","total":null,"kind":"1","to":null}`,
		`{"code":"007","note":"[1]","total":-19.90,"paid":false,"zip":"1234","kind":"2","lines":[{"a":1e400}],"to":{"city":"'=x","y":1},"z":"true"}`,
	} {
		testenv.Equal(t, "value", string(f.value(f.cells(jsontext.Value(value)))), value)
	}
}
