package compose

import (
	"strings"
	"unicode"
)

// Clean removes from a file's text the characters that show nothing: controls,
// soft hyphens, spaces of no width, and the tags that can spell a hidden message.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\v' || r == '\u2028':
			return '\n'
		case r == '\u00a0':
			return ' '
		case unicode.IsControl(r), r == '\u00ad', r == '\u034f', r == '\u200b', r == '\ufeff', r >= 0xe0000 && r <= 0xe007f:
			return -1
		default:
			return r
		}
	}, text)
}

// Style is the formatting that changes what text means.
type Style struct {
	Struck bool // written as ~~text~~
	Raised bool // written after ^, if it begins with a digit, which would join a number
}

// Line joins the runs of text of a paragraph. The zero value is empty.
type Line struct {
	draft strings.Builder
	style Style
}

// Text adds text from a file.
func (l *Line) Text(text string, style Style) {
	text = Clean(text)
	if text == "" {
		return
	}
	if style.Struck != l.style.Struck {
		l.draft.WriteString("~~")
	}
	if style.Raised && !l.style.Raised && text[0] >= '0' && text[0] <= '9' {
		l.draft.WriteString("^")
	}
	if l.style.Raised && !style.Raised && text[0] >= '0' && text[0] <= '9' {
		l.draft.WriteString(" ")
	}
	l.style = style
	l.draft.WriteString(text)
}

// Space adds a space before text of this style.
func (l *Line) Space(next Style) {
	l.Text(" ", Style{Struck: l.style.Struck && next.Struck})
}

// Draft adds a draft, such as a picture.
func (l *Line) Draft(draft string) {
	if l.style.Struck {
		l.draft.WriteString("~~")
	}
	l.style = Style{}
	l.draft.WriteString(draft)
}

// Take returns the draft, and empties the line.
func (l *Line) Take() string {
	l.Draft("")
	draft := strings.TrimSpace(l.draft.String())
	l.draft.Reset()
	return draft
}

// TakeIndented is Take, but keeps the tabs before a text that has more. In a
// table that is made with tabs, they are the empty cells of a row.
func (l *Line) TakeIndented() string {
	whole := strings.TrimLeft(l.draft.String(), " ")
	indent := whole[:len(whole)-len(strings.TrimLeft(whole, "\t"))]
	draft := l.Take()
	if !strings.Contains(draft, "\t") {
		return draft
	}
	return indent + draft
}

// Join puts drafts below one another, leaving out the empty ones.
func Join(drafts ...string) string {
	var out strings.Builder
	for _, draft := range drafts {
		if draft == "" {
			continue
		}
		if out.Len() > 0 {
			out.WriteString("\n")
			if strings.HasSuffix(out.String(), endMark+"\n") {
				out.WriteString("\n") // so that two tables do not read as one
			}
		}
		out.WriteString(draft)
	}
	return out.String()
}

// Repeat counts a draft that a file uses by reference, and so may use without end.
func (c *Composer) Repeat(draft string) string {
	c.Fail(c.Budget.Draft(len(draft)))
	if c.err != nil {
		return ""
	}
	return draft
}
