package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	headSize = 64 << 10 // the header is looked for in this many bytes,
	headRows = 20       // and this many rows

	// noComma separates nothing. In a table of one column, which cannot show its
	// separator, a comma in a row is text.
	noComma = '\x1f'
)

// A header is one reading of a record as the names of the columns.
type header struct {
	line      int
	comma     rune
	names     []string // folded
	spellings []string // as the file has them
}

// findHeader returns the first record that has the wanted columns, with the
// separator that gives it the most. Rows above it are a title.
func findHeader(head []byte, wanted []string) (header, error) {
	readings := readHead(head)
	if len(readings) == 0 {
		return header{comma: ','}, nil
	}
	i := slices.IndexFunc(readings, func(h header) bool { return h.check(wanted) == nil })
	if i < 0 {
		widest := slices.MaxFunc(readings, func(a, b header) int { return filled(a.names) - filled(b.names) })
		if filled(readings[0].names) > 1 {
			widest = readings[0]
		}
		if !utf8.ValidString(strings.Join(widest.names, "")) {
			return header{}, errEncoding
		}
		return header{}, widest.check(wanted)
	}
	h := readings[i]
	if j := slices.IndexFunc(readings, h.fallsShortOf); j >= 0 && len(wanted) == 0 {
		return header{}, fmt.Errorf("line %d does not name every column of line %d; remove what stands above the header, or name a column with --column",
			h.line, readings[j].line)
	}
	if len(h.names) == 1 {
		h.comma = noComma
	}
	return h, nil
}

// fallsShortOf reports whether a row has cells that h leaves without a name. Then
// h may be a title. A first column without one is an index.
func (h header) fallsShortOf(row header) bool {
	if len(h.names) == 1 {
		return filled(row.names) > 1
	}
	for i := 1; i < min(len(h.names), len(row.names)); i++ {
		if h.names[i] == "" && row.names[i] != "" {
			return true
		}
	}
	return false
}

// emptyCells returns a cell for each column.
func (h header) emptyCells() []cell {
	cells := make([]cell, len(h.names))
	for i, name := range h.names {
		cells[i] = cell{name: name, spelling: h.spellings[i]}
	}
	return cells
}

func (h header) check(wanted []string) error {
	cells := h.emptyCells()
	for _, name := range wanted {
		if _, err := find(cells, name); err != nil {
			return err
		}
	}
	return nil
}

// readHead returns the first records that are not empty, in order, each as read
// with the separator that gives it the most cells.
func readHead(head []byte) []header {
	var readings []header
	for _, comma := range ",;\t|" {
		records := newCSVReader(bytes.NewReader(head), comma)
		for range headRows {
			record, err := records.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				continue
			}
			h := header{comma: comma, spellings: record}
			h.line, _ = records.FieldPos(0)
			for _, field := range record {
				h.names = append(h.names, fold(field))
			}
			readings = append(readings, h)
		}
	}
	slices.SortStableFunc(readings, func(a, b header) int { return cmp.Or(a.line-b.line, len(b.names)-len(a.names)) })
	readings = slices.CompactFunc(readings, func(a, b header) bool { return a.line == b.line })
	return slices.DeleteFunc(readings, func(h header) bool {
		return filled(h.names) == 0 || h.line == 1 && strings.HasPrefix(h.names[0], "sep=") // Excel's hint
	})
}
