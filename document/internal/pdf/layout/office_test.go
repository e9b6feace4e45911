package layout_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
	"github.com/codex-terra/terra/internal/testenv"
)

func paragraphs(columns ...[]string) string {
	var texts []string
	for _, lines := range columns {
		texts = append(texts, strings.Join(lines, "\n"))
	}
	return strings.Join(texts, "\n\n")
}

func TestColumnsBeginAnewUnderAHeading(t *testing.T) {
	var s sheet
	s.lines(0, 0, left...).lines(150, 0, right...)
	s.write(0, 48, "Annex").lines(0, 60, right...).lines(150, 60, left...)
	testenv.Equal(t, "text", s.text(), paragraphs(left, right, append([]string{"Annex"}, right...), left))
}

func TestTheFirstOfThreeColumnsIsTheLongest(t *testing.T) {
	first := slices.Concat(left, []string{"or by word of mouth."})
	second := append([]string{"Next"}, right[:3]...)
	text := new(sheet).lines(0, 0, first...).lines(150, 0, second...).lines(300, 0, left...).text()
	testenv.Equal(t, "text", text, paragraphs(first, second, left))
}

func TestColumnsInCapitals(t *testing.T) {
	first := []string{"THE SUPPLIER IS NOT LIABLE FOR", "ANY LOSS OF PROFIT OR OF DATA", "THAT THE BUYER MAY SUFFER."}
	second := []string{"THIS LIMIT DOES NOT APPLY TO A", "LOSS THAT THE SUPPLIER HAS BY", "FRAUD OR MALICE CAUSED."}
	testenv.Equal(t, "prose", new(sheet).lines(0, 0, first...).lines(200, 0, second...).text(), paragraphs(first, second))

	list := []string{"CARD PAYMENT TO THE CORNER SHOP", "CARD PAYMENT TO THE BOOK STORE", "CARD PAYMENT TO THE FUEL PUMP"}
	text := new(sheet).lines(0, 0, list...).lines(200, 0, list...).text()
	testenv.Equal(t, "lines of a list", strings.Count(text, "\n")+1, len(list))
}

func TestTheNumberOfAClauseStaysWithItsColumn(t *testing.T) {
	var s sheet
	s.lines(0, 0, left...).lines(0, 48, left...)
	s.lines(180, 0, right...).write(150, 48, "3.1").lines(180, 48, right...)
	before, after, _ := strings.Cut(s.text(), "\n\n")
	testenv.Equal(t, "left", before, strings.Join(left, "\n")+"\n"+strings.Join(left, "\n"))
	testenv.Equal(t, "right", strings.Split(after, "\n")[4], "3.1  "+right[0])
}

func TestLeadersPartCells(t *testing.T) {
	dots := strings.Repeat(".", 20)
	testenv.Equal(t, "a leader", new(sheet).write(0, 0, "Line 12"+dots+"995").text(), "Line 12  995")
	testenv.Equal(t, "a decimal point", new(sheet).write(0, 0, "Fee"+dots).write(115, 0, ".50").text(), "Fee  .50")
	testenv.Equal(t, "a mask", new(sheet).write(0, 0, "Card ....4782").text(), "Card ....4782")
}

func TestAnAmountThatSharesItsLeftEdgeByChance(t *testing.T) {
	var s sheet
	s.write(0, 0, "Details").write(205, 0, "Debit").write(300, 0, "Credit")
	s.write(0, 12, "Rent").write(200, 12, "500.00")
	for i := range 3 {
		s.write(0, 24+12*float64(i), "Note").write(200, 24+12*float64(i), "x")
	}
	lines := strings.Split(s.text(), "\n")
	testenv.Equal(t, "the end of the amount", len(lines[1]), strings.Index(lines[0], "Debit")+len("Debit"))
}

// statement returns a table whose only amount is a debit.
func statement() *sheet {
	s := new(sheet).write(0, 0, "Details").write(205, 0, "Debit").write(300, 0, "Credit")
	return s.write(0, 12, "Rent").write(210, 12, "5.00")
}

func TestHeadingsAreRepeatedWhereATableGoesOn(t *testing.T) {
	first := statement().write(0, 24, "Pay").write(310, 24, "9.00")
	headings := layout.Compose(first.glyphs, nil, layout.Headings{}).Headings
	next := func(s *sheet) layout.Text { return layout.Compose(s.glyphs, nil, headings) }

	credits := next(new(sheet).write(0, 0, "Refund").write(310, 0, "7.00"))
	testenv.Equal(t, "only a credit", credits.Text, `[Column headings, repeated from an earlier page]
Details  Debit  Credit
Refund            7.00`)
	testenv.Equal(t, "words with a place", len(credits.Words), 2)
	testenv.Equal(t, "its own headings", next(statement()).Text, statement().text())
	testenv.Equal(t, "a letterhead", next(new(sheet).write(0, 0, "Acme").write(280, 0, "03.02.2026")).Text, "Acme  03.02.2026")
	testenv.Equal(t, "another table", next(new(sheet).write(0, 0, "Rate").write(100, 0, "2.50")).Text, "Rate  2.50")
}

func TestTotalsUnderATitleNeedNoHeadings(t *testing.T) {
	invoice := new(sheet).write(0, 0, "Details").write(205, 0, "Price").write(300, 0, "Amount")
	invoice.write(0, 12, "Rent").write(210, 12, "5.00").write(310, 12, "5.00")
	invoice.write(0, 60, "Totals").write(100, 72, "Net").write(310, 72, "5.00")
	testenv.Equal(t, "an invoice", strings.HasSuffix(invoice.text(), "Net  5.00"), true)

	for x, heading := range map[float64]string{210: "Debit", 310: "Credit"} {
		lines := strings.Split(statement().write(0, 60, "Totals").write(100, 72, "Sum").write(x, 72, "5.00").text(), "\n")
		testenv.Equal(t, "the end of a sum", len(lines[len(lines)-1]), strings.Index(lines[0], heading)+len(heading))
	}
}

func TestALongTextRunsUpToItsAmount(t *testing.T) {
	long := strings.Repeat("x", 40)
	lines := strings.Split(statement().write(7, 24, long+" 9.00").text(), "\n")
	testenv.Equal(t, "the end of the amount", len(lines[2]), strings.Index(lines[0], "Debit")+len("Debit"))
	testenv.Equal(t, "two prices", strings.Contains(statement().write(187, 24, "0.90 0.75").text(), "0.90 0.75"), true)
	testenv.Equal(t, "thousands", strings.Contains(statement().write(192, 24, "1 150,00").text(), "1 150,00"), true)
}

func TestHeadingsAreNotRepeatedOnAnotherDocument(t *testing.T) {
	second := func(first, second *sheet) string {
		return layout.Compose(second.glyphs, nil, layout.Compose(first.glyphs, nil, layout.Headings{}).Headings).Text
	}
	balance := func() *sheet { return new(sheet).write(0, -24, "Balance").write(210, -24, "7.00") }

	ended := statement().lines(0, 24, slices.Concat(left, right, left)...)
	testenv.Equal(t, "the table had ended", second(ended, balance()), "Balance  7.00")

	own := balance().write(0, 0, "Details").write(205, 0, "Debit").write(300, 0, "Credit")
	testenv.Equal(t, "headings further down", strings.Count(second(statement(), own), "Debit"), 1)
}
