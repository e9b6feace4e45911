package document_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

// TestPDF is one test because compiling the engine takes most of its time.
func TestPDF(t *testing.T) {
	cache := document.WithCache(t.TempDir())
	r := newReader(t, cache)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *document.Reader)
	}{
		{"text comes page by page", testText},
		{"ranges choose pages", testRanges},
		{"the caller chooses the pictures", testPictures},
		{"a scan is told from text", testScans},
		{"forms and notes are read", testForms},
		{"what is left out is named", testWarnings},
		{"passwords", testPasswords},
		{"damage and size are named", testRefusals},
		{"many at once", testConcurrency},
		{"memory does not grow", testMemory},
		{"the context stops a page", testStopping},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, r) })
	}

	t.Run("Close stops a page, in an engine from the cache", func(t *testing.T) {
		r := newReader(t, cache)
		testBrokenScan(t, r)
		defer time.AfterFunc(100*time.Millisecond, func() { _ = r.Close() }).Stop()
		refused(t, r, endlessPage(), document.Options{}, document.ErrClosed, "closed")
	})
}

// numbered returns a file whose pages say "p1", "p2" and so on.
func numbered(pages int) []byte {
	var p sample.PDF
	for i := range pages {
		p.Page(sample.Lines(fmt.Sprint("p", i+1)))
	}
	return p.Bytes()
}

// prose is a page's worth of text.
var prose = sample.Lines(slices.Repeat([]string{"The quick brown fox jumps over the lazy dog, and does so again for 1,234.50 a time."}, 50)...)

// strip makes a page quick to draw: its picture has 2048 by 145 pixels.
const strip = "/MediaBox [0 800 595 842]"

func testText(t *testing.T, r *document.Reader) {
	var p sample.PDF
	p.Page(sample.Lines(`Gr\366\337e: 5 \200`, "Account AB-", "CD")).Page("")
	unicodeMap := p.Stream("", "1 begincodespacerange <00> <FF> endcodespacerange 2 beginbfchar <41> <5408> <42> <D842DFB7> endbfchar")
	p.Resources = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode " + unicodeMap + " >> >>"
	doc := read(t, r, p.Page(sample.Lines("AB")).Bytes(), document.Options{})
	testenv.Equal(t, "input", doc.Input, "[Page 1 of 3]\nGröße: 5 €\nAccount AB-\nCD\n\n[Page 2 of 3, blank]\n\n[Page 3 of 3]\n合𠮷\n")
	testenv.Equal(t, "rest", fmt.Sprint(doc.Kind, doc.PageCount, doc.Pages[1:], doc.Images, doc.Warnings), "pdf3 [{2  []} {3 合𠮷 []}] [] [page 2: blank]")

	prefixed := read(t, r, append([]byte("\ufeff\r\n"), numbered(1)...), document.Options{})
	testenv.Equal(t, "after a byte order mark", prefixed.Input, "[Page 1 of 1]\np1\n")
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
	file := p.Page(p.Image(sample.Quarters(60, 84), 1), "/MediaBox [0 400 595 442] /Rotate 90").Bytes()
	for pictures, want := range map[document.Pictures]string{
		document.Scans:    `"[Page 1 of 2]\ncover\n\n[Page 2 of 2, shown in image 1]\n" [jpeg 145x2048 BRKG] []`,
		document.AllPages: `"[Page 1 of 2, shown in image 1]\ncover\n\n[Page 2 of 2, shown in image 2]\n" [png 2048x145 WWWW jpeg 145x2048 BRKG] []`,
		document.NoPages:  `"[Page 1 of 2]\ncover\n\n[Page 2 of 2, not readable as text]\n" [] [page 2: no usable text, and pictures are turned off]`,
	} {
		doc := read(t, r, file, document.Options{Pictures: pictures})
		var images []string
		for i, image := range doc.Images {
			images = append(images, sample.Describe(image))
			testenv.Equal(t, "on its page", bytes.Equal(image, doc.Pages[2-len(doc.Images)+i].Image), true)
		}
		testenv.Equal(t, pictures.String(), fmt.Sprintf("%q %v %v", doc.Input, images, doc.Warnings), want)
	}
	refused(t, r, file, document.Options{Pages: "2", Pictures: document.NoPages}, document.ErrEmpty, "pictures are turned off")
	testBrokenScan(t, r)
}

