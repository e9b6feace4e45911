package schema_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/codex-terra/terra/internal/schema"
)

// recursiveOneOf takes twice as long for each level of a nested array.
const recursiveOneOf = `{"oneOf":[{"type":"array","items":{"$ref":"#"}},{"type":"array","items":{"$ref":"#"},"minItems":2}]}`

func canceled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// signs lists n distinct arrays that the library's hash cannot tell apart.
func signs(n int) string {
	arrays := make([]string, n)
	for i := range arrays {
		arrays[i] = "[" + strings.NewReplacer("0", "1,", "1", "-1,").Replace(fmt.Sprintf("%015b", i)) + "1]"
	}
	return strings.Join(arrays, ",")
}

func TestSchemaLimits(t *testing.T) {
	x := func(n int) string { return strings.Repeat("x", n) }
	for _, c := range []struct {
		name    string
		schema  func(n int) string
		limit   int
		message string
	}{
		{"bytes", func(n int) string { return `{"title":"` + x(n-12) + `"}` }, 256 << 10, "the limit is 262144"},
		{"subschemas", func(n int) string { return `{"examples":[` + list(n-1, "true") + `]}` }, 5000, "the limit is 5000"},
		{"depth", func(n int) string { return nest(n-1, `{"items":`, "{}", "}") }, 128, "more than 128 levels"},
		{"path", func(n int) string { return `{"properties":{"` + x(n-10) + `":{}}}` }, 4096, "more than 4096 bytes"},
		{"$id", func(n int) string { return `{"$id":"a/","anyOf":[{"$id":"` + x(n-2) + `"}]}` }, 4096, "an $id and those around it"},
		{"arrays in an enum", func(n int) string { return `{` + draft7 + `"enum":[` + signs(n) + `]}` }, 79, "more than 100000 comparisons"},
		{"short enums of numbers", func(n int) string { return `{"anyOf":[` + list(n, `{"enum":[`+list(20, "#N")+`]}`) + `]}` }, 250, "more than 100000 comparisons"},
		{"depths together", func(n int) string { return nest(98, `{"items":`, `{"enum":[`+list(n, `"#N"`)+`]}`, "}") }, 1950, "may add up to 200000"},
		{"digits", func(n int) string { return `{"minimum":` + strings.Repeat("9", n) + `}` }, 256, `"/minimum"): a number has more than 256`},
		{"exponent", func(n int) string { return fmt.Sprintf(`{"minimum":1e%d}`, n) }, 1000, "beyond ±1000"},
		{"negative exponent", func(n int) string { return fmt.Sprintf(`{"multipleOf":1E-%d}`, n) }, 1000, "beyond ±1000"},
		{"count", func(n int) string { return fmt.Sprintf(`{"maxLength":1e%d}`, 9+(n-1)*10) }, 1, `"/maxLength": a count may be`},
		{"pattern", func(n int) string { return `{"pattern":"` + x(n) + `"}` }, 4096, "4096 bytes at most"},
		{"patterns together", func(n int) string { return `{"anyOf":[` + list(n, `{"pattern":"#Nx{1000}"}`) + `]}` }, 99, "more than 100000 instructions"},
	} {
		t.Run(c.name, func(t *testing.T) {
			compile(t, c.schema(c.limit))
			_ = wantRefusal(t, c.schema(c.limit+1), c.message)
		})
	}
}

func TestAValuePastALimitIsAViolation(t *testing.T) {
	chain := `{"$ref":"#/$defs/0","$defs":{` + list(200, `"#N":{"$ref":"#/$defs/#M"}`) + `,"200":{"items":{"allOf":[{"$ref":"#"},{"$ref":"#"}]}}}}`
	for _, c := range []struct{ name, schema, within, past, message string }{
		{"depth", `{"items":{"$ref":"#"}}`, nest(128, "[", "", "]"), nest(129, "[", "", "]"), "more than 128 levels"},
		{"exponent", `{"multipleOf":2}`, "1e1000", "1e999999999", "exponent beyond"},
		{"an exponent that overflows", `{"type":"integer"}`, "1e+1000", "1e99999999999999999999", "exponent beyond"},
		{"path", `{}`, `{"` + strings.Repeat("x", 4096) + `":1}`, `{"a":[{"` + strings.Repeat("x", 4096) + `":1}]}`, "more than 4096 bytes"},
		{"steps in a recursive oneOf", recursiveOneOf, "[]", nest(127, "[", "1", "]"), "more than 125000 steps"},
		{"steps in a chain of references", chain, "[[]]", nest(127, "[", "", "]"), "more than 125000 steps"},
		{"steps that fail at once", `{"items":{"anyOf":[` + list(999, "false") + `,{}]}}`, "[1]", "[" + list(1000, "1") + "]", "more than 1000000 steps"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := compile(t, c.schema)
			if got := validate(t, s, c.past); len(got) != 1 || !strings.Contains(got[0].Message, c.message) || got[0].Keyword != "" {
				t.Errorf("past the limit: %.500v", got)
			}
			if got := validate(t, s, c.within); got != nil {
				t.Errorf("within the limit: %.500v", got)
			}
		})
	}
}

