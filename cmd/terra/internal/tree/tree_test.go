package tree_test

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
	"github.com/codex-terra/terra/internal/testenv"
)

func parse(text string) tree.Node { return testenv.Must(tree.Parse([]byte(text))) }

func TestATreeKeepsOrderAndDigits(t *testing.T) {
	const value = `{"z":12345678901234567890.10,"a":[null,true,"<\"é",{},[]],"":1E+2}`
	testenv.Equal(t, "JSON", parse(value).JSON(), value)
}

func TestAValueThatIsCutShortIsAnError(t *testing.T) {
	for _, text := range []string{`{"a":`, `[1,`, `{`, `[`} {
		if _, err := tree.Parse([]byte(text)); err == nil {
			t.Errorf("%s was parsed", text)
		}
	}
}

func TestDigits(t *testing.T) {
	for number, want := range map[string]string{
		"-19.90": "199 -1", "1200": "12 2", "0.0050": "5 -3", "-0.0": " 0", "1.5E+3": "15 2", "1e999999999": "1 999999999",
	} {
		digits, power := parse(number).Digits()
		testenv.Equal(t, number, fmt.Sprint(digits, " ", power), want)
	}
}

func TestAMemberThatTheFirstRecordLacksKeepsItsPlace(t *testing.T) {
	var shape tree.Shape
	shape.Add(parse(`{"a":1,"c":null}`))
	shape.Add(parse(`{"a":1,"b":["x"],"c":true}`))
	testenv.Equal(t, "shape", string(testenv.Must(json.Marshal(&shape))), `{"kinds":["object"],"members":[{"name":"a","kinds":["number"]},`+
		`{"name":"b","kinds":["array"],"item":{"kinds":["string"]}},{"name":"c","kinds":["null","boolean"]}]}`)
}

func TestASchemaThatRefersToItselfHasAShape(t *testing.T) {
	shape := tree.ShapeOf([]byte(`{"$ref":"#/$defs/part","$defs":{"part":{"required":["unit"],"properties":{
		"count":{"anyOf":[{"type":"integer"},{"type":"null"},{"const":"many"}]},
		"made":{"type":"string","format":"date"},
		"unit":{"type":"string","enum":["kg","m"]},
		"parts":{"items":{"$ref":"#/$defs/part"}}}}}}`))
	testenv.Equal(t, "shape", string(testenv.Must(json.Marshal(shape))), `{"kinds":["object"],"members":[`+
		`{"name":"count","kinds":["number","null","string"],"choices":["many"],"free":true,"presence":"optional"},`+
		`{"name":"made","kinds":["string"],"date":true,"free":true,"presence":"optional"},`+
		`{"name":"unit","kinds":["string"],"choices":["kg","m"],"presence":"required"},`+
		`{"name":"parts","kinds":["array"],"item":{},"presence":"optional"}]}`)
}

func TestOnlyAnAmountInQuotesIsANumber(t *testing.T) {
	const amount = `{"type":"string","pattern":"^-?[0-9]+(\\.[0-9]+)?$"}`
	for _, c := range []struct {
		schema, value string
		want          tree.Kind
	}{
		{amount, `"-12.50"`, tree.Number},
		{amount, `"01067"`, tree.String},
		{`{"anyOf":[` + amount + `,{"type":"null"}]}`, `"12"`, tree.Number},
		{`{"anyOf":[{"type":"string"},` + amount + `]}`, `"12.50"`, tree.String},
		{`{"type":"string","pattern":"^-?\\d+\\.\\d{2}$"}`, `"12.50"`, tree.Number},
		{`{"type":"string","pattern":"^\\d+\\.\\d+$"}`, `"1.10"`, tree.String},
		{`{"type":"string","pattern":"^[0-9]{5}$"}`, `"10115"`, tree.String},
		{`{"type":"string","pattern":"^[-0-9.]+$"}`, `"1.10"`, tree.String},
		{`{"type":"string"}`, `"12.50"`, tree.String},
	} {
		shape := tree.ShapeOf([]byte(`{"additionalProperties":{"items":` + c.schema + `}}`))
		whole := `{"a":[` + c.value + `]}`
		value := shape.Apply(parse(whole))
		testenv.Equal(t, c.schema+c.value, value.At("/a/0").Kind, c.want)
		testenv.Equal(t, "JSON", value.JSON(), whole)
	}
}
