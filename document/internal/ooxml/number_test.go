package ooxml_test

import (
	"testing"

	"github.com/codex-terra/terra/document/internal/ooxml"
)

func TestFormatsKeepDigitsAndMeaning(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ code, stored, want string }{
		{"General", "0.30000000000000004", "0.3"},
		{"General", "1.2345678901234E+13", "12345678901234"},
		{"", "12345678901234567890", "12345678901234567890"},
		{"#,##0", "1234.56", "1234.56"},
		{"0.00E+00", "1.5E-7", "0.00000015"},
		{`#,##0.00\ "kr";[Red]\(#,##0.00\ "kr"\)`, "-5", "-5.00 kr"},
		{`0.00 "CR";0.00 "DR"`, "-5", "-5.00 DR"},
		{`[$CHF-807]\ #,##0.00`, "-5", "CHF -5.00"},
		{`0.0 "days"`, "3", "3.0 days"},
		{`#,##0,"K"`, "1234567", "1234567"},
		{`"Yes";;"No"`, "0", "No [stored as 0]"},
		{`"Yes";;"No"`, "1", "Yes [stored as 1]"},
		{`0.00;-0.00;"-"`, "0", "0.00"},
		{`[=2]"Paid";[=1]"Open";General`, "1", "1"},
		{"0%", "0.075", "7.5%"},
		{`000\-00\-0000`, "12345678", "012-34-5678"},
		{`"INV-"0`, "42", "INV-42"},
		{`-#,##0.00`, "50", "-50.00"},
		{`0 "kg (net)"`, "-12", "-12 kg (net)"},
		{`#,##0,"K"`, "-1234", "-1234"},
		{`00\.00\.0000`, "1022026", "01.02.2026"},
		{"yyyy", "46056", "2026"},
		{`"INV-"0000`, "42", "INV-0042"},
		{`[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`, "46056", "2026-02-03"},
		{"m/d/yy h:mm AM/PM", "46056.999999999", "2026-02-04T00:00:00"},
		{"mmm-yy", "46056", "2026-02"},
		{"d/m/yyyy", "1", "1900-01-01"},
		{"d/m/yyyy", "-1", "-1"},
		{"mm:ss", "0.5", "12:00:00"},
		{"[h]:mm", "1.5", "36:00:00"},
	} {
		if got := ooxml.ParseFormat(c.code).Apply(c.stored, false); got != c.want {
			t.Errorf("%s as %s: got %q, want %q", c.stored, c.code, got, c.want)
		}
	}
	if got := ooxml.ParseFormat("d/m/yy").Apply("44594", true); got != "2026-02-03" {
		t.Errorf("from 1904: got %q", got)
	}
}

func FuzzFormat(f *testing.F) {
	f.Add(`_([$€-407]* #,##0.00_);\(0%\);"-"??;@`, "-1234.5")
	f.Add("[h]:mm yyyy", "1e300")
	f.Fuzz(func(t *testing.T, code, stored string) {
		if got := ooxml.ParseFormat(code).Apply(stored, false); len(got) > len(stored)+1000 {
			t.Errorf("%d bytes", len(got))
		}
	})
}
