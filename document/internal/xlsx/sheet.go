package xlsx

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

const maxColumn = 1 << 14 // as in Excel

// A position is a cell's row and column, from 1.
type position struct{ row, column int32 }

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.row, other.row), cmp.Compare(p.column, other.column))
}

// parsePosition reads a reference such as "B7". What it lacks is 0.
func parsePosition(reference string) position {
	var p position
	digits := strings.TrimLeft(reference, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	for _, letter := range reference[:len(reference)-len(digits)] {
		p.column = min(p.column*26+letter-'A'+1, maxColumn)
	}
	row, _ := strconv.ParseInt(digits, 10, 32)
	p.row = int32(row)
	return p
}

type cell struct {
	position
	draft string
	faint bool
}

// A sheet holds only the cells that have a value, so one far corner costs nothing.
type sheet struct {
	*workbook
	cells      []cell
	size       int   // of their drafts
	row        int32 // the latest
	hiddenRows map[int32]bool
}

const hiddenWarning = "hidden rows or columns are left out"

// sheet returns the draft of the sheet in a part.
func (w *workbook) sheet(part string) string {
	s := &sheet{workbook: w, hiddenRows: map[int32]bool{}}
	root := w.Stream(part, "row", s.addRow)
	s.dropUnseen(root)
	s.addComments(part)
	s.merge(root.Child("mergeCells"))
	if root.Child("controls") != nil {
		w.Warn("check boxes and other controls are left out; a PDF of the file would show them")
	}

	margins := root.Child("headerFooter")
	drafts := []string{margin("[Header] ", margins.Child("oddHeader")), s.tables()}
	drawing := w.Target(part, root.Child("drawing").Attr("r:id"))
	drafts = append(drafts, w.Drawing(drawing, w.XML(drawing)), w.Drawing(part, root.Child("oleObjects")))
	return compose.Join(append(drafts, margin("[Footer] ", margins.Child("oddFooter")))...)
}

func (s *sheet) addRow(row *ooxml.Node) {
	s.row = cmp.Or(int32(row.Int("r")), s.row+1)
	if row.Is("hidden") || row.Attr("ht") == "0" {
		s.hiddenRows[s.row] = true
		s.limit(len(s.hiddenRows))
		if row.Find("v") != nil || row.Find("is") != nil {
			s.Warn(hiddenWarning)
		}
		return
	}
	var column int32
	for c := range row.All("c") {
		column = cmp.Or(parsePosition(c.Attr("r")).column, min(column+1, maxColumn))
		style := at(s.styles, c.Int("s"))
		draft := s.value(c, style)
		if draft == "" || style.tiny || style.format.Blank {
			s.Hide(draft)
			continue
		}
		if style.struck && !strings.Contains(draft, "~~") {
			draft = "~~" + draft + "~~"
		}
		s.size += len(draft)
		if s.size > content.MaxTextBytes {
			s.Fail(content.ErrTooMuchText)
			return
		}
		s.cells = append(s.cells, cell{position{s.row, column}, draft, style.faint})
	}
	s.limit(len(s.cells))
}

// dropUnseen leaves out hidden columns, and text in the colour of its background.
func (s *sheet) dropUnseen(root *ooxml.Node) {
	var hidden [maxColumn + 1]bool
	next := 1
	for _, columns := range root.Child("cols").Children() {
		for next = max(next, columns.Int("min")); next <= min(columns.Int("max"), maxColumn); next++ {
			hidden[next] = columns.Is("hidden") || columns.Attr("width") == "0"
		}
	}
	// These can colour a cell without its own style saying so.
	recolored := root.Find("conditionalFormatting") != nil || root.Child("tableParts").Children() != nil || root.Child("picture") != nil
	s.cells = slices.DeleteFunc(s.cells, func(c cell) bool {
		switch {
		case hidden[c.column]:
			s.Warn(hiddenWarning)
			return true
		case c.faint && !recolored:
			s.Hide(c.draft)
			return true
		default:
			return false
		}
	})
}

// addComments writes each comment into its cell.
func (s *sheet) addComments(part string) {
	add := func(reference, text string) {
		p := parsePosition(reference)
		if text != "" && !s.hiddenRows[p.row] {
			s.cells = append(s.cells, cell{position: p, draft: "[comment: " + text + "]"})
		}
	}
	threaded := map[string]bool{}
	for comment := range s.XML(s.Related(part, "threadedComment")).All("threadedComment") {
		threaded[comment.Attr("ref")] = true
		add(comment.Attr("ref"), compose.Clean(comment.Child("text").Text()))
	}
	for comment := range s.XML(s.Related(part, "comments")).All("comment") {
		if !threaded[comment.Attr("ref")] { // else it is a copy for older programs
			add(comment.Attr("ref"), richText(comment.Child("text")))
		}
	}
	s.sort()
}

func (s *sheet) sort() {
	slices.SortStableFunc(s.cells, func(a, b cell) int { return a.compare(b.position) })
}

// merge leaves out the values that a merged cell covers, and marks the rows that
// it reaches into.
func (s *sheet) merge(ranges *ooxml.Node) {
	var marks []cell
	for _, merged := range ranges.Children() {
		from, to, _ := strings.Cut(merged.Attr("ref"), ":")
		first := parsePosition(from)
		last := parsePosition(to)
		i, hasValue := slices.BinarySearchFunc(s.cells, first, func(c cell, p position) int { return c.compare(p) })
		marked := first.row
		for ; i < len(s.cells) && s.cells[i].row <= last.row; i++ {
			c := &s.cells[i]
			if c.position != first && c.column >= first.column && c.column <= last.column {
				s.Hide(c.draft)
				c.draft = ""
			} else if hasValue && c.row > marked {
				marked = c.row
				marks = append(marks, cell{position: position{c.row, first.column}, draft: compose.MergedAbove})
			}
		}
		s.limit(len(s.cells) + len(marks))
		if s.Stopped() {
			return
		}
	}
	s.cells = append(slices.DeleteFunc(s.cells, func(c cell) bool { return c.draft == "" }), marks...)
	s.sort()
}

// marginCode matches the codes for fonts, places and fields in a printed header.
var marginCode = regexp.MustCompile(`&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|.)`)

func margin(label string, n *ooxml.Node) string {
	text := marginCode.ReplaceAllStringFunc(compose.Clean(unescape(n.Text())), func(code string) string {
		return map[string]string{"&&": "&", "&L": " ", "&C": " ", "&R": " "}[code]
	})
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return label + strings.TrimSpace(text)
}
