package document_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func saved(name string) []byte { return testenv.Must(os.ReadFile(filepath.Join("testdata", name))) }

// expect checks the input that a file gives, and that its warnings contain these words.
func expect(t *testing.T, file []byte, input string, warnings ...string) document.Document {
	t.Helper()
	doc := read(t, newReader(t), file, document.Options{})
	if doc.Input != input {
		t.Errorf("got\n%s\nwant\n%s", doc.Input, input)
	}
	if len(doc.Warnings) != len(warnings) {
		t.Fatalf("got the warnings %q, want %q", doc.Warnings, warnings)
	}
	for i, words := range warnings {
		if !strings.Contains(doc.Warnings[i], words) {
			t.Errorf("got the warning %q, want %q", doc.Warnings[i], words)
		}
	}
	return doc
}

const unseen = "would not see"

// LibreOffice saved this file.
func TestAContractKeepsItsClausesAndItsTable(t *testing.T) {
	t.Parallel()
	doc := expect(t, saved("contract.docx"), `[Header]
Acme Ltd
[End of header]
1. Fees
  1.1 The fee is EUR 750[footnote 1].
[footnote 1]: Net of tax.
  1.2 It is ~~not~~ refundable:
    (a) for 120 m^2
    (b) once[comment 1]
[comment 1] by Ann: Why?
2. Term
  2.1 One year
| Item | Debit | Credit |
| Rent |  | 50 |
| [merged with above] | 7 |  |
| Total |  | 43 |

Signed
[Footer]
IBAN DE02 1203
[End of footer]
`, "tracked changes", unseen)
	testenv.Equal(t, "kind", doc.Kind, document.DOCX)
	expect(t, saved("tracked.docx"), "Fee: EUR 750\nParty: ACME Ltd\n| Item | Debit | Credit |\n| Rent |  | 50 |\n", "tracked changes")
}

// LibreOffice saved items.xlsx, and XlsxWriter wrote uncalculated.xlsx.
func TestAWorkbookKeepsItsDigitsAndDates(t *testing.T) {
	t.Parallel()
	expect(t, saved("items.xlsx"), `[Sheet 1 of 2, named "Invoices"]
| Acme Ltd, open items |  |  |  |  |  |
| Customer | Date | Net | VAT | Gross | Postcode |
| Müller | 2026-02-03 | 1234.50 € [comment: Disputed] | 19.0% | $1469.055 | 01067 |
| [merged with above] | 2026-02-04T13:30:00 | -20.126 € | 7.5% | -$21.63545 | 80331 |
| ~~Birch~~ | 2026-03-01 | 0.10 € | 20.0% | $0.12 | 00501 |

| Hours | Paid |  |  |  |  |
| 36:00:00 | TRUE |  |  |  |  |

[Sheet 2 of 2, named "Empty", blank]
`, "hidden sheets", "hidden rows", unseen)
	expect(t, saved("formats.xlsx"), `[Sheet 1 of 1, named "Sheet1"]
| 1234.56 | 2026-02-03 | [formula with no stored value: =A1*2] | end |
`, "no stored value")
	expect(t, saved("uncalculated.xlsx"), `[Sheet 1 of 1, named "Sheet1"]
[Header] Acme & Co Page
| a | 1 |
| b | 2 |
|  | [formula with no stored value: =SUM(B1:B2)] |

[Picture, shown in image 1]
[Chart]
|  | a | b |
| n | 1 | 2 |

Pay by Friday
`, "no stored value")
}

// LibreOffice wrote this file. One price stands a little higher than the others.
func TestTextBoxesStayUnderTheirHeadings(t *testing.T) {
	t.Parallel()
	expect(t, saved("boxes.pptx"), `[Slide 1 of 1]
| Basic | Pro | Team |
| 9 EUR | 19 EUR | 49 EUR |
|  | Phone support | Own manager |

| Q1 | Both |  |
| [merged with above] |  | 5 |
`)
}

// python-pptx wrote this file. Its text boxes were made out of order, and its
// picture is red on the left and blue on the right, which is cropped off.
func TestSlidesAreReadAsTheyLook(t *testing.T) {
	t.Parallel()
	doc := expect(t, saved("offer.pptx"), `[Slide 1 of 3]
# Offer
| Setup | 90.00 |
| Licence | 250.00 |

On blue
[Picture, shown in image 1]
[Speaker notes] Valid until May

[Slide 2 of 3, hidden]

[Slide 3 of 3]
# Prices
| Item | Debit | Credit |
| Rent |  | 50 |
| [merged with above] | 2 |  |
`, "outside a slide", unseen, "hidden slides")
	testenv.Equal(t, "picture", sample.Describe(doc.Images[0]), "png 100x100 RRRR")
	testenv.Equal(t, "unread images", doc.HasUnreadImages(), true)

	r := newReader(t)
	last := read(t, r, saved("offer.pptx"), document.Options{Pages: "3"})
	testenv.Equal(t, "one slide", strings.HasPrefix(last.Input, "[Slide 3 of 3]"), true)
	plain := read(t, r, saved("offer.pptx"), document.Options{Pictures: document.NoPages})
	testenv.Equal(t, "without pictures", len(plain.Images) == 0 && strings.Contains(plain.Input, "[Picture, not shown]"), true)
}

