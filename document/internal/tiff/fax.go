package tiff

import (
	"bytes"
	"fmt"
	"math/bits"
	"strings"

	"github.com/codex-terra/terra/internal/picture"
)

// FaxAsPDF returns a PDF of the same pages, if they are all coded as Group 3, as
// they come off a telephone line. The TIFF decoder takes neither the padding nor
// the two-dimensional form that fax servers write. A PDF can hold those bytes as
// they are, and PDFium decodes them.
func FaxAsPDF(file []byte) ([]byte, bool) {
	directories, err := pages(file)
	if err != nil {
		return nil, false
	}
	w := pdfWriter{unused: int64(len(file))}
	w.out.WriteString("%PDF-1.4\n")
	w.object("<< /Type /Catalog /Pages 2 0 R >>")
	w.offsets = append(w.offsets, 0) // the list of pages is written last
	var kids strings.Builder
	for _, d := range directories {
		if !w.page(file, d) {
			return nil, false
		}
		fmt.Fprintf(&kids, "%d 0 R ", len(w.offsets))
	}
	w.offsets[1] = w.out.Len()
	fmt.Fprintf(&w.out, "2 0 obj\n<< /Type /Pages /Count %d /Kids [%s] >>\nendobj\n", len(directories), &kids)

	table := w.out.Len()
	fmt.Fprintf(&w.out, "xref\n0 %d\n0000000000 65535 f \n", len(w.offsets)+1)
	for _, offset := range w.offsets {
		fmt.Fprintf(&w.out, "%010d 00000 n \n", offset)
	}
	fmt.Fprintf(&w.out, "trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", len(w.offsets)+1, table)
	return w.out.Bytes(), true
}

type pdfWriter struct {
	out     bytes.Buffer
	offsets []int // of the objects, which are numbered from 1
	unused  int64 // bytes of the TIFF; strips that overlap could multiply them
}

// object writes an object, and returns its number.
func (w *pdfWriter) object(body string) int {
	w.offsets = append(w.offsets, w.out.Len())
	fmt.Fprintf(&w.out, "%d 0 obj\n%s\nendobj\n", len(w.offsets), body)
	return len(w.offsets)
}

func (w *pdfWriter) stream(entries string, data []byte) int {
	return w.object(fmt.Sprintf("<< %s /Length %d >>\nstream\n%s\nendstream", entries, len(data), data))
}

// page writes a page as the last object, and reports whether it could.
func (w *pdfWriter) page(file []byte, d directory) bool {
	rotation, known := map[int]int{0: 0, 1: 0, 3: 180, 6: 90, 8: 270}[d.orientation]
	if !known || d.compression != group3 || d.width < 1 || d.height < 1 || d.width > picture.MaxPixels/d.height {
		return false
	}
	// Each line of Group 3 ends with a mark, and each strip begins with a line that
	// stands alone, so the strips can be joined.
	var data []byte
	if d.stripOffsets.count == 0 || d.stripOffsets.count != d.stripBytes.count {
		return false
	}
	for i := range d.stripOffsets.count {
		start := d.stripOffsets.at(i)
		end := start + d.stripBytes.at(i)
		w.unused -= max(1, end-start)
		if end > int64(len(file)) || w.unused < 0 {
			return false
		}
		data = append(data, file[start:end]...)
	}
	if d.lowBitFirst {
		for i, b := range data {
			data[i] = bits.Reverse8(b)
		}
	}

	image := w.stream(fmt.Sprintf("/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceGray /BitsPerComponent 1 /Filter /CCITTFaxDecode "+
		"/DecodeParms << /K %d /Columns %[1]d /Rows %[2]d /BlackIs1 %[4]t >>", d.width, d.height, d.faxOptions&twoDimensional, d.blackIsZero), data)
	const pointsPerPixel = 72.0 / 204
	across, down := d.stretch()
	width := float64(d.width) * across * pointsPerPixel
	height := float64(d.height) * down * pointsPerPixel
	drawing := w.stream("", fmt.Appendf(nil, "%.2f 0 0 %.2f 0 0 cm /Fax Do", width, height))
	w.object(fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 %.2f %.2f] /Rotate %d /Contents %d 0 R /Resources << /XObject << /Fax %d 0 R >> >> >>",
		width, height, rotation, drawing, image))
	return true
}
