package output

import (
	"bytes"
	"encoding/csv"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
	"github.com/codex-terra/terra/internal/csvsafe"
)

// byteOrderMark begins a CSV file, since Excel reads one without it in the
// system's old encoding.
const byteOrderMark = "\ufeff"

// The columns after those of the value, in each version of the format. The key is
// last, so a row that has one is whole.
var (
	firstClosing = []string{"error", "warnings", "cents", "usage", "key"}
	closing      = []string{"error", "warnings", "review", "reviewed", "model", "cents", "usage", "evidence", "details", "key"}
)

// listSeparator joins the warnings, and the reasons for review, in one cell.
const listSeparator = "; "

// details has the parts of a record that are for programs, and share one cell.
type details struct {
	Settings *Settings      `json:"settings,omitzero"`
	Earlier  []Earlier      `json:"earlier,omitempty"`
	SameAs   string         `json:"same_as,omitempty"`
	Refused  jsontext.Value `json:"refused,omitzero"`

	// A spreadsheet leaves these copies alone: the fragile cells by their columns, and the cost.
	Cells map[string]string `json:"cells,omitempty"`
	Cents string            `json:"cents,omitempty"`
}

// CSV is the format with a column for each property of a schema.
type CSV struct {
	withID  bool
	opening []string // the columns up to the value's last
	fields  field
	shapes  []*tree.Shape // of each opening column
}

// NewCSV returns the format for the values of a schema.
func NewCSV(schema jsontext.Value, withID bool) CSV {
	f := CSV{withID: withID, opening: []string{"source"}, fields: fieldsOf(schema)}
	if withID {
		f.opening = append(f.opening, "id")
	}
	f.shapes = slices.Repeat([]*tree.Shape{{}}, len(f.opening))
	f.shapes = append(f.shapes, f.fields.shapes(tree.ShapeOf(schema))...)
	for _, name := range f.fields.columns("") {
		name = unusedName(name, "value.", slices.Concat(f.opening, firstClosing))
		f.opening = append(f.opening, csvsafe.Escape(name))
	}
	return f
}

// names returns the header. A property such as "model" keeps its column's name,
// and the record's own column gives way.
func (f CSV) names() []string {
	names := slices.Clone(f.opening)
	for _, name := range closing {
		names = append(names, unusedName(name, "record.", names))
	}
	return names
}

func unusedName(name, prefix string, taken []string) string {
	for slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }) {
		name = prefix + name
	}
	return name
}

// Header implements [Format].
func (f CSV) Header() []byte { return append([]byte(byteOrderMark), csvLine(f.names())...) }

// Encode implements [Format].
func (f CSV) Encode(r Record) ([]byte, error) {
	cells := []string{csvsafe.Escape(r.Source)}
	if f.withID {
		cells = append(cells, csvsafe.Escape(r.ID))
	}
	cells = append(cells, f.fields.cells(r.Value)...)

	byName := map[string]string{
		"warnings": strings.Join(r.Warnings, listSeparator),
		"review":   strings.Join(r.Review, listSeparator),
		"reviewed": string(r.Reviewed),
		"model":    r.Model,
		"usage":    r.Usage,
		"key":      string(r.Key),
	}
	more := details{Settings: r.Settings, Earlier: r.Earlier, SameAs: r.SameAs, Cells: map[string]string{}}
	for i, cell := range cells {
		if fragile.MatchString(cell) {
			more.Cells[f.opening[i]] = cell
		}
	}
	if r.Error != nil {
		byName["error"] = r.Error.Reason + ": " + r.Error.Message
		more.Refused = r.Error.Value
	}
	if r.Cents != nil {
		byName["cents"] = *r.Cents
	}
	if fragile.MatchString(byName["cents"]) {
		more.Cents = byName["cents"]
	}
	var evidenceErr, detailsErr error
	byName["evidence"], evidenceErr = objectCell(withoutBoxes(r.Evidence))
	byName["details"], detailsErr = objectCell(more)
	for _, name := range closing {
		cells = append(cells, csvsafe.Escape(byName[name]))
	}
	return csvLine(cells), errors.Join(evidenceErr, detailsErr)
}

func withoutBoxes(evidence map[string]Evidence) map[string]Evidence {
	slim := make(map[string]Evidence, len(evidence))
	for pointer, e := range evidence {
		e.Boxes = nil
		slim[pointer] = e
	}
	return slim
}

// objectCell returns an object as JSON, or nothing if it has no members.
func objectCell(object any) (string, error) {
	encoded, err := marshal(object)
	if string(encoded) == "{}" {
		return "", err
	}
	return string(encoded), err
}

func csvLine(cells []string) []byte {
	var line bytes.Buffer
	_ = csv.NewWriter(&line).WriteAll([][]string{cells}) // a buffer cannot fail
	return line.Bytes()
}
