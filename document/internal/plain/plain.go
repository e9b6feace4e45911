// Package plain reads text files. They go to the model as they are, but for the
// files within an e-invoice.
package plain

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
)

var xmlDeclaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']`)

// Declared returns the encoding that an XML file's first line names, if any.
func Declared(file []byte) string {
	match := xmlDeclaration.FindSubmatch(file[:min(len(file), 1024)])
	if match == nil {
		return ""
	}
	name := strings.ToLower(string(match[1]))
	if strings.HasPrefix(name, "utf-16") {
		return "utf-8" // this line was legible byte by byte, so the file is not what it says
	}
	return name
}

// Read returns a text as one page. encoding is what a file around it declares.
func Read(c *compose.Composer, file []byte, encoding string) (content.File, error) {
	text := c.Decode(file, cmp.Or(Declared(file), encoding))
	if strings.ContainsRune(text, 0) {
		c.Fail(fmt.Errorf("%w: the text has zero bytes, as UTF-16 has; name its encoding, such as utf-16le, or save it as UTF-8", content.ErrEncoding))
	}
	text = detach(c, text)
	page := content.Page{Number: 1, Text: text}
	if len(text) <= content.MaxTextBytes {
		page.Tables = findTable(text)
	}
	return c.File(1, page)
}

const sampleRows = 50

// findTable tells where the header and the rows are, if text is separated values.
// That only decides where a long text is cut, and what its parts repeat.
func findTable(text string) []content.Table {
	for _, separator := range "\t;,|" {
		rows, _ := readRows(text, separator, sampleRows)
		if !regular(rows) {
			continue
		}
		header := compose.Header(rows)
		_, starts := readRows(text, separator, len(text))
		return []content.Table{{Start: starts[header], Body: starts[header+1], End: len(text), Rows: starts}}
	}
	return nil
}

// readRows reads up to limit rows. It returns the cells of the first few, and the
// offsets of all, followed by that of their end.
func readRows(text string, separator rune, limit int) (rows [][]string, starts []int) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	starts = []int{0}
	for len(starts) <= limit {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if len(rows) < sampleRows {
			rows = append(rows, row) // after a stray quote, the cells before it
		}
		starts = append(starts, int(reader.InputOffset()))
	}
	return rows, starts
}

// regular reports whether most rows have the same number of cells, and several.
func regular(rows [][]string) bool {
	counts := map[int]int{}
	for _, row := range rows {
		counts[len(row)]++
	}
	for cells, count := range counts {
		if cells > 1 && count > 1 && 4*count >= 3*len(rows) {
			return true
		}
	}
	return false
}