func testBrokenScan(t *testing.T, r *document.Reader) {
	var p sample.PDF
	scan := p.Page(p.Image(sample.Quarters(60, 84), 1), strip).Bytes()
	broken := bytes.ReplaceAll(scan, []byte{0xff, 0xc4}, []byte{0xff, 0xc7})
	refused(t, r, broken, document.Options{}, document.ErrEmpty, "page 1: the picture is blank")
}

func testScans(t *testing.T, r *document.Reader) {
	var p sample.PDF
	m, stamp := sample.Quarters(8, 8), sample.Lines("Scanned with a phone")
	p.Page(p.Image(m, 0.2) + stamp)                                 // 1: a logo
	p.Page(p.Image(m, 1) + stamp)                                   // 2
	p.Page(p.Image(m, 1) + prose)                                   // 3: a scan with recognised text
	p.Page(strings.Repeat("9 9 m 20 20 l 30 9 l S\n", 700) + stamp) // 4: outlines
	p.Page("9 9 50 50 re f")                                        // 5
	image := p.Image(m, 1)
	p.Resources = "/XObject << /Group " + p.Stream("/Subtype /Form /BBox [0 0 595 842] /Resources << "+p.Resources+" >>", image) + " >>"
	p.Page(stamp + "0.2 0 0 0.2 0 0 cm /Group Do") // 6: a logo in a group
	p.Page(stamp + "/Group Do")                    // 7
	unicodeMap := p.Stream("", "1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <61> <7A> <E000> endbfrange")
	p.Resources = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode " + unicodeMap + " >> >>"
	p.Page(prose)                                                                                                      // 8: garbled
	p.Page(p.Image(m, 1), "/Annots ["+p.Object("<< /Subtype /Text /Contents ("+strings.Repeat("note", 99)+") >>")+"]") // 9

	doc := read(t, r, p.Bytes(), document.Options{Pictures: document.NoPages})
	testenv.Equal(t, "warnings", strings.Join(doc.Warnings, "\n"), "pages 2, 4-5, 7-9: no usable text, and pictures are turned off\n"+
		"page 3: images, drawings or marks are left out; pictures of all pages would show them")
	testenv.Equal(t, "the stamp", doc.Pages[1].Text, "Scanned with a phone")
}

func testForms(t *testing.T, r *document.Reader) {
	var p sample.PDF
	look := p.Stream("/Subtype /Form /BBox [0 0 9 9]", "0 0 1 rg 0 0 9 9 re f")
	states := "/AP << /N << /Yes " + look + " >> >>"
	var fields []string
	for _, field := range []string{
		"/FT /Tx /T (f1) /TU (Name) /V (Ada) /Rect [9 810 99 830]",
		"/FT /Btn /T (paid) /V /Yes /AS /Yes /Rect [300 800 595 821] " + states,
		"/FT /Btn /T (late) /V /Off /AS /Off /Rect [0 0 9 9] " + states,
		"/FT /Ch /Ff 131072 /T (currency) /Opt [(EUR) (NOK)] /V (NOK) /Rect [0 0 9 9]",
		"/FT /Btn /Ff 65536 /T (print) /Rect [0 0 9 9]",
	} {
		fields = append(fields, p.Object("<< /Type /Annot /Subtype /Widget /F 4 "+field+" >>"))
	}
	p.Catalog = "/AcroForm << /Fields [" + strings.Join(fields, " ") + "] >>"
	note := p.Object("<< /Subtype /FreeText /Rect [0 0 9 9] /Contents (Pay by Friday) >>")
	link := p.Object("<< /Subtype /Link /Rect [0 0 9 9] >>")
	file := p.Page(sample.Lines("Order"), strip, "/Annots ["+strings.Join(append(fields, note, link), " ")+"]").Bytes()

	doc := read(t, r, file, document.Options{})
	testenv.Equal(t, "text", doc.Pages[0].Text, "Order\n[Note] Pay by Friday\n"+
		"[Field] Name: Ada\n[Field] paid: checked\n[Field] late: not checked\n[Field] currency: NOK")
	testenv.Equal(t, "warnings", fmt.Sprint(doc.Warnings), "[]")
	drawn := read(t, r, file, document.Options{Pictures: document.AllPages})
	testenv.Equal(t, "with the tick", sample.Describe(drawn.Images[0]), "png 2048x145 WWWB")

	// Tools that merge files leave fields without their form, and dangling references.
	p.Catalog = ""
	merged := read(t, r, p.Page(sample.Lines("Merged"), "/Annots [999 0 R null "+fields[0]+"]").Bytes(), document.Options{Pages: "2"})
	testenv.Equal(t, "merged", fmt.Sprint(merged.Pages[0].Text, merged.Warnings),
		"Merged[page 2: images, drawings or marks are left out; pictures of all pages would show them]")
}

