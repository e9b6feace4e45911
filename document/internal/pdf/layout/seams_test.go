package layout_test

import (
	"math"
	"strings"
	"testing"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestColumnsThatAreSetClose(t *testing.T) {
	// The headings are 55 and 40 wide.
	table := func(gap, debit, credit float64) string {
		s := new(sheet).write(0, 0, "Text").write(100, 0, "Withdrawals").write(155+gap, 0, "Deposits")
		s.write(0, 12, "Rent").write(100+debit, 12, "5.00")
		return s.write(0, 24, "Refund").write(155+gap+credit, 24, "7.00").text()
	}
	const flushLeft = "Text    Withdrawals  Deposits\nRent    5.00\nRefund               7.00"
	testenv.Equal(t, "flush left", table(6, 0, 0), flushLeft)
	testenv.Equal(t, "centred", table(6, 17.5, 10), flushLeft)
	testenv.Equal(t, "only a space apart", table(3, 0, 0), flushLeft)
	testenv.Equal(t, "flush right", table(3, 35, 20), "Text    Withdrawals  Deposits\nRent           5.00\nRefund                   7.00")
}

func TestWordsThatLineUpByChanceStayTogether(t *testing.T) {
	for name, c := range map[string]struct{ above, below string }{
		"words":           {"xx Sum due", "word"},
		"the same width":  {"xx year", "5.00"},
		"thousands":       {"12 150,00 EUR", "5,00"},
		"a line of prose": {"xx Sum due", "5.00"},
	} {
		s := new(sheet).write(100, 0, c.above).write(0, 12, "Rent").write(113, 12, c.below)
		if name != "a line of prose" {
			s.write(0, 0, "Text")
		}
		testenv.Equal(t, name, strings.Contains(s.text(), c.above), true)
	}
	s := new(sheet).write(0, 0, "Text").write(100, 0, "xx Sum due").write(100, 12, "between")
	testenv.Equal(t, "another table", strings.Contains(s.write(0, 24, "Rent").write(113, 24, "5.00").text(), "xx Sum due"), true)
}

func TestTwoTypedAmountsAreTwoCells(t *testing.T) {
	testenv.Equal(t, "amounts", new(sheet).write(0, 0, "7.00").write(25, 0, "9.00").text(), "7.00  9.00")
	testenv.Equal(t, "thousands", new(sheet).write(0, 0, "7").write(10, 0, "900.00").text(), "7 900.00")
}

func TestHeadingsOfTwoLinesAreRepeatedWhole(t *testing.T) {
	second := func(first *sheet) string {
		headings := layout.Compose(first.write(0, 24, "Rent").write(205, 24, "5.00").glyphs, nil, layout.Headings{}).Headings
		text := layout.Compose(new(sheet).write(0, 0, "Fee").write(205, 0, "7.00").glyphs, nil, headings).Text
		return strings.TrimPrefix(text, "[Column headings, repeated from an earlier page]\n")
	}
	money := func() *sheet { return new(sheet).write(200, 0, "Money").write(300, 0, "Money") }
	testenv.Equal(t, "a line below", second(money().write(0, 0, "Text").write(210, 12, "out").write(300, 12, "in")),
		"Text  Money  Money\n      out    in\nFee   7.00")
	testenv.Equal(t, "a line above", second(money().write(0, 12, "Text").write(210, 12, "out").write(300, 12, "in")),
		"      Money  Money\nText  out    in\nFee   7.00")
	testenv.Equal(t, "years", second(new(sheet).write(0, 12, "Text").write(205, 12, "2026").write(300, 12, "2025")),
		"Text  2026  2025\nFee   7.00")
}

func TestTurnedHeadingsNeedThePicture(t *testing.T) {
	tangled := func(x float64) bool {
		s := statement()
		g := layout.Glyph{Rune: 'A', Origin: layout.Point{X: x, Y: 5}, Angle: -math.Pi / 2, Advance: 5, Size: 10}
		g.Box = g.Part(0, 1, 0.8, 0.2)
		return layout.Compose(append(s.glyphs, g), nil, layout.Headings{}).Tangled
	}
	testenv.Equal(t, "in the table", tangled(150), true)
	testenv.Equal(t, "in the margin", tangled(-30), false)
}

func TestRowsOfWordsAreNoHeadings(t *testing.T) {
	first := new(sheet).lines(0, 0, "Text", "Rent", "Rent", "Rent", "Rent")
	first.lines(205, 0, "Paid", "none", "none", "none", "5.00").write(300, 0, "By")
	headings := layout.Compose(first.glyphs, nil, layout.Headings{}).Headings
	text := layout.Compose(new(sheet).write(0, 0, "Fee").write(205, 0, "7.00").glyphs, nil, headings).Text
	testenv.Equal(t, "text", text, "[Column headings, repeated from an earlier page]\nText  Paid  By\nFee   7.00")
}

func TestALatinPhraseKeepsItsSignsInHebrew(t *testing.T) {
	text := new(sheet).write(0, 0, "Acme, Inc בא בא בא").text()
	testenv.Equal(t, "text", text, "אב אב אב Acme, Inc")
}
