package export

import (
	"encoding/csv"
	"io"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
	"github.com/codex-terra/terra/internal/csvsafe"
)

// WriteCSV writes UTF-8. Numbers keep their digits, and no text can be a formula.
func (t Table) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	cells := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		cells[i] = csvsafe.Escape(name)
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for _, row := range t.Rows {
		for i, value := range row {
			cells[i] = value.Text
			if value.Kind == tree.String {
				cells[i] = csvsafe.Escape(value.Text)
			}
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
