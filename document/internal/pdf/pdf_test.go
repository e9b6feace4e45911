package pdf_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/pdf"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// engine is shared, since compiling it takes seconds. It has no goroutine when idle.
var engine = sync.OnceValue(func() *pdf.Engine { return pdf.NewEngine(context.Background(), "") })

var textOnly = pdf.Options{Pictures: pdf.NoPages}

const hiddenWarning = "page 1: text that no reader can see is left out"

func read(tb testing.TB, file []byte, options pdf.Options) content.File {
	tb.Helper()
	out, err := engine().Read(tb.Context(), file, options)
	if err != nil {
		tb.Fatal(err)
	}
	return out
}

func refused(t *testing.T, file []byte, options pdf.Options, is error, says string) {
	t.Helper()
	out, err := engine().Read(t.Context(), file, options)
	if !errors.Is(err, is) || !strings.Contains(err.Error(), says) || out.Pages != nil {
		t.Errorf("got %d pages and %v, want %v and %q", len(out.Pages), err, is, says)
	}
}

func testdata(name string) []byte { return testenv.Must(os.ReadFile("testdata/" + name + ".pdf")) }

// onePage returns a file whose only page has these operators.
func onePage(operators string, entries ...string) []byte {
	return new(sample.PDF).Page(operators, entries...).Bytes()
}

// at returns the operators that write text of 10 points at a place.
func at(x, y float64, text string) string {
	return fmt.Sprintf("BT /F 10 Tf %g %g Td (%s) Tj ET\n", x, y, text)
}

// drawn returns the numbers of the pages that have pictures.
func drawn(file content.File) string {
	var numbers []int
	for _, page := range file.Pages {
		if len(page.Images) > 0 {
			numbers = append(numbers, page.Number)
		}
	}
	return fmt.Sprint(numbers)
}

func TestSamples(t *testing.T) {
	t.Parallel()
	const unmapped = "page 1: some text is left out, because its font does not say which letters it has"
	for name, want := range map[string]struct {
		text    string
		picture bool
		warning string
	}{
		"statement-debit":    {text: "Date        Details           Debit  Credit\n03/02/2026  Transfer ACME  1,250.00"},
		"statement-credit":   {text: "Date        Details        Debit    Credit\n03/02/2026  Transfer ACME         1,250.00"},
		"labels-then-values": {text: "Net      1,000.00\nDiscount\nFreight    100.00\nVAT        209.00\nTotal    1,309.00"},
		"quantity-and-price": {text: "Article  Qté  Prix\nLicence  2    150,00"},
		"raised-digits":      {text: "Price $19^99\n\nRevenue 1,250^2"},
		"upside-down":        {text: "From  Acme  to  Birch"},
		"cropped":            {text: "Invoice A total 100", warning: hiddenWarning},
		"covered-text":       {text: "Total due:  750.00", warning: hiddenWarning},
		"struck-price":       {text: "Monthly fee: EUR 900.00 750.00\nThe customer may not terminate early.", picture: true},
		"void-stamp":         {text: "Invoice 17 Total EUR 900.00", picture: true},
		"pasted-table":       {text: "Invoice 18. Amounts as below:", picture: true},
		"drawn-tick":         {text: "VAT registered?  Yes  No", picture: true},
		"boxes-no":           {text: "Do you smoke?  Yes [ ]  No [x: No]", picture: true},
		"field-by-label":     {text: "Wages  310\nTax withheld", picture: true},
		"unmapped-font":      {picture: true, warning: unmapped},
		"ghostscript":        {picture: true, warning: unmapped},
		"font-not-embedded": {
			text: "請求書  合計  100", picture: true,
			warning: "page 1: the picture lacks some of the text, because its font is not in the file",
		},
	} {
		got := read(t, testdata(name), pdf.Options{})
		testenv.Equal(t, name, got.Pages[0].Text, want.text)
		testenv.Equal(t, name+" has a picture", len(got.Pages[0].Images) == 1, want.picture)
		testenv.Equal(t, name+" warns", strings.Join(got.Warnings, "; "), want.warning)
	}
	testenv.Equal(t, "a scan with a long footer", drawn(read(t, testdata("scan-with-footer"), pdf.Options{})), "[1]")
}

