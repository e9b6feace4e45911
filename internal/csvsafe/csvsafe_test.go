package csvsafe_test

import (
	"testing"

	"github.com/codex-terra/terra/internal/csvsafe"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestUnsafeTextGetsAnApostrophe(t *testing.T) {
	for _, text := range []string{
		"=1+1", "+47 555", "-1+1", "@SUM(A1)", "\tx", " =1", "\u00a0=1", "\v=1", "\u0085=1", "＝1",
		"00123", "12E5", "1/2", "10-12", "4111111111111111", "'=1", "''007",
	} {
		testenv.Equal(t, "escaped", csvsafe.Escape(text), "'"+text)
		testenv.Equal(t, "read back", csvsafe.Unescape("'"+text), text)
	}
}

func TestAFormulaAfterASemicolonOrALineBreakGetsOneToo(t *testing.T) {
	for text, want := range map[string]string{
		"x;=1+1;":        "x;'=1+1;",
		"x\r\n =1;=2":    "x\r\n' =1;'=2",
		`x;"@SUM(A1)`:    `x;'"@SUM(A1)`,
		"x;-2+cmd|a!A0":  "x;'-2+cmd|a!A0",
		"=1;'=2":         "'=1;''=2",
		"a\n- b (large)": "a\n- b (large)",
		"a; -5; 'b'":     "a; -5; 'b'",
	} {
		testenv.Equal(t, "escaped", csvsafe.Escape(text), want)
		testenv.Equal(t, "read back", csvsafe.Unescape(want), text)
	}
}

func TestOtherTextStaysAsItIs(t *testing.T) {
	for _, text := range []string{"", "Oslo", "a=b", "19.90", "-19.90", "0.5", "0", "2026-05-01", "'", "'s-Hertogenbosch"} {
		testenv.Equal(t, "escaped", csvsafe.Escape(text), text)
		testenv.Equal(t, "read back", csvsafe.Unescape(text), text)
	}
}
