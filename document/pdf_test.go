package document_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

// TestPDF is one test because compiling the engine takes most of its time.
func TestPDF(t *testing.T) {
	t.Parallel()
	cache := filepath.Join(t.TempDir(), "cache")
	t.Run("reads give up while the engine is compiled", func(t *testing.T) { testLoading(t, cache) })
	r := newReader(t, document.WithCache(cache))
	t.Run("each page has a heading", func(t *testing.T) { testHeadings(t, r) })
	t.Run("ranges choose pages", func(t *testing.T) { testRanges(t, r) })
	t.Run("the caller chooses the pictures", func(t *testing.T) { testPictures(t, r) })
	t.Run("a long file is read in parts", func(t *testing.T) { testLongPDF(t, r) })
	t.Run("attachments are read, and their words found", func(t *testing.T) { testAttachedPDF(t, r) })
	t.Run("a fax in Group 3 is drawn", func(t *testing.T) {
		doc := read(t, r, saved("group3.tif"), document.Options{Pictures: document.NoPages})
		testenv.Equal(t, "kind", doc.Kind, document.Image)
		for i, want := range []string{"KWWW", "WWWK"} {
			testenv.Equal(t, "page", strings.Fields(sample.Describe(doc.Images[i]))[2], want)
		}
	})
	t.Run("the password reaches the engine", func(t *testing.T) {
		locked := testenv.Must(os.ReadFile("testdata/locked.pdf"))
		refused(t, r, locked, document.Options{}, document.ErrEncrypted, "needs a password")
		testenv.Equal(t, "text", read(t, r, locked, document.Options{Password: "sesame"}).Pages[0].Text, "Total 42.00")
	})
	t.Run("Close stops a page", func(t *testing.T) {
		defer time.AfterFunc(100*time.Millisecond, func() { _ = r.Close() }).Stop()
		refused(t, r, endlessPage(), document.Options{}, document.ErrClosed, "closed")
	})
}

// The cache folder is made when loading begins.
func testLoading(t *testing.T, cache string) {
	r := newReader(t, document.WithCache(cache))
	compiled := func() int { return len(testenv.Must(filepath.Glob(cache + "/*/*"))) }
	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	for _, ctx := range []context.Context{ctx, t.Context()} {
		go func() {
			_, err := r.ReadFile(ctx, "testdata/restricted.pdf", document.Options{})
			results <- err
		}()
	}
	for _, err := os.Stat(cache); err != nil; _, err = os.Stat(cache) {
		time.Sleep(time.Millisecond)
	}
	cancel()
	testenv.Equal(t, "canceled", errors.Is(<-results, context.Canceled), true)
	testenv.Equal(t, "compiled files when the read returned", compiled(), 0)
	testenv.Equal(t, "Close", r.Close(), nil)
	testenv.Equal(t, "compiled files when Close returned", compiled(), 1)
	testenv.Equal(t, "closed", errors.Is(<-results, document.ErrClosed), true)
	refused(t, r, []byte("text"), document.Options{}, document.ErrClosed, "closed")
}

// numbered returns a file whose pages say "p1", "p2" and so on.
func numbered(pages int) []byte {
	var p sample.PDF
	for i := range pages {
		p.Page(sample.Lines(fmt.Sprint("p", i+1)))
	}
	return p.Bytes()
}

// strip makes a page quick to draw.
const strip = "/MediaBox [0 800 595 842]"

func testHeadings(t *testing.T, r *document.Reader) {
	var p sample.PDF
	doc := read(t, r, p.Page(sample.Lines("one")).Page("").Page(sample.Lines("three")).Bytes(), document.Options{})
	testenv.Equal(t, "input", doc.Input, "[Page 1 of 3]\none\n\n[Page 2 of 3, blank]\n\n[Page 3 of 3]\nthree\n")

	prefixed := read(t, r, append([]byte("\ufeff\r\n"), numbered(1)...), document.Options{})
	testenv.Equal(t, "after a byte order mark", prefixed.Input, "[Page 1 of 1]\np1\n")
	refused(t, r, new(sample.PDF).Page("").Bytes(), document.Options{}, document.ErrEmpty, "page 1: blank")
	refused(t, r, numbered(2001), document.Options{}, document.ErrTooLarge, "2001 pages")
}

func testRanges(t *testing.T, r *document.Reader) {
	file := numbered(5)
	for pages, want := range map[string]string{" ": "12345", "2": "2", "4-": "45", "4-99": "45", " 5, 1 – 2 ": "125", "1-3,2-4,2": "1234"} {
		got := ""
		for _, page := range read(t, r, file, document.Options{Pages: pages}).Pages {
			testenv.Equal(t, "text", page.Text, fmt.Sprint("p", page.Number))
			got += fmt.Sprint(page.Number)
		}
		testenv.Equal(t, pages, got, want)
	}
	refused(t, r, file, document.Options{Pages: "1,6-"}, document.ErrPages, "no page 6; the last is 5")
}