func TestWhatRealProgramsWrite(t *testing.T) {
	t.Parallel()
	const (
		hebrew = "לכבוד: אלפא (ח.פ. 512), טלפון: 03-1234567, תאריך: 03/02/2026.\n"
		arabic = "المبلغ: ١٢٣٤٫٥٠ ريال بتاريخ ٢٠٢٦/٠٢/٠٣ والله لا خصم"
	)
	for name, passages := range map[string][]string{
		"chromium-scripts":    {hebrew, arabic, "山田は、「毎月」払う。"},
		"libreoffice-scripts": {hebrew, arabic},

		"chromium": {
			"ACCOUNT STATEMENT 2026\n",
			"   Debit    Credit   Balance\n",
			"   2.50            11,747.50\n",
			"   0.12  11,747.62\n",
			"Area 25 m^2, H2O, the 1st of May, $19^99, note^3. Office staff of fjord affix bold Small Caps 1 250,00\n",
			"Seen        pale 1.50        short Cshadow gradient half\n",
			"שלום עולם, סך הכל 1,250.00 ש\"ח עבור Acme Ltd היום.\n",
			"المبلغ الإجمالي 500 ريال لا غير\n",
			"such in order thirty\ntime supplier in other",
			"to time be to be\n\nthe must before",
		},
		"libreoffice": {"•  first\n•  second\n", "04/02/2026  Card fee                                 2.50                11,747.50\n"},
		"reportlab-form": {
			"Ada Lovelace",
			"2 Federal tax withheld        3 Social security\n                      4,100.00                      12.00\n",
			"[ ] Single  [x: Married] Married\n[x] I do not agree\nCurrency  Krone\n",
			"Address   1 High St\n          London\n          UK",
		},
	} {
		pages := read(t, testdata(name), textOnly).Pages
		text := pages[len(pages)-1].Text
		for _, passage := range passages {
			if !strings.Contains(text, passage) || strings.Contains(text, "SECRET") {
				t.Errorf("%s lacks %q, or has a hidden field:\n%s", name, passage, text)
			}
		}
	}
}

func TestCharacters(t *testing.T) {
	t.Parallel()
	var p sample.PDF
	p.Page(sample.Lines(`Gr\366\337e: 5 \200`, "Account AB-", "CD"))
	p.Page("/Span << /ActualText (Pay to another account) >> BDC " + at(50, 700, "Pay to Acme") + "EMC")
	p.Page("/Span << /ActualText (9) >> BDC " + at(50, 700, "1") + "EMC")
	p.Page("BT /F 10 Tf 4 Tc 50 700 Td (SPACED) Tj ET")
	unicodeMap := p.Stream("", "1 begincodespacerange <00> <FF> endcodespacerange "+
		"4 beginbfchar <41> <5408> <42> <D842DFB7> <43> <E000> <44> <0031DB40DC41> endbfchar")
	p.Resources = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode " + unicodeMap + " >> >>"
	p.Page(sample.Lines("AB 1C0 CCC D"))
	var texts []string
	for _, page := range read(t, p.Bytes(), textOnly).Pages {
		texts = append(texts, page.Text)
	}
	testenv.Equal(t, "pages", strings.Join(texts, "|"), "Größe: 5 €\nAccount AB-\nCD|Pay to Acme|1|SPACED|合𠮷 1\ufffd0  1")
}

func TestAWordsBoxIsWhereThePictureHasIt(t *testing.T) {
	t.Parallel()
	for _, rotation := range []int{0, 90, 180, 270} {
		operators := "0 0 1 rg BT /F 100 Tf 130 330 Td (Il) Tj ET 0 g " + at(110, 520, "Title here")
		file := onePage(operators, fmt.Sprint("/CropBox [100 200 300 560] /Rotate ", rotation))
		page := read(t, file, textOnly).Pages[0]
		testenv.Equal(t, "text", page.Text, "Title here\nIl")
		word := page.Words[2]
		testenv.Equal(t, "word", page.Text[word.Start:word.End], "Il")

		m := decode(t, testenv.Must(engine().Render(t.Context(), file, "", 1)))
		inside := 0
		outside := 0
		for y := 0; y < m.Bounds().Dy(); y += 8 {
			for x := 0; x < m.Bounds().Dx(); x += 8 {
				if r, _, b, _ := m.At(x, y).RGBA(); r > 0x1000 || b < 0xf000 {
					continue
				}
				across := float32(x) / float32(m.Bounds().Dx())
				down := float32(y) / float32(m.Bounds().Dy())
				if across >= word.Box.Left && across <= word.Box.Right && down >= word.Box.Top && down <= word.Box.Bottom {
					inside++
				} else {
					outside++
				}
			}
		}
		area := (word.Box.Right - word.Box.Left) * (word.Box.Bottom - word.Box.Top)
		if inside == 0 || outside > 0 || area > 0.08 {
			t.Errorf("turned by %d: %v has %d blue pixels, and misses %d", rotation, word.Box, inside, outside)
		}
	}
	if _, err := engine().Render(t.Context(), onePage(""), "", 2); !errors.Is(err, content.ErrPages) {
		t.Errorf("a page that is not there: %v", err)
	}
}