func testWarnings(t *testing.T, r *document.Reader) {
	var p sample.PDF
	attached := p.Object("<< /Type /Filespec /F (a.xml) /EF << /F " + p.Stream("", "<a/>") + " >> >>")
	p.Catalog = "/Names << /EmbeddedFiles << /Names [(a.xml) " + attached + "] >> >> /AcroForm << /Fields [] /XFA " + p.Stream("", "<x/>") + " >>"
	file := p.Page(prose, "/Annots ["+p.Object("<< /Subtype /Stamp /Name /Void /Rect [0 0 99 99] >>")+"]").Bytes()
	doc := read(t, r, bytes.Replace(file, []byte("startxref"), []byte("startxxxx"), 1), document.Options{})
	testenv.Equal(t, "warnings", strings.Join(doc.Warnings, "\n"), `the PDF is damaged and was repaired, so parts of it may be missing
attached files are not read, and the PDF has 1
the PDF has an XFA form, which is not read
page 1: images, drawings or marks are left out; pictures of all pages would show them`)
}

// qpdf encrypted both files with AES-256.
func testPasswords(t *testing.T, r *document.Reader) {
	locked := testenv.Must(os.ReadFile("testdata/locked.pdf"))
	refused(t, r, locked, document.Options{}, document.ErrEncrypted, "needs a password")
	refused(t, r, locked, document.Options{Password: "barley"}, document.ErrEncrypted, "does not open")
	refused(t, r, bytes.Replace(locked, []byte("/Standard"), []byte("/Whatever"), 1), document.Options{}, document.ErrEncrypted, "other means")
	testenv.Equal(t, "text", read(t, r, locked, document.Options{Password: "sesame"}).Pages[0].Text, "Total 42.00")
	for _, password := range []string{"", "for another file of the batch"} {
		doc := read(t, r, testenv.Must(os.ReadFile("testdata/restricted.pdf")), document.Options{Password: password})
		testenv.Equal(t, "text with no password to open", doc.Pages[0].Text, "Total 42.00")
	}
}

func testRefusals(t *testing.T, r *document.Reader) {
	var none document.Options
	refused(t, r, numbered(3)[:300], none, document.ErrDamaged, "the PDF cannot be read")
	refused(t, r, bytes.Replace(numbered(3), []byte("/Count 3"), []byte("/Count 4"), 1), none, document.ErrDamaged, "page 4")
	refused(t, r, new(sample.PDF).Page("").Bytes(), none, document.ErrEmpty, "page 1: blank")
	refused(t, r, numbered(21), document.Options{Pictures: document.AllPages}, document.ErrTooLarge, "page 21")
	refused(t, r, bomb(), none, document.ErrTooLarge, "512 MiB")
	long := numbered(2001)
	refused(t, r, long, none, document.ErrTooLarge, "2001 pages")
	testenv.Equal(t, "its last page", read(t, r, long, document.Options{Pages: "2001"}).Input, "[Page 2001 of 2001]\np2001\n")

	var wordy sample.PDF
	notes := "/Annots [" + strings.Repeat(wordy.Object("<< /Subtype /Text /Contents ("+strings.Repeat("a", 30_000)+") >>")+" ", 18) + "]"
	refused(t, r, wordy.Page("", notes).Page("", notes).Bytes(), none, document.ErrTooLarge, "page 2 passes")
}