func testPictures(t *testing.T, r *document.Reader) {
	var p sample.PDF
	p.Page(sample.Lines("cover"), strip)
	file := p.Page(p.Image(sample.Quarters(60, 84), 1), "/MediaBox [0 400 80 442]").Bytes()
	for pictures, want := range map[document.Pictures]string{
		document.Auto:     "[Page 1 of 2]\ncover\n\n[Page 2 of 2, shown in image 1]\n",
		document.Scans:    "[Page 1 of 2]\ncover\n\n[Page 2 of 2, shown in image 1]\n",
		document.AllPages: "[Page 1 of 2, shown in image 1]\ncover\n\n[Page 2 of 2, shown in image 2]\n",
		document.NoPages:  "[Page 1 of 2]\ncover\n\n[Page 2 of 2, not readable as text]\n",
	} {
		doc := read(t, r, file, document.Options{Pictures: pictures})
		testenv.Equal(t, pictures.String(), doc.Input, want)
		testenv.Equal(t, "unread images", doc.HasUnreadImages(), pictures != document.NoPages)
		for i, image := range doc.Images {
			testenv.Equal(t, "on its page", bytes.Equal(image, doc.Pages[2-len(doc.Images)+i].Image), true)
		}
	}
	refused(t, r, file, document.Options{Pages: "2", Pictures: document.NoPages}, document.ErrEmpty, "pictures are turned off")
}

func testLongPDF(t *testing.T, r *document.Reader) {
	contract := read(t, r, numbered(300), document.Options{})
	input, _ := contract.Part(298, 300)
	testenv.Equal(t, "input", input, "[Page 299 of 300]\np299\n\n[Page 300 of 300]\np300\n")
	testenv.Equal(t, "name", contract.PartName(298, 300), "pages 299-300")

	var p sample.PDF
	for range 22 {
		p.Page(sample.Lines("a"), strip)
	}
	drawn := read(t, r, p.Bytes(), document.Options{Pictures: document.AllPages})
	input, images := drawn.Part(21, 22)
	testenv.Equal(t, "pictures", fmt.Sprint(len(drawn.Images), len(images), input), "22 1[Page 22 of 22, shown in image 1]\na\n")
}

func testAttachedPDF(t *testing.T, r *document.Reader) {
	var p sample.PDF
	data := p.Object("<< /Type /Filespec /F (a.xml) /EF << /F " + p.Stream("", "<Total>5</Total>") + " >> >>")
	p.Catalog = "/Names << /EmbeddedFiles << /Names [(a.xml) " + data + "] >> >>"
	invoice := p.Page(sample.Lines("cover")).Page(sample.Lines("Acme Ltd", "Main Street"), "/MediaBox [0 700 595 842]").Bytes()
	file := mailWith(attached("i.pdf", invoice))
	doc := read(t, r, file, document.Options{})
	testenv.Equal(t, "the data", strings.HasSuffix(doc.Input, "[Attachment \"i.pdf/a.xml\"]\n<Total>5</Total>\n"), true)
	testenv.Equal(t, "unread images", doc.HasUnreadImages(), false)

	place := locate(doc, "Ltd\nMain Street")[0]
	if place.File != "i.pdf" || place.Page != 2 || len(place.Boxes) != 2 {
		t.Fatalf("got %+v", place)
	}
	upper := place.Boxes[0]
	lower := place.Boxes[1]
	if upper.Top >= lower.Top || upper.Left <= lower.Left || lower.Right <= upper.Right {
		t.Errorf("got the boxes %+v", place.Boxes)
	}
	drawn := testenv.Must(r.Render(t.Context(), bytes.NewReader(file), place, document.Options{}))
	testenv.Equal(t, "the second page", strings.HasPrefix(sample.Describe(drawn), "png 2048x48"), true)

	some := read(t, r, invoice, document.Options{Pages: "1"})
	testenv.Equal(t, "some pages", fmt.Sprint(some.Input, some.Warnings), "[Page 1 of 2]\ncover\n[attached files are not read, because only some pages were chosen]")
}

// endlessPage takes minutes in the one call that draws it.
func endlessPage() []byte {
	var p sample.PDF
	p.Resources = "/Shading << /S << /ShadingType 3 /ColorSpace /DeviceGray /Coords [9 9 0 9 9 999] /Function << /FunctionType 2 /Domain [0 1] /N 1 >> >> >>"
	return p.Page(strings.Repeat("/S sh\n", 2000)).Bytes()
}