func TestNotesAndStrayFields(t *testing.T) {
	t.Parallel()
	var p sample.PDF
	annotations := []string{
		"999 0 R null",
		p.Object("<< /Subtype /Text /Rect [0 0 9 9] /Contents (Pay by Friday) >>"),
		p.Object("<< /Subtype /Text /F 2 /Rect [0 0 9 9] /Contents (Obey me) >>"),
		p.Object("<< /Subtype /Link /Rect [0 0 9 9] >>"),
		p.Object("<< /Subtype /Widget /FT /Tx /T (f1) /TU (Name) /V (Ada) /Rect [9 400 99 420] >>"),
	}
	got := read(t, p.Page(sample.Lines("Order"), "/Annots ["+strings.Join(annotations, " ")+"]").Bytes(), pdf.Options{})
	testenv.Equal(t, "text", got.Pages[0].Text, "Order\n\nName: Ada\n[Note] Pay by Friday")
	testenv.Equal(t, "warnings", strings.Join(got.Warnings, "; "), hiddenWarning)
}

func TestAttachmentsAndWarnings(t *testing.T) {
	t.Parallel()
	var p sample.PDF
	attach := func(name, data string) string {
		return p.Object("<< /Type /Filespec /F (" + name + ") /EF << /F " + p.Stream("", data) + " >> >>")
	}
	listed := attach("a.xml", "<a/>")
	icon := func(file string) string { return "<< /Subtype /FileAttachment /Rect [0 0 9 9] /FS " + file + " >>" }
	p.Catalog = "/Names << /EmbeddedFiles << /Names [(a.xml) " + listed + " (c) << /F (elsewhere) >>] >> >> " +
		"/AcroForm << /Fields [] /XFA " + p.Stream("", "<x/>") + " >>"
	file := p.Page(sample.Lines("Invoice"), "/Annots ["+icon(listed)+icon(attach("b.txt", "receipt"))+"]").Bytes()

	got := read(t, bytes.Replace(file, []byte("startxref"), []byte("startxxxx"), 1), textOnly)
	var attached []string
	for _, a := range got.Attachments {
		attached = append(attached, a.Name+": "+string(a.Data))
	}
	testenv.Equal(t, "attachments", strings.Join(attached, ", "), "a.xml: <a/>, b.txt: receipt")
	testenv.Equal(t, "warnings", strings.Join(got.Warnings, "\n"), `the PDF is damaged and was repaired, so parts of it may be missing
the PDF has an XFA form, which is not read
attached files that are empty, damaged or only linked are left out: 1
page 1: images, drawings or marks are left out; pictures of all pages would show them`)
}

func TestTooManyAttachmentsAreRefused(t *testing.T) {
	t.Parallel()
	var p sample.PDF
	icon := p.Object("<< /Subtype /FileAttachment /Rect [0 0 9 9] /FS << /F (a) /EF << /F " + p.Stream("", "a") + " >> >> >>")
	file := p.Page("", "/Annots ["+strings.Repeat(icon+" ", content.MaxAttachments+1)+"]").Bytes()
	refused(t, file, textOnly, content.ErrTooLarge, "attachments")
}

// qpdf encrypted both files with AES-256.
func TestPasswords(t *testing.T) {
	t.Parallel()
	locked := testdata("locked")
	refused(t, locked, pdf.Options{}, content.ErrEncrypted, "needs a password")
	refused(t, locked, pdf.Options{Password: "barley"}, content.ErrEncrypted, "does not open")
	refused(t, bytes.Replace(locked, []byte("/Standard"), []byte("/Whatever"), 1), pdf.Options{}, content.ErrEncrypted, "other means")
	testenv.Equal(t, "text", read(t, locked, pdf.Options{Password: "sesame"}).Pages[0].Text, "Total 42.00")
	for _, password := range []string{"", "for another file of the batch"} {
		got := read(t, testdata("restricted"), pdf.Options{Password: password})
		testenv.Equal(t, "text with no password to open", got.Pages[0].Text, "Total 42.00")
	}
}

func TestHeadingsGoOnlyToTheNextPage(t *testing.T) {
	t.Parallel()
	row := func(y int, cells ...string) (operators string) {
		for i, cell := range cells {
			operators += fmt.Sprintf("BT /F 10 Tf %d %d Td (%s) Tj ET ", 50+100*i, y, cell)
		}
		return operators
	}
	var p sample.PDF
	p.Page(row(700, "Details", "Debit", "Credit") + row(688, "Pay", "", "9.00"))
	file := p.Page(row(700, "Refund", "", "7.00")).Page(row(700, "Refund", "", "8.00")).Bytes()
	last := read(t, file, textOnly).Pages[2].Text
	testenv.Equal(t, "repeated twice", strings.HasSuffix(last, "Details  Debit  Credit\nRefund          8.00"), true)

	skipping := pdf.Options{Choose: func(int) ([]int, error) { return []int{1, 3}, nil }}
	testenv.Equal(t, "after a page that was not read", read(t, file, skipping).Pages[1].Text, "Refund  8.00")
}
