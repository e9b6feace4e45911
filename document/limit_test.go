package document_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestSmallFilesThatGrowAreRefused(t *testing.T) {
	t.Parallel()
	var claiming bytes.Buffer
	w := zip.NewWriter(&claiming)
	testenv.Must(w.CreateRaw(&zip.FileHeader{Name: "_rels/.rels", Method: zip.Deflate, UncompressedSize64: 1 << 40}))
	testenv.Equal(t, "Close", w.Close(), nil)
	nested := []byte("text")
	for range 9 {
		nested = mailWith(attached("a", nested))
	}
	long := map[string]string{"sharedStrings": "<sst><si><t>" + strings.Repeat("a", 1<<20) + "</t></si></sst>"}

	r := newReader(t)
	for name, c := range map[string]struct {
		file []byte
		says string
	}{
		"a zip bomb":            {claiming.Bytes(), "unpack to 256 MiB"},
		"mail in mail":          {nested, "nested 8 deep"},
		"many attachments":      {mailWith(slices.Repeat([]string{attached("a", []byte("a"))}, 201)...), "200 attachments"},
		"many parts":            {mailWith(slices.Repeat([]string{"\na"}, 1001)...), "1000 parts"},
		"many headers":          {[]byte("Subject: S\nMIME-Version: 1.0\n" + strings.Repeat("a:\n", 2_000_000)), "2000000 lines"},
		"deep parts":            {[]byte("Subject: S\n" + repeat(101, "Content-Type: multipart/mixed; boundary=%[1]de\n\n--%[1]de\n")), "100 parts that hold"},
		"deep XML":              {word(strings.Repeat("<sdt>", 300), nil), "nested 256 deep"},
		"a long tag":            {word("<p "+strings.Repeat(" ", 9<<20)+"/>", nil), "8 MiB"},
		"a text used often":     {workbook("<row>"+strings.Repeat(`<c t="s"><v>0</v></c>`, 40)+"</row>", long), "32 MiB of text"},
		"wide cells":            {[]byte("<table>" + strings.Repeat("<tr><td colspan=1000>a", 5000)), "32 MiB of text"},
		"deep HTML":             {[]byte(strings.Repeat("<div>", 1000)), "too deep"},
		"tags that open again":  {[]byte("<p>" + repeat(400, "<b a=%d>") + strings.Repeat("<p>a", 5000)), "2000000 elements"},
		"a bomb in a mail, too": {mailWith("\nHi", attached("a", claiming.Bytes())), `attachment "a": too large`},
	} {
		t.Run(name, func(t *testing.T) { refused(t, r, c.file, document.Options{}, document.ErrTooLarge, c.says) })
	}
}

func TestADeadlineStopsAReader(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	slow := "<style>" + repeat(15_000, "p:nth-child(%d){color:red}") + "</style>" + strings.Repeat("<p>a", 20_000) // takes hours
	if _, err := newReader(t).Read(ctx, strings.NewReader(slow), document.Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

// holds checks what is true of any file: no reader panics, and Input is text that
// the sections make up.
func holds(t *testing.T, r *document.Reader, file []byte) {
	if bytes.Contains(file, []byte("%PDF")) || bytes.Contains(file, []byte("JVBER")) {
		return // loading the engine takes longer than the fuzzer waits
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	doc, err := r.Read(ctx, bytes.NewReader(file), document.Options{})
	if err != nil {
		if strings.Contains(err.Error(), "its reader failed") {
			t.Fatal(err)
		}
		return
	}
	for i := range doc.Sections() {
		doc.PartName(i, i+1)
		if input, _ := doc.Part(i, i+1); !utf8.ValidString(input) {
			t.Fatalf("section %d is %q", i, input)
		}
	}
	for _, place := range doc.Locate(0, len(doc.Input)) {
		if place.Start >= place.End {
			t.Fatalf("the place %v is empty", place)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, name := range testenv.Must(filepath.Glob("testdata/*.*")) {
		if file := testenv.Must(os.ReadFile(name)); len(file) < 4000 && !strings.Contains(name, "group3") {
			f.Add(file)
		}
	}
	f.Add(outlookMail())
	f.Add(mailWith(multipart("alternative", "\na", asHTML+"<img src=cid:a>"), attached("a", saved("turned.tif"))))
	f.Add([]byte(`<style>@media (min-width:9em){p>b,.a{color:rgb(1,2,3);display:grid}}</style><ol type=i><li class=a><table><col width=1><tr><td rowspan=2 style="font-size:1em">a`))
	r := newReader(f)
	f.Fuzz(func(t *testing.T, file []byte) { holds(t, r, file) })
}

// FuzzOfficePart changes the XML of one part, since a changed archive only fails its checksum.
func FuzzOfficePart(f *testing.F) {
	var files []map[string]string
	for i, name := range []string{"contract.docx", "items.xlsx", "uncalculated.xlsx", "offer.pptx"} {
		parts := map[string]string{}
		for _, part := range testenv.Must(zip.NewReader(bytes.NewReader(saved(name)), int64(len(saved(name))))).File {
			parts[part.Name] = string(testenv.Must(io.ReadAll(testenv.Must(part.Open()))))
			if part.UncompressedSize64 < 8000 && !strings.Contains(part.Name, "Layout") && !strings.Contains(part.Name, "docProps") {
				f.Add(uint8(i), part.Name, parts[part.Name])
			}
		}
		files = append(files, parts)
	}
	r := newReader(f)
	f.Fuzz(func(t *testing.T, index uint8, name, data string) {
		parts := files[int(index)%len(files)]
		if before, ok := parts[name]; ok {
			parts[name] = data
			holds(t, r, archive(parts))
			parts[name] = before
		}
	})
}
