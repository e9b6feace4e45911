package document_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

// repeat joins format for each number below count.
func repeat(count int, format string) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

var itemPattern = regexp.MustCompile(`item\d+\.`)

func TestPartsNeitherLoseNorDoubleAnItem(t *testing.T) {
	t.Parallel()
	const count = 9000
	text := func(value string) string { return `<c t="str"><v>` + value + "</v></c>" }
	r := newReader(t)
	for name, c := range map[string]struct {
		file          []byte
		header, whole string // what each part has, and what follows each item
	}{
		"lines":    {file: []byte(repeat(count, "item%d. ok\n")), whole: " ok\n"},
		"one line": {file: []byte(repeat(count, "<i>item%d.</i>")), whole: "</i>"},
		"values":   {[]byte("Statement\nName;Note;Sum\n" + repeat(count, "item%d.;\"a\nb\";5\n")), "Name;Note;Sum\n", ";\"a\nb\";5\n"},
		"a sheet": {workbook("<row>"+text("Statement")+"</row><row>"+text("Name")+text("Sum")+"</row>"+
			repeat(count, "<row>"+text("item%d.")+"<c><v>5</v></c></row>"), nil), "| Name | Sum |\n", " | 5 |\n"},
		"a page in a mail": {mailWith(attached("a", []byte("<table><tr><td>Name<td>Sum"+repeat(count, "<tr><td>item%d.<td>5")))), "| Name | Sum |\n", " | 5 |\n"},
	} {
		doc := read(t, r, c.file, document.Options{})
		if doc.Sections() < 8 {
			t.Fatalf("%s: %d sections", name, doc.Sections())
		}
		whole, _ := doc.Part(0, doc.Sections())
		testenv.Equal(t, name+": the whole", whole == doc.Input, true)
		for _, step := range []int{1, 3} {
			var items strings.Builder
			for from := 0; from < doc.Sections(); from += step {
				input, _ := doc.Part(from, min(from+step, doc.Sections()))
				found := itemPattern.FindAllString(input, -1)
				items.WriteString(strings.Join(found, ""))
				if strings.Count(input, "."+c.whole) != len(found) || (len(found) > 0 && c.header != "" && strings.Count(input, c.header) != 1) {
					t.Fatalf("%s: a cut row, or not one header, in %.300q", name, input)
				}
			}
			testenv.Equal(t, name+": items", items.String() == repeat(count, "item%d."), true)
		}
	}
}

func TestAPartNumbersItsOwnImages(t *testing.T) {
	t.Parallel()
	page := "<html>"
	for i := range 30 {
		page += fmt.Sprintf(`<p>item%d. <img src="data:;base64,%s">`, i, base64.StdEncoding.EncodeToString(sample.PNG(sample.Quarters(10+i, 8))))
	}
	doc := read(t, newReader(t), []byte(page), document.Options{})
	testenv.Equal(t, "images and sections", fmt.Sprint(len(doc.Images), doc.Sections()), "30 8")
	input, images := doc.Part(7, 8)
	testenv.Equal(t, "input", input, "[Continued]\nitem28. [Picture, shown in image 1]\nitem29. [Picture, shown in image 2]\n")
	testenv.Equal(t, "its first image", sample.Describe(images[0]), "png 38x8 RGBK")
	testenv.Equal(t, "name", doc.PartName(7, 8), "lines 29-30 of page 1")

	place := locate(doc, "item29.")[0]
	testenv.Equal(t, "located after many pictures", doc.Pages[0].Text[place.Start:place.End], "item29.")
	testenv.Equal(t, "a picture's label has no place", len(locate(doc, "image 3")), 0)
}

func TestAReceiptOfMoreStripsThanARunTakesIsCut(t *testing.T) {
	t.Parallel()
	doc := read(t, newReader(t), sample.PNG(sample.Quarters(60, 50_000)), document.Options{})
	count := 0
	for i := range doc.Sections() {
		input, images := doc.Part(i, i+1)
		count += len(images)
		if len(images) > 20 || !strings.Contains(input, "in images 1-") {
			t.Errorf("section %d has %d images, and says %q", i, len(images), input)
		}
	}
	testenv.Equal(t, "all the strips", count > 20 && count == len(doc.Images), true)
}

func TestAChangedDocumentIsCutAsItIsNow(t *testing.T) {
	t.Parallel()
	doc := read(t, newReader(t), saved("tracked.docx"), document.Options{})
	doc.Input = "Redacted"
	input, _ := doc.Part(0, doc.Sections())
	testenv.Equal(t, "input", input, "Redacted")

	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.SampledFrom([]string{"", "é", "a b", "line\n", "合"}).Draw(t, "piece")
		made := document.Document{Input: strings.Repeat(piece, rapid.IntRange(0, 40_000).Draw(t, "count")), Images: [][]byte{{1}}}
		var joined strings.Builder
		pictures := 0
		for i := range made.Sections() {
			input, images := made.Part(i, i+1)
			if !utf8.ValidString(input) {
				t.Fatalf("section %d is cut within a character", i)
			}
			joined.WriteString(strings.TrimPrefix(input, "[Continued]\n"))
			pictures += len(images)
		}
		if joined.String() != made.Input || pictures != 1 {
			t.Fatalf("the sections have %d bytes and %d images", joined.Len(), pictures)
		}
	})
}