// libtiff wrote these files. The faxes have 128 by 32 pixels that are twice as high
// as wide. Zero is black on their first page, and white on their second.
func TestEveryPageOfATIFFComesUpright(t *testing.T) {
	t.Parallel()
	doc := expect(t, saved("group4.tif"), "[Page 1 of 2, shown in image 1]\n\n[Page 2 of 2, shown in image 2]\n")
	testenv.Equal(t, "page 1", sample.Describe(doc.Images[0]), "png 128x64 KWWW")
	testenv.Equal(t, "page 2", sample.Describe(doc.Images[1]), "png 128x64 WWWK")
	testenv.Equal(t, "turned", sample.Describe(expect(t, saved("turned.tif"), "").Images[0]), "jpeg 64x32 RGBK")

	r := newReader(t)
	drawn := testenv.Must(r.Render(t.Context(), bytes.NewReader(saved("group4.tif")), document.Place{Page: 2}, document.Options{}))
	testenv.Equal(t, "rendered", sample.Describe(drawn), "png 128x64 WWWK")
	cut := saved("group4.tif")
	refused(t, r, cut[:len(cut)-100], document.Options{}, document.ErrDamaged, "cut short")
}

func TestTextIsReadInTheEncodingThatIsNamed(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	refused(t, r, saved("bank-cp1252.csv"), document.Options{}, document.ErrEncoding, "name its encoding")
	for name, c := range map[string]struct{ file, encoding, want string }{
		"by the caller":           {string(saved("bank-cp1252.csv")), "windows-1252", "Müller;-12,50 €"},
		"by XML, over the caller": {string(saved("invoice-latin1.xml")), "koi8-r", "<Name>Müller</Name>"},
		"by a mail":               {string(saved("mail-latin1.eml")), "", "Müller GmbH"},
		"by a page, late":         {"<html><!--" + strings.Repeat(" ", 2000) + `--><meta http-equiv=Content-Type content="text/html; charset=latin1">` + "M\xfcller", "", "Müller"},
		"falsely":                 {`<?xml version="1.0" encoding="UTF-8"?>` + "<a>M\xfcller</a>", "latin1", "Müller"},
		"UTF-16 with no mark":     {"T\x00o\x00t\x00a\x00l\x00", "utf-16le", "Total"},
	} {
		if got := read(t, r, []byte(c.file), document.Options{Encoding: c.encoding}).Input; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if err := (document.Options{Encoding: "klingon"}).Validate(); err == nil {
		t.Error("an unknown encoding passed")
	}
}

func TestTheFilesInAnInvoiceAreAttachments(t *testing.T) {
	t.Parallel()
	const invoice = `<Invoice><cbc:EmbeddedDocumentBinaryObject mimeCode="text/csv" filename="hours.csv">%s</cbc:EmbeddedDocumentBinaryObject></Invoice>`
	expect(t, fmt.Appendf(nil, invoice, "QW5u&#13;\n Ozg="), fmt.Sprintf(invoice, "[attached below]")+"\n\n[Attachment \"hours.csv\"]\nAnn;8\n")
}

func TestOtherFormatsAreRefusedWithACure(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	for says, file := range map[string]string{
		"(.doc); save it as DOCX":  string(saved("contract.doc")),
		"(.odt); save it as DOCX":  string(saved("contract.odt")),
		"(.rtf); save it as DOCX":  `{\rtf1\ansi Total 5}`,
		"(.xls); save it as XLSX":  string(compound(map[string]string{"Workbook": "cells"})),
		"zip archive, and no DOCX": string(archive(map[string]string{"a.txt": "a"})),
		"HEIC photo; save it as":   "\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic",
		"SVG drawing":              `<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"/>`,
		"in one XML file":          `<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?><Workbook/>`,
		"(.mbox)":                  strings.Repeat("From a@example.com Tue Feb  3 10:00:00 2026\nFrom: a@example.com\nMIME-Version: 1.0\n\nHi\n\n", 2),
	} {
		refused(t, r, []byte(file), document.Options{}, document.ErrUnsupported, says)
	}
	refused(t, r, compound(map[string]string{"EncryptedPackage": "x"}), document.Options{}, document.ErrEncrypted, "password")
	refused(t, r, saved("contract.docx")[:3000], document.Options{}, document.ErrDamaged, "cut short")
}

func TestTextThatResemblesAFormatStaysText(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"From: Ann\nSubject: Order\nOrder: 4711\n\nIt has not come.",
		"Date: 2026-02-03\nReceived: from the driver\nAmount: 100",
		"The site shows <html><body>502</body></html> since Monday",
		"<Header><OrderId>7</OrderId></Header>",
		"<ann@example.com> wrote: pay 5",
	} {
		testenv.Equal(t, "kind", expect(t, []byte(text), text).Kind, document.Text)
	}
}
