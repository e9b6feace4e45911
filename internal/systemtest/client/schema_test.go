package client_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

const schemaDraft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`

// trustedText returns what the request tells the model, apart from the input.
func trustedText(p rig.Prompt) string { return p.Instructions + "|" + p.Text("developer") }

func schemaWithProperty(subschema string) string {
	return `{"type":"object","properties":{"a":` + subschema + `}}`
}

// offerSchemas returns the request of a turn with one tool for each schema.
func offerSchemas(t *testing.T, schemas ...string) (p rig.Prompt, parameters []json.RawMessage) {
	t.Helper()
	request := terra.TurnRequest{Input: "Hello."}
	for i, schema := range schemas {
		request.Tools = append(request.Tools, terra.Tool{Name: fmt.Sprintf("t%03d", i), Description: "A tool.", InputSchema: []byte(schema)})
	}
	r := rig.OnCodex(t, rig.Rounds(rig.Done))
	r.MustTurn(request, nil)
	p = r.Prompt(0)
	for i, tool := range p.Offered() {
		testenv.Equal(t, "the tool", tool.Name+tool.Description, request.Tools[i].Name+"A tool.")
		parameters = append(parameters, tool.Parameters)
	}
	if len(parameters) != len(schemas) {
		t.Fatalf("%d of %d tools were offered", len(parameters), len(schemas))
	}
	testenv.Equal(t, "the input", p.Text("user"), "Hello.")
	return p, parameters
}

// droppedRules each have something that Codex would not pass on.
var droppedRules = []string{
	`{"type":"number","minimum":1}`, `{"type":"number","maximum":9007199254740993}`, `{"type":"number","multipleOf":0.5}`,
	`{"type":"number","exclusiveMinimum":1}`, `{"type":"number","exclusiveMaximum":1}`,
	`{"type":"string","pattern":"^<\\d+>$"}`, `{"type":"string","format":"email"}`,
	`{"type":"string","minLength":1}`, `{"type":"string","maxLength":1}`,
	`{"type":"array","maxItems":1}`, `{"type":"array","uniqueItems":true}`, `{"type":"array","minItems":1.0}`,
	`{"type":"array","prefixItems":[{"type":"null"}]}`, `{"type":"array","contains":{"type":"null"}}`,
	`{"type":"object","minProperties":1}`, `{"type":"object","maxProperties":1}`, `{"type":"object","propertyNames":{"const":"b"}}`,
	`{"type":"object","patternProperties":{"^b":{}}}`, `{"type":"object","dependentRequired":{"b":["c"]}}`,
	`{"type":"object","unevaluatedProperties":false}`,
	`{"type":"string","default":"b"}`, `{"type":"string","title":"B"}`, `{"type":"string","examples":["b"]}`,
	`{"not":{"type":"null"}}`, `{"if":{"type":"string"},"then":{"const":"b"}}`, `false`,
	`{"description":"Anything."}`, `{"enum":[18446744073709551616]}`, `{"const":{"b":[-9223372036854775809]}}`,
}

func TestEveryDroppedRuleReachesTheModel(t *testing.T) {
	t.Parallel()
	t.Run("in a turn, each by itself", func(t *testing.T) {
		var schemas []string
		for _, rule := range droppedRules {
			schemas = append(schemas, schemaWithProperty(rule))
		}
		p, _ := offerSchemas(t, schemas...)
		for i, schema := range schemas {
			rig.Contains(t, "the instructions", trustedText(p), fmt.Sprintf("t%03d is abridged. Its arguments must satisfy this JSON Schema:\n%s", i, schema))
		}
	})
	t.Run("in a run, where nothing else changes", func(t *testing.T) {
		r := rig.OnCodex(t, rig.Happy)
		run := rig.Report
		run.InputSchema = []byte(schemaWithProperty(`{"anyOf":[` + strings.Join(droppedRules, ",") + `]}`))
		r.MustRun(rig.Report)
		r.MustRun(run)
		plain := r.Prompt(0)
		full := r.Prompt(2)
		addition := "\n\nThe definition of report is abridged. Its arguments must satisfy this JSON Schema:\n" + string(run.InputSchema)
		before, after, found := strings.Cut(trustedText(full), addition)
		testenv.Equal(t, "the instructions have the schema", found, true)
		testenv.Equal(t, "the other instructions", before+after, trustedText(plain))
		testenv.Equal(t, "the input", full.Text("user"), rig.Report.Input)
		testenv.Equal(t, "the description", full.Offered()[0].Description, rig.Report.ToolDescription)
	})
}

func TestALosslessSchemaCostsNothingExtra(t *testing.T) {
	t.Parallel()
	sized := func(size int) string {
		const frame = `{"type":"object","properties":{},"description":""}`
		return strings.Replace(frame, `""`, `"`+strings.Repeat("x", size-len(frame))+`"`, 1)
	}
	const inDefinitions = `"type":"object","properties":{"a":{"$ref":"#/definitions/a"}},"definitions":{"a":{"type":"boolean"}}}`
	// Each is a schema, and then what the model sees if that differs.
	cases := [][]string{
		{rig.CitySchema},
		{sized(5000)},
		{`{"type":"object","properties":{"a":{"$ref":"#/$defs/a","description":"A."},"b":{"$ref":"#"}},` +
			`"$defs":{"a":{"anyOf":[{"type":["string","null"]},{"oneOf":[{"allOf":[{"type":"array","items":{},"minItems":1}]}]}]}}}`},
		{"\uFEFF{\r\n" + schemaDraft7 + "\r\n" + inDefinitions, "{" + inDefinitions},
		{schemaWithProperty(`{"enum":[1,2]}`), schemaWithProperty(`{"type":"integer","enum":[1,2]}`)},
		{schemaWithProperty(`{"const":true}`), schemaWithProperty(`{"type":"boolean","enum":[true]}`)},
		{schemaWithProperty(`{"enum":["b",null]}`), schemaWithProperty(`{"type":["string","null"],"enum":["b",null]}`)},
		{schemaWithProperty(`{"type":"array"}`), schemaWithProperty(`{"type":"array","items":{}}`)},
		{schemaWithProperty(`true`), schemaWithProperty(`{}`)},
	}
	var schemas []string
	for _, c := range cases {
		schemas = append(schemas, c[0])
	}
	without, _ := offerSchemas(t)
	p, parameters := offerSchemas(t, schemas...)
	testenv.Equal(t, "the instructions", trustedText(p), trustedText(without))
	for i, c := range cases {
		if want := c[len(c)-1]; !reflect.DeepEqual(rig.Decode[any](t, parameters[i]), rig.Decode[any](t, []byte(want))) {
			t.Errorf("the model sees %.300s, want %.300s", parameters[i], want)
		}
	}
}

func TestSchemasThatCodexWouldRefuseOrCutWork(t *testing.T) {
	t.Parallel()
	var properties []string
	for i := range 2000 {
		properties = append(properties, fmt.Sprintf(`"p%d":{"type":"integer","description":"Property %[1]d."}`, i))
	}
	for _, c := range []struct{ name, schema, bad, good string }{
		{
			"array-form items", `{` + schemaDraft7 + `"type":"object","properties":{"a":{"type":"array","items":[{"type":"string"},{"type":"integer"}]}}}`,
			`{"a":[1,"b"]}`, `{"a":["b",1]}`,
		},
		{"an enum beyond 64 bits", schemaWithProperty(`{"enum":[18446744073709551616]}`), `{"a":18446744073709551617}`, `{"a":18446744073709551616}`},
		{"128 levels", strings.Repeat(`{"additionalProperties":`, 127) + `{}` + strings.Repeat(`,"type":"object"}`, 127), `{"a":1}`, `{"a":{}}`},
		{"100 KB", `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`, `{"p1999":"b"}`, `{"p1999":1}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := rig.OnCodex(t, rig.Rounds(fake.Call("report", c.bad), fake.Call("report", c.good), rig.Done))
			run := rig.Report
			run.InputSchema = []byte(c.schema)
			run.Attempts = 2
			testenv.Equal(t, "the arguments", string(r.MustRun(run).Arguments), c.good)
			rig.Contains(t, "the instructions", trustedText(r.Prompt(0)), c.schema)
			rig.Contains(t, "the reply to the first call", r.Prompt(1).LastResult(), "rejected")
		})
	}
}

func TestRepairNamesEveryViolation(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(fake.Call("report", `{"a":[1000.5,2]}`), fake.Call("report", `{"a":[1]}`), rig.Done))
	run := rig.Report
	run.InputSchema = []byte(schemaWithProperty(`{"maxItems":1,"items":{"maximum":1000}}`))
	run.Attempts = 2
	result := r.MustRun(run)
	rig.Contains(t, "the reply", r.Prompt(1).LastResult(), `at "/a": maxItems: got 2, want 1`, `at "/a/0": got 1000.5, want at most 1000`)
	testenv.Equal(t, "the bill", fmt.Sprintln(len(r.Bill().Rounds), rig.Cents(result.Usage)), "3 0.524\n")
}
