package rules_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/codex-terra/terra/internal/schema"
)

// The rules are tested through package schema, which gives them their shapes.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const invoice = `{
	"type": "object",
	"x-terra-rules": [%q],
	"$defs": {"line": {"type": "object", "properties": {
		"name": {"type": "string"}, "count": {"type": "integer"}, "price": {"type": "number"},
		"amount": {"type": ["number", "null"]}, "fees": {"type": "array", "items": {"type": "number"}}
	}}},
	"properties": {
		"vendor": {"type": "string"}, "issued": {"type": "string"}, "due": {"type": "string"}, "paid": {"type": "boolean"},
		"total": {"type": "number"}, "tax": {"anyOf": [{"type": "number"}, {"type": "null"}]},
		"net": {"type": "string", "pattern": "."}, "unit price": {"type": "number"}, "größe": {"type": "number"},
		"lines": {"type": "array", "items": {"$ref": "#/$defs/line"}}
	}}`

func compile(rule string) (*schema.Schema, error) {
	return schema.Compile(context.Background(), fmt.Appendf(nil, invoice, rule))
}

func TestRules(t *testing.T) {
	t.Parallel()
	const lines = `"lines":[{"name":"a","count":3,"price":0.1,"amount":0.3,"fees":[1,2]},{"name":"b","count":2,"price":0.1,"amount":0.1,"fees":[4]}]`
	for _, c := range []struct{ rule, fields, want string }{
		{"sum(lines.amount) == total", lines + `,"total":0.4`, ""},
		{"sum(lines.amount) == total", lines + `,"total":0.41`, "must hold, but sum(lines.amount) is 0.4, total is 0.41"},
		{"sum(lines.amount) == total", `"lines":[],"total":1`, "must hold, but sum(lines.amount) is 0, total is 1"},
		{"sum(lines.amount) == total", `"lines":[{"amount":null},{"amount":2}],"total":2`, ""},
		{"sum(lines.amount) == total", `"total":2`, ""},
		{"sum(lines, .count * .price) == 0.5", lines, ""},
		{"sum(lines.fees) == 7", lines, ""},
		{"sum(filter(lines, .name == 'b').amount) == 0.1", lines, ""},
		{"count(lines, .amount > 0.2) == len(lines)", lines, "must hold, but count(lines, .amount > 0.2) is 1, len(lines) is 2"},
		{"all(lines, .count * .price == .amount)", lines,
			"must hold, but lines[1].count is 2, lines[1].price is 0.1, lines[1].amount is 0.1, .count * .price is 0.2"},
		{"any(lines, .amount > total)", lines + `,"total":1`, "must hold"},
		{"any(lines, .amount > total)", lines + `,"total":0.2`, ""},
		{"none(lines, .name == 'b')", lines, `must hold, but lines[1].name is "b"`},
		{"max(lines.amount) == 0.3 and min(lines.amount) == lines[-1].amount and max(1, 2) == 2", lines, ""},
		{"lines[0].amount == 1", lines, "must hold, but lines[0].amount is 0.3"},
		{"lines[2].amount == 1", lines, ""},

		{"0.1 + 0.2 == total", `"total":0.3`, ""},
		{"total / 3 * 3 == total", `"total":1`, ""},
		{"größe == 0.12345678901234567890", `"größe":0.1234567890123456789`, ""},
		{"total == 9007199254740993", `"total":9007199254740992`, "must hold, but total is 9007199254740992"},
		{"round(total, 2) == 2.68 && round(-total) == -3", `"total":2.675`, ""},
		{"abs(total - tax) <= 0.01", `"total":1,"tax":1.02`, "must hold, but total is 1, tax is 1.02"},
		{"net + tax == total", `"net":"10.10","tax":2,"total":12.1`, ""},
		{"net + tax == total", `"net":"10.10","tax":2,"total":12`, "must hold, but net is 10.10, tax is 2, total is 12, net + tax is 12.1"},
		{"net + 1 > 0", `"net":"10,10"`, `cannot be checked: net is "10,10", not a plain number`},
		{"total / tax > 0", `"total":1,"tax":0`, "cannot be checked: it divides by tax, which is 0"},
		{"tax == 0 or total / tax > 0", `"total":1,"tax":0`, ""},
		{`$env["unit price"] > 1`, `"unit price":1`, `must hold, but $env["unit price"] is 1`},

		{"net + tax == total", `"net":"1","tax":null,"total":2`, ""},
		{"net + (tax ?? 0) == total", `"net":"1","total":2`, "must hold, but net is 1, tax is null, total is 2, net + tax ?? 0 is 1"},
		{"max(0, total - tax) == 5", `"total":5,"tax":null`, ""},
		{"max(0, total - tax) == 5", `"total":5,"tax":1`, "must hold, but total is 5, tax is 1, max(0, total - tax) is 4"},
		{"vendor == '1.1' or vendor in ['1.100']", `"vendor":"1.10"`, "must hold, but vendor is 1.10"},
		{"net == '1.1' and net in ['1.100']", `"net":"1.10"`, ""},
		{"tax != null", `"tax":null`, "must hold, but tax is null"},
		{"not (tax > 1)", ``, ""},
		{"tax > 1 and total > 1", `"total":0`, "must hold, but tax is null, total is 0"},
		{"tax > 1 or total > 1", `"total":0`, ""},
		{"paid ? total == 0 : total > 0", `"paid":true,"total":1`, "must hold, but paid is true, total is 1"},
		{"paid == false", `"paid":false`, ""},
		{"vendor not in ['a', 'b']", `"vendor":"b"`, `must hold, but vendor is "b"`},
		{"due >= issued", `"issued":"2026-02-01","due":"2026-01-31"`, `must hold, but due is "2026-01-31", issued is "2026-02-01"`},
		{"due > issued", `"issued":"2026-02-01T10:00:00+02:00","due":"2026-02-01T09:00:00Z"`, ""},
		{"total * total * total > 0", `"total":1e999`, "cannot be checked: a number in it has too many digits"},
	} {
		s, err := compile(c.rule)
		if err != nil {
			t.Errorf("%s: %v", c.rule, err)
			continue
		}
		violations, err := s.Validate(t.Context(), []byte("{"+c.fields+"}"))
		var want []schema.Violation
		if c.want != "" {
			want = []schema.Violation{{Keyword: "rule", Message: c.rule + " " + c.want}}
		}
		if err != nil || fmt.Sprint(violations) != fmt.Sprint(want) {
			t.Errorf("on {%s}:\ngot  %v, %v\nwant %v", c.fields, violations, err, want)
		}
	}
}

func TestARuleThatCannotRunIsRefused(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]string{
		"":                          "unexpected token",
		"total = 1":                 "character 7",
		"sum(lines.amount == total": "unexpected token",
		"totl == 1":                 "the schema has no field totl",
		"sum(lines.amout) == total": "the schema has no field lines.amout",
		"all(lines, amount > 0)":    "write .amount",
		"sum(lines.name) == total":  "an item of lines.name is a string",
		"sum(total) == 1":           "total is a number, not a list",
		"lines.amount == total":     "lines.amount is a list",
		"vendor == 1":               "vendor is a string",
		"total == 'x'":              "is a string, not a number",
		"total + 1":                 "is a number, not true or false",
		"paid > true":               "paid is true or false",
		"total > null":              "null is null",
		"issued >= '01.03.2026'":    "with the year first",
		"issued >= 2026-03-01":      "a date in quotes",
		"now() > issued":            "no function now",
		"readFile('x') == vendor":   "no function readFile",
		"len(1..999999999) > 0":     "no operator ..",
		"total ** 999999 > 0":       "no operator **",
		"let x = 1; x == 1":         "nothing like",
		"total > 1e-9999":           "plain decimal",
		"round(total, 99) > 0":      "places",
		"abs() > 0":                 "needs an argument",
		strings.Repeat("(", 1001):   "the limit is 1000",
	} {
		if _, err := compile(rule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", rule, err, want)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	t.Parallel()
	s, err := compile("all(lines, all(lines, all(lines, all(lines, .price != null))))")
	if err != nil {
		t.Fatal(err)
	}
	value := []byte(`{"lines":[` + strings.Repeat(`{"price":1},`, 999) + `{"price":1}]}`)
	violations, err := s.Validate(t.Context(), value)
	if err != nil || len(violations) != 1 || !strings.Contains(violations[0].Message, "steps") {
		t.Errorf("got %v, %v; want the limit on steps", violations, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Validate(ctx, value); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after a cancel", err)
	}
}

// A rule is refused with a reason, or it runs.
func FuzzRule(f *testing.F) {
	for _, seed := range []string{"sum(lines.amount) == total", "all(lines, .fees[0] in [1.5, tax ?? 2])", "lines | len() > -1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rule string) {
		s, err := compile(rule)
		var violations []schema.Violation
		if err == nil {
			violations, err = s.Validate(t.Context(), []byte(`{"net":"x","total":0,"paid":true,"lines":[{"amount":1,"fees":[2]},{}]}`))
		}
		if text := fmt.Sprint(violations, err); strings.Contains(text, "validator panicked") {
			t.Error(text)
		}
	})
}
