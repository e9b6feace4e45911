package sample

import (
	"bytes"
	"fmt"
	"image"
	"strings"
)

// PDF is a file in the making. Its pages are A4, 595 by 842 points.
type PDF struct {
	// Catalog and Resources are further entries of the catalog, and of the
	// resources of each page that is added afterwards.
	Catalog, Resources string

	objects, pages []string
}

// Object adds an object, and returns the reference to it.
func (p *PDF) Object(body string) string {
	p.objects = append(p.objects, body)
	return fmt.Sprintf("%d 0 R", len(p.objects)+2) // after the catalog and the page tree
}

// Stream adds a stream whose dictionary has these further entries.
func (p *PDF) Stream(entries, data string) string {
	return p.Object(fmt.Sprintf("<< %s /Length %d >>\nstream\n%s\nendstream", entries, len(data), data))
}

// Image adds m as a JPEG, and returns the operators that draw it over the lower
// left of a page, at this share of its width and height.
func (p *PDF) Image(m *image.RGBA, share float64) string {
	ref := p.Stream(fmt.Sprintf("/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /DCTDecode",
		m.Rect.Dx(), m.Rect.Dy()), string(JPEG(m)))
	p.Resources = "/XObject << /Picture " + ref + " >>"
	return fmt.Sprintf("q %f 0 0 %f 0 0 cm /Picture Do Q\n", 595*share, 842*share)
}

// Page adds a page with these operators, and further entries of its dictionary.
func (p *PDF) Page(content string, entries ...string) *PDF {
	const font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> >>"
	resources := p.Resources
	if !strings.HasPrefix(resources, "/Font") {
		resources += " " + font
	}
	p.pages = append(p.pages, p.Object(fmt.Sprintf("<< /Type /Page /Parent 2 0 R /Contents %s /Resources << %s >> %s >>",
		p.Stream("", content), resources, strings.Join(entries, " "))))
	return p
}

// Lines returns the operators that write lines from the top of a page. They are
// PDF strings in Windows-1252, without their parentheses.
func Lines(lines ...string) string {
	return "BT /F 11 Tf 14 TL 50 800 Td (" + strings.Join(lines, ") Tj T* (") + ") Tj ET\n"
}

// Bytes returns the file.
func (p *PDF) Bytes() []byte {
	objects := append([]string{
		"<< /Type /Catalog /Pages 2 0 R " + p.Catalog + " >>",
		fmt.Sprintf("<< /Type /Pages /MediaBox [0 0 595 842] /Count %d /Kids [%s] >>", len(p.pages), strings.Join(p.pages, " ")),
	}, p.objects...)
	file := bytes.NewBufferString("%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, body := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(file, "%d 0 obj\n%s\nendobj\n", i+1, body)
	}
	fmt.Fprintf(file, "%strailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, file.Len())
	return file.Bytes()
}
