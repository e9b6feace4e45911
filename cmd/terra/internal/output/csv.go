package output

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// byteOrderMark begins a CSV file, since Excel reads one without it in the
// system's old encoding.
const byteOrderMark = "\ufeff"

// closing are the columns after those of the value. The key is last, so a row
// that has one is whole.
var closing = []string{"error", "warnings", "cents", "usage", "key"}

// CSV is the format with a column for each property of a schema.
type CSV struct {
	withID bool
	names  []string
	fields field
}

// NewCSV returns the format for the values of a schema.
func NewCSV(schema jsontext.Value, withID bool) CSV {
	f := CSV{withID: withID, names: []string{"source"}, fields: fieldsOf(schema)}
	if withID {
		f.names = append(f.names, "id")
	}
	for _, name := range f.fields.columns("") {
		for slices.ContainsFunc(slices.Concat(f.names, closing), func(taken string) bool { return strings.EqualFold(taken, name) }) {
			name = "value." + name
		}
		f.names = append(f.names, asText(name))
	}
	f.names = append(f.names, closing...)
	return f
}

func (f CSV) header() []byte { return append([]byte(byteOrderMark), csvLine(f.names)...) }

// Encode implements [Format].
func (f CSV) Encode(r Record) ([]byte, error) {
	cells := []string{asText(r.Source)}
	if f.withID {
		cells = append(cells, asText(r.ID))
	}
	var failure, cents string
	if r.Error != nil {
		failure = r.Error.Reason + ": " + r.Error.Message
	}
	if r.Cents != nil {
		cents = *r.Cents
	}
	cells = append(cells, f.fields.cells(r.Value)...)
	return csvLine(append(cells, failure, asText(strings.Join(r.Warnings, "; ")), cents, r.Usage, string(r.Key))), nil
}

func csvLine(cells []string) []byte {
	var line bytes.Buffer
	_ = csv.NewWriter(&line).WriteAll([][]string{cells}) // a buffer cannot fail
	return line.Bytes()
}

var (
	formula = regexp.MustCompile(`^([\t\r\n]|[\s\p{Z}]*[=+\-@＝＋－＠])`)
	amount  = regexp.MustCompile(`^-\d+(\.\d+)?$`)
	// A spreadsheet would make these into numbers with other digits (00123, 12E5, a card's 16),
	// or into dates (1/2, 10-12).
	code = regexp.MustCompile(`^(-?(0\d+|\d{16,}|\d+[eE][+-]?\d+)|\d{1,2}[-/]\d{1,4})$`)
)

// asText puts an apostrophe before text that a spreadsheet would run as a
// formula, or damage as a number.
func asText(text string) string {
	if code.MatchString(text) || formula.MatchString(text) && !amount.MatchString(text) {
		return "'" + text
	}
	return text
}

func fromText(cell string) string {
	if text, ok := strings.CutPrefix(cell, "'"); ok && asText(text) == cell {
		return text
	}
	return cell
}

func (f CSV) scan(file *io.SectionReader) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		bounded := &io.LimitedReader{R: file, N: maxRecord}
		text := bufio.NewReader(bounded)
		var skipped int
		if start, _ := text.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
			skipped, _ = text.Discard(len(start))
		}
		rows := csv.NewReader(text)
		offset := func() int64 { return int64(skipped) + rows.InputOffset() }
		if names, _ := rows.Read(); !slices.Equal(names, f.names) {
			yield(entry{}, otherHeader(names))
			return
		}
		for e := (entry{end: offset()}); yield(e, nil); {
			bounded.N = maxRecord
			cells, err := rows.Read()
			if err == nil && Key(cells[len(cells)-1]).valid() {
				tail := cells[len(cells)-len(closing):]
				e = entry{fromText(cells[0]), Key(tail[len(tail)-1]), tail[0] == "", e.end, offset()}
				continue
			}
			switch syntax, broken := errors.AsType[*csv.ParseError](err); {
			case errors.Is(err, io.EOF):
			case err != nil && !broken:
				yield(entry{}, err)
			case offset() == file.Size() && cutShort(io.NewSectionReader(file, e.end, maxRecord)):
			case broken:
				yield(entry{}, foreignAt(syntax.StartLine))
			default:
				line, _ := rows.FieldPos(0)
				yield(entry{}, foreignAt(line))
			}
			return
		}
	}
}

// rowEnd finds the key of a whole row, which a stray quote above it would hide.
var rowEnd = regexp.MustCompile(`,t1-[0-9a-f-]{42}\r?\n`)

// cutShort tells a last row that a kill cut, inside a quote or before its line
// end, from one that somebody added or broke.
func cutShort(last io.Reader) bool {
	row, err := io.ReadAll(last)
	inQuote := bytes.Count(row, []byte(`"`))%2 == 1
	return err == nil && (inQuote || !bytes.HasSuffix(row, []byte("\n"))) && !rowEnd.Match(row)
}

func otherHeader(names []string) error {
	if len(names) > len(closing) && slices.Equal(names[len(names)-len(closing):], closing) {
		return fmt.Errorf("%w, or --id differs", errSchema)
	}
	return foreignAt(1)
}

func (CSV) withSource(record []byte, source string) ([]byte, error) {
	cells, err := csv.NewReader(bytes.NewReader(record)).Read()
	if err != nil {
		return nil, err
	}
	cells[0] = asText(source)
	return csvLine(cells), nil
}
