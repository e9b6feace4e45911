package strict_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/internal/testenv"
)

// A sample is a schema, one of its values, and the answer that a model in strict
// mode would give for that value.
type sample struct {
	schema, value, answer string
	nullable              bool // the schema
}

var scalars = []sample{
	{schema: text, value: `"\u2028 é"`},
	{schema: `{"type":"number","minimum":-1}`, value: `0.100000000000000000000010`},
	{schema: `{"type":"integer"}`, value: `123456789012345678901234567890`},
	{schema: `{"type":["boolean","null"]}`, value: `null`, nullable: true},
	{schema: `{"const":"x"}`, value: `"x"`},
	{schema: `{"enum":["y","z"]}`, value: `"y"`},
	{schema: `{"type":"string","pattern":"^a","format":"uri"}`, value: `"a:b"`},
}

// draw adds the definitions that its sample refers to.
func draw(t *rapid.T, depth int, definitions *[]string) sample {
	switch rapid.IntRange(0, min(1, depth)*6).Draw(t, "kind") {
	case 0:
		s := rapid.SampledFrom(scalars).Draw(t, "scalar")
		return sample{s.schema, s.value, s.value, s.nullable}
	case 1:
		s := draw(t, depth-1, definitions)
		return sample{`{"type":"array","items":` + s.schema + `}`, "[" + s.value + "," + s.value + "]", "[" + s.answer + ", " + s.answer + "]", false}
	case 2:
		s := draw(t, depth-1, definitions)
		*definitions = append(*definitions, fmt.Sprintf(`"d%d":%s`, len(*definitions), s.schema))
		return sample{fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, len(*definitions)-1), s.value, s.answer, s.nullable}
	case 3:
		a := draw(t, depth-1, definitions)
		b := draw(t, depth-1, definitions)
		s := rapid.SampledFrom([]sample{a, b}).Draw(t, "branch")
		return sample{`{"anyOf":[` + a.schema + `,` + b.schema + `]}`, s.value, s.answer, a.nullable || b.nullable}
	default:
		return drawObject(t, depth, definitions)
	}
}

// drawObject has few names, so that the branches of unions often look alike.
func drawObject(t *rapid.T, depth int, definitions *[]string) sample {
	var schemas, required, values, answers []string
	for _, name := range []string{"b", "a/~"}[:rapid.IntRange(1, 2).Draw(t, "properties")] {
		s := draw(t, depth-1, definitions)
		key := `"` + name + `":`
		switch rapid.SampledFrom([]string{"required", "given", "missing"}).Draw(t, "presence") {
		case "required":
			required = append(required, name)
			fallthrough
		case "given":
			values = append(values, key+s.value)
		default:
			if s.answer = "null"; s.nullable {
				s.answer = `{"omitted":null}`
			}
		}
		schemas = append(schemas, key+s.schema)
		answers = append(answers, key+s.answer)
	}
	return sample{closed(strings.Join(schemas, ","), required...), "{" + strings.Join(values, ",") + "}", "{ " + strings.Join(answers, ",\n") + "}", false}
}

func TestEveryValueHasAnAnswerThatRestoresToIt(t *testing.T) {
	tried := 0
	formed := 0
	for depth := 1; depth <= 5; depth++ {
		rapid.Check(t, func(t *rapid.T) {
			var definitions []string
			s := draw(t, depth, &definitions)
			s.schema = with(s.schema, `"$defs":{`+strings.Join(definitions, ",")+`}`)
			tried++
			f, err := strict.Of([]byte(s.schema), strict.Options{})
			if err != nil {
				return
			}
			formed++
			if wrapper := f.Root(); wrapper != "" {
				s.answer = `{"` + wrapper[1:] + `":` + s.answer + `}`
			}
			if problem := fakeserver.StrictProblem(f.Schema); problem != "" {
				t.Fatalf("%s: %s", f.Schema, problem)
			}
			for document, value := range map[string]string{s.schema: s.value, string(f.Schema): s.answer} {
				compiled := testenv.Must(schema.Compile(t.Context(), []byte(document)))
				if violations := testenv.Must(compiled.Validate(t.Context(), []byte(value))); violations != nil {
					t.Fatalf("%s does not take %s: %v", document, value, violations)
				}
			}
			if got := string(f.Restore([]byte(s.answer))); got != s.value {
				t.Fatalf("%s: %s became %s, want %s", s.schema, s.answer, got, s.value)
			}
		})
	}
	if formed < tried*4/5 {
		t.Errorf("only %d of %d schemas have a form", formed, tried)
	}
}
