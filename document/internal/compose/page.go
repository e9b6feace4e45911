package compose

import (
	"strconv"
	"strings"

	"github.com/codex-terra/terra/document/internal/content"
)

// The marks in a draft.
const (
	figureMark = "\x01" // stands on both sides of the index of a picture
	headerMark = "\x02" // before the row that names a table's columns
	bodyMark   = "\x03" // after that row
	endMark    = "\x04" // after the table
)

// Page finishes a draft.
func (c *Composer) Page(number int, draft string) content.Page {
	page := content.Page{Number: number}
	c.Fail(c.Budget.Draft(len(draft)))
	var out strings.Builder
	var table content.Table
	draft = strings.Trim(draft, "\n")
	for {
		i := strings.IndexAny(draft, figureMark+headerMark+bodyMark+endMark)
		if i < 0 {
			break
		}
		out.WriteString(draft[:i])
		mark := draft[i : i+1]
		draft = draft[i+1:]
		switch mark {
		case figureMark:
			var digits string
			digits, draft, _ = strings.Cut(draft, figureMark)
			index, _ := strconv.Atoi(digits) // Picture wrote them
			page.Figures = append(page.Figures, content.Figure{At: out.Len(), Images: c.figures[index]})
		case headerMark:
			table.Start = out.Len()
		case bodyMark:
			table.Body = out.Len()
		case endMark:
			table.End = out.Len()
			page.Tables = append(page.Tables, table)
		}
	}
	page.Text = out.String() + draft
	if page.Text == "" && len(page.Figures) == 0 {
		page.Note = "blank"
	}
	return page
}
