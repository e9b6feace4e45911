package schema_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/codex-terra/terra/internal/schema"
)

func quote(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ name, pattern, good, bad string }{
		{"a negative lookahead", `^(?!0+$)[0-9]+$`, "007", "000"},
		{"several lookaheads", `^(?=.*[A-Z])(?=.*\d).{8,}$`, "Passw0rd", "password1"},
		{"a lookbehind", `(?<!-)\b\d+$`, "a 12", "a -12"},
		{"a backreference", `^(?<q>['"]).*\k<q>$`, `'a'`, `'a"`},
		{"a JavaScript escape", `^caf\u00e9\u{1F600}$`, "café😀", "cafe😀"},
		{"a surrogate pair", `^\uD83D\uDE00$`, "😀", "😁"},
		{"a control escape", `^\cJ$`, "\n", "cJ"},
		{"a property", `^\p{Script=Greek}\p{Letter}$`, "αé", "aé"},
		{"anything at all", `^a[^]$`, "a\n", "a"},
		{"a count beyond RE2's", `^a{1001}$`, strings.Repeat("a", 1001), strings.Repeat("a", 1000)},
		{"the end is not before a newline", `^(?=a)a$`, "a", "a\n"},
		{"digits are ASCII", `^(?!x)\d\w$`, "1a", "١é"},
		{"a space need not be ASCII", `^a\sb[\s]c$`, "a\u00a0b\ufeffc", "a\u200bb c"},
		{"nor is it a non-space", `^\S[\S][^\s]$`, "é\u200b😀", "é\u00a0a"},
		{"a hyphen after a space is itself", `^[\s-x]+$`, "- x", "a"},
		{"a dot stops at any line's end", `^a.[.]\.$`, "a😀..", "a\r.."},
		{"an escaped backslash escapes nothing", `^\\s[\\s]\\.$`, `\ss\x`, `\ s\x`},
		{"a needless escape", `^(?!_)[a-z\_]+\@$`, "a_@", "_a@"},
		{"Python's names", `^(?P<a>.)(?P=a)\Z`, "xx", "xy"},
		{"RE2's escapes", `^\x{e9}[[:alpha:].]\pL\Q.\s\E\z`, `é.ñ.\s`, `é.ñx\s`},
		{"RE2's flags", `(?is)^a.$`, "A\n", "B\n"},
		{"RE2's bracket in a class", `^[^].]+$`, "a\r", "a]"},
		{"what only backtracking finds slow", `^(a+)+$`, "aa", strings.Repeat("a", 5000) + "b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := compile(t, `{"pattern":`+quote(c.pattern)+`}`)
			good := validate(t, s, quote(c.good))
			bad := validate(t, s, quote(c.bad))
			if good != nil || len(bad) != 1 || bad[0].Keyword != "pattern" {
				t.Errorf("violations %.200v and %.200v", good, bad)
			}
		})
	}
}

func TestAViolationQuotesThePatternAsItWasWritten(t *testing.T) {
	if got := validate(t, compile(t, `{"pattern":"^a.$"}`), `"b"`); !strings.HasSuffix(got[0].Message, `'^a.$'`) {
		t.Errorf("violations = %v", got)
	}
}

// The lookahead sends the same pattern to the other engine.
func TestBothEnginesAgreeOnEveryCharacter(t *testing.T) {
	for _, class := range []string{`\s`, `\S`, `.`} {
		s := compile(t, fmt.Sprintf(`{"oneOf":[{"pattern":%s},{"pattern":%s}]}`, quote("^"+class+"$"), quote("^(?!"+class+"$)")))
		for r := range rune(0x10010) {
			if r > 0x3010 && r < 0xfef0 || r > 0x200 && unicode.IsLetter(r) && r%16 > 1 {
				continue
			}
			if got := validate(t, s, quote(string(r))); got != nil {
				t.Errorf("%s on %U: %v", class, r, got)
			}
		}
	}
}

// Unstopped, this match takes longer than a lifetime.
const slowPattern = `{"pattern":"^(?=a)(a|a?)+(a|aa)+$"}`

func TestBacktrackingIsBounded(t *testing.T) {
	value := `"` + strings.Repeat("a", 200) + `!"`
	for name, text := range map[string]string{"a mismatch": slowPattern, "a pass": `{"not":` + slowPattern + `}`} {
		t.Run("no verdict is not "+name, func(t *testing.T) {
			s := compile(t, text)
			if got := validate(t, s, value); len(got) != 1 || !strings.Contains(got[0].Message, "too much time") || strings.Contains(got[0].Message, "aaa") {
				t.Errorf("violations = %v", got)
			}
		})
	}
	t.Run("the context ends it", func(t *testing.T) {
		if _, err := compile(t, slowPattern).Validate(endsAfter(t, 3), []byte(value)); !errors.Is(err, context.Canceled) {
			t.Errorf("error = %v", err)
		}
	})
	t.Run("many matches that each end in time", func(t *testing.T) {
		s := compile(t, `{"items":{"not":`+slowPattern+`}}`)
		got := validate(t, s, "["+list(100_000, `"aaaaaaaaaaa!"`)+"]")
		if len(got) != 1 || !strings.Contains(got[0].Message, "too much time") {
			t.Errorf("violations = %.200v", got)
		}
		if got := validate(t, s, `["!"]`); got != nil {
			t.Errorf("the next validation gave %v", got)
		}
	})
	t.Run("nested counts cost nothing to compile", func(t *testing.T) {
		text := `{"pattern":"` + nest(8, "(?:", "ab", "){1000}") + `"}`
		if _, err := schema.Compile(t.Context(), []byte(text)); err != nil {
			t.Error(err)
		}
	})
}
