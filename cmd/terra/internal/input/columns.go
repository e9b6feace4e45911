package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// ErrNoText is for a row that was read, and whose chosen cells are empty.
var ErrNoText = errors.New("the row has no text")

type cell struct {
	name     string // of its column, folded
	spelling string // of that name in the file
	text     string
}

// wanted returns the columns that a table must have.
func (s Set) wanted() []string {
	if s.IDColumn == "" {
		return s.Columns
	}
	return append(slices.Clone(s.Columns), s.IDColumn)
}

// pick returns a row's ID and the text for the model. One cell goes as it is;
// several go as lines of "name: text", without the empty ones.
func (s Set) pick(cells []cell) (id string, text []byte, err error) {
	if s.IDColumn != "" {
		c, err := find(cells, s.IDColumn)
		if err != nil {
			return "", nil, err
		}
		id = strings.TrimSpace(c.text)
	}
	chosen := cells
	if len(s.Columns) > 0 {
		chosen = make([]cell, len(s.Columns))
		for i, name := range s.Columns {
			chosen[i], err = find(cells, name)
			if err != nil {
				return id, nil, err
			}
		}
	}
	for _, c := range chosen {
		if isBlank(c.text) {
			continue
		}
		if len(text) > 0 {
			text = append(text, '\n')
		}
		if len(s.Columns) != 1 && c.name != "" {
			text = append(text, c.name+": "...)
		}
		text = append(text, strings.TrimSpace(c.text)...)
	}
	switch {
	case !utf8.Valid(text) || !utf8.ValidString(id):
		return id, nil, errEncoding
	case len(text) == 0:
		return id, nil, fmt.Errorf("%w under %s", ErrNoText, quoted(s.Columns))
	}
	return id, text, nil
}

// find returns the cell of a column. Among names that fold to the same, as "_id"
// and "id" do, the one that is spelt as asked wins.
func find(cells []cell, name string) (cell, error) {
	folded := fold(name)
	var alike, exact []cell
	for _, c := range cells {
		if c.name == folded {
			alike = append(alike, c)
		}
		if strings.TrimSpace(c.spelling) == name {
			exact = append(exact, c)
		}
	}
	switch {
	case len(exact) == 1:
		return exact[0], nil
	case len(alike) == 1:
		return alike[0], nil
	case len(alike) > 1:
		return cell{}, fmt.Errorf("more than one column is named %q", name)
	}
	names := make([]string, len(cells))
	for i, c := range cells {
		names[i] = c.name
	}
	return cell{}, fmt.Errorf("there is no column %q, only %s", name, quoted(names))
}

// fold gives the spellings of a column's name one form. It keeps invalid UTF-8,
// so that it can be reported.
func fold(name string) string {
	if !utf8.ValidString(name) {
		return name
	}
	return norm.NFC.String(strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(name, "_", " ")), " ")))
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// quoted lists names for a message, and keeps it short whatever they are.
func quoted(names []string) string {
	const most = 12
	var list []string
	for _, name := range names[:min(len(names), most)] {
		list = append(list, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		list = append(list, "...")
	}
	return strings.Join(list, ", ")
}