func TestViolationsAreFewAndShort(t *testing.T) {
	got := validate(t, compile(t, `{"items":{"pattern":"^a$"}}`), "["+list(200, `"`+strings.Repeat("é", 500)+`"`)+"]")
	if len(got) != 100 || len(got[0].Message) > 403 || !strings.HasSuffix(got[0].Message, "does not match pattern '^a$'") {
		t.Errorf("%d violations, the first being %v", len(got), got[0])
	}
}

func TestUniqueItemsIsNotQuadratic(t *testing.T) {
	got := validate(t, compile(t, `{"uniqueItems":true}`), "["+signs(10_000)+","+signs(1)+"]")
	if len(got) != 1 || got[0].Message != "items at 0 and 10,000 are equal" {
		t.Errorf("violations = %v", got)
	}
}

// Unstopped, the first three of these take minutes.
func TestValidationEndsWithItsContext(t *testing.T) {
	long := `"` + strings.Repeat("a", 4<<20) + `"`
	for _, c := range []struct{ name, schema, value string }{
		{"a slow pattern", `{"pattern":"` + strings.Repeat("a{1000}", 20) + `b"}`, long},
		{"a long enum", `{"items":{"enum":[` + list(5000, "#N") + `]}}`, "[" + list(100_000, "-1") + "]"},
		{"many lengths", `{"items":{"allOf":[` + list(300, `{"$ref":"#/$defs/a"}`) + `]},"$defs":{"a":{"allOf":[` + list(300, `{"minLength":1}`) + `]}}}`, "[" + long + "]"},
		{"a recursive oneOf", recursiveOneOf, nest(100, "[", "", "]")},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := compile(t, c.schema)
			if _, err := s.Validate(endsAfter(t, 8), []byte(c.value)); !errors.Is(err, context.Canceled) {
				t.Errorf("error = %v", err)
			}
			if got, err := s.Validate(t.Context(), []byte("[]")); got != nil || err != nil {
				t.Errorf("the next validation gave %v, %v", got, err)
			}
		})
	}
}

func TestCompilationEndsWithItsContext(t *testing.T) {
	for name, text := range map[string]string{
		"many subschemas": `{"anyOf":[` + list(400, `{"minimum":#N}`) + `]}`,
		"many patterns":   `{"anyOf":[` + list(400, `{"pattern":"#N"}`) + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := schema.Compile(endsAfter(t, 100), []byte(text)); !errors.Is(err, context.Canceled) {
				t.Errorf("error = %v", err)
			}
		})
	}
}

// The check against the metaschema would compare each of these arrays with every
// other.
func TestListsThatAreSlowToCompareAreRefused(t *testing.T) {
	for _, place := range []string{`"enum":%s`, `"type":%s`, `"required":%s`, `"dependencies":{"anyOf":%s}`, `"dependentRequired":{"a":%s}`} {
		_ = wantRefusal(t, `{`+draft7+`"anyOf":[{`+fmt.Sprintf(place, "["+signs(1000)+"]")+`}]}`, "comparisons")
	}
}

// A probe is a context that tells when it is consulted.
type probe struct {
	context.Context
	consulted func()
}

func (p probe) Err() error {
	p.consulted()
	return p.Context.Err()
}

// endsAfter returns a context that is canceled in the middle of the work: when
// it has been consulted n times.
func endsAfter(t *testing.T, n int64) context.Context {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	var calls atomic.Int64
	return probe{ctx, func() {
		if calls.Add(1) == n {
			cancel()
		}
	}}
}
