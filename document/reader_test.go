package document_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newReader(tb testing.TB, options ...document.ReaderOption) *document.Reader {
	r := document.NewReader(options...)
	tb.Cleanup(func() { testenv.Equal(tb, "Close", r.Close(), nil) })
	return r
}

func read(tb testing.TB, r *document.Reader, file []byte, options document.Options) document.Document {
	tb.Helper()
	doc, err := r.Read(tb.Context(), bytes.NewReader(file), options)
	if err != nil {
		tb.Fatal(err)
	}
	return doc
}

func refused(t *testing.T, r *document.Reader, file []byte, options document.Options, is error, says string) {
	t.Helper()
	doc, err := r.Read(t.Context(), bytes.NewReader(file), options)
	if !errors.Is(err, is) || !strings.Contains(err.Error(), says) || doc.Kind != "" {
		t.Errorf("got %.100q and %v, want %v and %q", doc.Input, err, is, says)
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	const text = "Größe: 5 €\n合計 🧾\n"
	utf16 := func(order unicode.Endianness) string {
		return testenv.Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))
	}
	r := newReader(t)
	for name, file := range map[string]string{
		"plain": text, "mark": "\ufeff" + text, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"),
	} {
		doc := read(t, r, []byte(file), document.Options{})
		testenv.Equal(t, name, fmt.Sprint(doc.Kind, doc.Input, doc.Pages, doc.PageCount, doc.Warnings),
			fmt.Sprint(document.Text, text, []document.Page{{Number: 1, Text: text}}, 1, []string{}))
	}
	for _, text := range []string{"BMW 320d, one owner", "MZ-4411 shipped", "ID3 is due", "My file begins with %PDF-1.4 but does not open", strings.Repeat("é", 1<<20)} {
		testenv.Equal(t, "text", read(t, r, []byte(text), document.Options{}).Input, text)
	}
	cut := read(t, r, []byte(utf16(unicode.BigEndian)[:9]), document.Options{})
	testenv.Equal(t, "cut UTF-16", fmt.Sprint(cut.Input, cut.Warnings), "Grö\ufffd[some characters are unreadable, and stand as U+FFFD]")
}

func TestAnImageComesBackUpright(t *testing.T) {
	doc := read(t, newReader(t), sample.File("sideways.webp"), document.Options{Pages: "1-5", Pictures: document.NoPages})
	testenv.Equal(t, "document", fmt.Sprintf("%s %q %d %d", doc.Kind, doc.Input, doc.PageCount, len(doc.Images)), `image "" 1 1`)
	testenv.Equal(t, "image", sample.Describe(doc.Images[0]), "jpeg 64x32 RGBK")
	testenv.Equal(t, "page", sample.Describe(doc.Pages[0].Image), "jpeg 64x32 RGBK")
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	r := newReader(t)
	var none document.Options
	refused(t, r, nil, none, document.ErrEmpty, "no text")
	refused(t, r, []byte("\ufeff \r\n"), none, document.ErrEmpty, "no text")
	refused(t, r, []byte("Gr\xf6\xdfe"), none, document.ErrEncoding, "name its encoding")
	refused(t, r, []byte("T\x00o\x00t\x00a\x00l\x00"), none, document.ErrUnsupported, "UTF-8")
	refused(t, r, []byte("PK\x03\x04\x14\x00\x00\x00"), none, document.ErrDamaged, "zip archive")
	refused(t, r, sample.PNG(sample.Quarters(8, 8))[:50], none, document.ErrDamaged, "PNG")
	refused(t, r, sample.Claiming(9000, 9000), none, document.ErrTooLarge, "9000 by 9000")
	refused(t, r, bytes.Repeat([]byte("a"), 32<<20+1), none, document.ErrTooLarge, "32 MiB of text")
	refused(t, r, []byte("a"), document.Options{Pages: "2"}, document.ErrPages, "no page 2")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestSourcesThatFail(t *testing.T) {
	r := newReader(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	failure := func(_ document.Document, err error) error { return err }
	for want, got := range map[error]error{
		document.ErrTooLarge: failure(r.Read(t.Context(), endless{}, document.Options{})),
		context.Canceled:     failure(r.Read(ended, strings.NewReader("text"), document.Options{})),
		io.ErrClosedPipe:     failure(r.Read(t.Context(), iotest.ErrReader(io.ErrClosedPipe), document.Options{})),
		fs.ErrNotExist:       failure(r.ReadFile(t.Context(), "testdata/missing", document.Options{})),
	} {
		if !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestOptionsAreCheckedFirst(t *testing.T) {
	for _, pages := range []string{"0", "3-1", "-2", "1,", "1 2", "a", "1-2-3", "1.5", "99999999999999999999"} {
		if err := (document.Options{Pages: pages}).Validate(); !errors.Is(err, document.ErrPages) {
			t.Errorf("%q: %v", pages, err)
		}
	}
	refused(t, newReader(t), []byte("a"), document.Options{Pages: "x"}, document.ErrPages, `"x"`)
	testenv.Equal(t, "unknown pictures", fmt.Sprint(document.Options{Pictures: 4}.Validate()), "document: Pictures(4) is not Auto, Scans, AllPages or NoPages")

	for text, want := range map[string]document.Pictures{"auto": document.Auto, "scans": document.Scans, "all": document.AllPages, "none": document.NoPages} {
		var got document.Pictures
		testenv.Equal(t, "error", got.UnmarshalText([]byte(strings.ToUpper(text))), nil)
		testenv.Equal(t, text, got, want)
		testenv.Equal(t, "text", string(testenv.Must(got.MarshalText())), text)
	}
	testenv.Equal(t, "takes any word", new(document.Pictures).UnmarshalText([]byte("some")) == nil, false)
}

func TestTheEngineLoadsOnlyForAPDF(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	testenv.Equal(t, "error", os.WriteFile(dir, nil, 0o600), nil) // in the way of loading
	r := newReader(t, document.WithCache(dir))
	read(t, r, []byte("text"), document.Options{})
	read(t, r, sample.File("lossy.webp"), document.Options{})
	if _, err := r.ReadFile(t.Context(), "testdata/restricted.pdf", document.Options{}); !strings.Contains(fmt.Sprint(err), dir) {
		t.Errorf("got %v, want the cache named", err)
	}
}
