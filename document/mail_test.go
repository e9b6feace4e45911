package document_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

const asHTML = "Content-Type: text/html\n\n"

func TestAMailReadsAlikeHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	mail := strings.ReplaceAll(string(saved("mail-base64-body.eml")), "\r", "")
	for name, file := range map[string]string{
		"plain": mail, "CRLF": strings.ReplaceAll(mail, "\n", "\r\n"), "marked": "\ufeff" + mail, "UTF-16": wide("\ufeff" + mail),
		"CR": strings.ReplaceAll(mail, "\n", "\r"), "CRLF converted again": strings.ReplaceAll(mail, "\n", "\r\r\n"),
		"from a mailbox": "From a@example.com Tue Feb  3 10:00:00 2026\n" + mail, "after a blank line": "\n" + mail,
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, []byte(file), "From: billing@example.com\nTo: ap@example.org\nSubject: Rechnung Müller\n\nTotal due: 1.250,00 €\n")
		})
	}
	expect(t, []byte("Date: Tue, 3 Feb 2026 10:00:00 +0100\nSubject: F\xfcr\nContent-Type: text/plain; charset=latin1\n"+
		"Content-Transfer-Encoding: quoted-printable\n\n"+strings.Repeat("a", 5000)+"=\n=FC"),
		"Date: 2026-02-03T10:00:00+01:00\nSubject: Für\n\n"+strings.Repeat("a", 5000)+"ü\n")
}

func TestANamedZoneIsNotTakenForUTC(t *testing.T) {
	t.Parallel()
	for zone, want := range map[string]string{"EST": " EST", "CEST": " CEST", "GMT": "Z", "-0500 (EST)": "-05:00"} {
		expect(t, []byte("Date: 3 Feb 2026 23:30:00 "+zone+"\nMIME-Version: 1.0\n\nx"), "Date: 2026-02-03T23:30:00"+want+"\n\nx\n")
	}
}

func TestLinesThatWereBrokenForTheJourneyAreJoined(t *testing.T) {
	t.Parallel()
	const body = "> INV-20 \n> 26 is  \ndue\n-- \nAda"
	expect(t, mailWith("Content-Type: text/plain; format=flowed; DelSp=Yes\n\n"+body), "Subject: S\n\n> INV-2026 is due\n-- \nAda\n")
	expect(t, mailWith("Content-Type: text/plain\n\n"+body), "Subject: S\n\n"+body+"\n")
}

func TestAMailShowsWhatItsReaderSees(t *testing.T) {
	t.Parallel()
	picture := attached("logo", sample.PNG(sample.Quarters(64, 32)))
	file := mailWith(multipart("alternative", "\nPay 500", multipart("related", asHTML+`Pay 5 <img src="cid:logo">`, picture)))
	expect(t, file, "Subject: S\n\nPay 5 [Picture, shown in image 1]\n")
	expect(t, mailWith(multipart("alternative", "\nPay 5", asHTML)), "Subject: S\n\nPay 5\n")
	refused(t, newReader(t), []byte("Subject: S\n"+multipart("encrypted", "\nx")), document.Options{}, document.ErrEncrypted, "PGP")
}

func TestAttachmentsAreDocuments(t *testing.T) {
	t.Parallel()
	forwarded := "Content-Type: message/rfc822\n\n" + string(mailWith("\nInner", attached("../fax.tif", saved("group4.tif"))))
	file := mailWith("\nOuter", attached("a", []byte("one")), attached("a", saved("invoice-latin1.xml")), attached("old.doc", saved("contract.doc")), forwarded)
	doc := expect(t, file, `Subject: S

Outer

[Attachment "a"]
one

[Attachment "a (2)"]
<?xml version="1.0" encoding="ISO-8859-1"?><Invoice><Name>Müller</Name></Invoice>

[Attachment "old.doc", not read]

[Attachment "forwarded.eml"]
Subject: S

Inner

[Attachment "forwarded.eml/_fax.tif", page 1 of 2, shown in image 1]

[Attachment "forwarded.eml/_fax.tif", page 2 of 2, shown in image 2]
`, `attachment "old.doc" is not read: unsupported: it is an old Word document`)
	testenv.Equal(t, "place", fmt.Sprint(locate(doc, "Inner")), "[{forwarded.eml 1 12 17 []}]")
	testenv.Equal(t, "pages", len(doc.Pages), 6)

	render := func(place document.Place) ([]byte, error) {
		return newReader(t).Render(t.Context(), bytes.NewReader(file), place, document.Options{})
	}
	testenv.Equal(t, "rendered", sample.Describe(testenv.Must(render(document.Place{File: doc.Pages[5].File, Page: 2}))), "png 128x64 WWWK")
	for place, want := range map[string]error{"": document.ErrNoPicture, "a": document.ErrNoPicture, "b": document.ErrPages} {
		if _, err := render(document.Place{File: place, Page: 1}); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", place, err, want)
		}
	}
}

func locate(doc document.Document, quote string) []document.Place {
	start := strings.Index(doc.Input, quote)
	return doc.Locate(start, start+len(quote))
}

func outlookMail() []byte {
	const first, second = "__attach_version1.0_#00000000/", "__attach_version1.0_#00000001/"
	const inner, recipient = second + "__substg1.0_3701000D/", "__recip_version1.0_#00000000/"
	property := func(tag, value string) string { return tag + "\x00\x00\x00\x00" + value }
	return compound(map[string]string{
		"__properties_version1.0": strings.Repeat("\x00", 32) +
			property("\x40\x00\x39\x00", "\x00\x80\x3e\xd5\xde\xb1\x9d\x01") + property("\x03\x00\xfd\x3f", "\xe3\x04\x00\x00junk"),
		"__substg1.0_0037001E":                "\xc4\xe0",
		"__substg1.0_0C1A001F":                wide("Ann"),
		"__substg1.0_0C1F001F":                wide("/O=EXCHANGE/CN=ANN"),
		"__substg1.0_1000001F":                wide("Fee2150"),
		"__substg1.0_10130102":                "<table><tr><td>Fee<td>2<td>150</table>",
		recipient + "__properties_version1.0": strings.Repeat("\x00", 8) + property("\x03\x00\x15\x0c", "\x02\x00\x00\x00junk"),
		recipient + "__substg1.0_39FE001F":    wide("bo@example.org"),
		recipient + "__substg1.0_3001001F":    wide("Bo"),
		first + "__substg1.0_3707001F":        wide("items.csv"),
		first + "__substg1.0_37010102":        "a;b",
		second + "__substg1.0_3001001F":       wide("Earlier"),
		inner + "__properties_version1.0":     strings.Repeat("\x00", 24),
		inner + "__substg1.0_0037001F":        wide("Offer"),
		inner + "__substg1.0_1000001F":        wide("5 €\r\n\x00"),
	})
}

func TestOutlook(t *testing.T) {
	t.Parallel()
	doc := expect(t, outlookMail(), `From: Ann
Cc: Bo <bo@example.org>
Date: 1970-01-01T00:00:00Z
Subject: Да

| Fee | 2 | 150 |

[Attachment "items.csv"]
a;b

[Attachment "Earlier"]
Subject: Offer

5 €
`)
	testenv.Equal(t, "kind", doc.Kind, document.Mail)
}