// bomb has a page of 600 MB. To the filter, two bytes 129 mean 128 of them.
func bomb() []byte {
	var p sample.PDF
	content := p.Stream("/Filter [/RunLengthDecode /RunLengthDecode]", strings.Repeat("\x81", 4096))
	return p.Page("", "/Contents ["+strings.Repeat(content+" ", 36)+"]").Bytes()
}

func testConcurrency(t *testing.T, r *document.Reader) {
	var readers sync.WaitGroup
	for i := range 24 {
		readers.Go(func() {
			doc, err := r.Read(t.Context(), bytes.NewReader(numbered(i+1)), document.Options{})
			if err != nil || len(doc.Pages) != i+1 || doc.Pages[i].Text != fmt.Sprint("p", i+1) {
				t.Errorf("file %d: %q, %v", i, doc.Input, err)
			}
		})
	}
	readers.Wait()
}

func heap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func testMemory(t *testing.T, r *document.Reader) {
	file, before := numbered(3), heap()
	for range 20 {
		read(t, r, file, document.Options{})
		refused(t, r, file[:300], document.Options{}, document.ErrDamaged, "")
	}
	if grown := heap() - before; grown > 1<<20 {
		t.Errorf("the heap grew by %.0f bytes", grown)
	}
}

// endlessPage is quick to survey, and takes minutes in the one call that draws it.
func endlessPage() []byte {
	var p sample.PDF
	p.Resources = "/Shading << /S << /ShadingType 3 /ColorSpace /DeviceGray /Coords [9 9 0 9 9 999] /Function << /FunctionType 2 /Domain [0 1] /N 1 >> >> >>"
	return p.Page(strings.Repeat("/S sh\n", 2000)).Bytes()
}

func testStopping(t *testing.T, r *document.Reader) {
	var readers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) + 1 { // one waits for its turn
		readers.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer cancel()
			start := time.Now()
			_, err := r.Read(ctx, bytes.NewReader(endlessPage()), document.Options{})
			if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 20*time.Second {
				t.Errorf("%v after %v", err, time.Since(start))
			}
		})
	}
	readers.Wait()
	testenv.Equal(t, "the next file", read(t, r, numbered(1), document.Options{}).Pages[0].Text, "p1")
}

func BenchmarkPDF(b *testing.B) {
	r, start := newReader(b), time.Now()
	small := numbered(3)
	read(b, r, small, document.Options{})
	loading := time.Since(start)

	b.Run("100 pages of text", func(b *testing.B) {
		var p sample.PDF
		for range 100 {
			p.Page(prose)
		}
		for file := p.Bytes(); b.Loop(); {
			testenv.Equal(b, "pages", len(read(b, r, file, document.Options{}).Pages), 100)
		}
		b.ReportMetric(loading.Seconds(), "s/load")
	})
	b.Run("a scanned page", func(b *testing.B) {
		var p sample.PDF
		for file := p.Page(p.Image(sample.Noise(1654, 2338), 1)).Bytes(); b.Loop(); {
			testenv.Equal(b, "images", len(read(b, r, file, document.Options{}).Images), 1)
		}
	})
	b.Run("1000 files", func(b *testing.B) {
		before := heap()
		for b.Loop() {
			for range 1000 {
				read(b, r, small, document.Options{})
			}
		}
		b.ReportMetric((heap()-before)/1024, "KiB-grown")
	})
}
