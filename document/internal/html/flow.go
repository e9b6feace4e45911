package html

import (
	"regexp"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
)

// A flow is the lines of one block, in the making.
type flow struct {
	drafts  []string
	line    compose.Line
	started bool // the line has something
	space   bool // a space is due before more
}

func (f *flow) endLine() {
	f.drafts = append(f.drafts, f.line.Take())
	f.started = false
	f.space = false
}

func (f *flow) block(draft string) {
	f.endLine()
	f.drafts = append(f.drafts, draft)
}

func (f *flow) inline(draft string) {
	if f.space && f.started {
		f.line.Draft(" ")
	}
	f.line.Draft(draft)
	f.started = f.started || draft != ""
	f.space = false
}

// padding also matches what mails put after their preview text.
var padding = regexp.MustCompile(`[\s\x{2007}\x{200c}]{2,}|\s`)

func (f *flow) text(text string, l look) {
	text = compose.Clean(text)
	words := text
	if !l.preformatted {
		text = padding.ReplaceAllString(text, " ")
		f.space = f.space || strings.HasPrefix(text, " ")
		words = strings.TrimSpace(text)
	}
	if words == "" {
		return
	}
	if f.space && f.started {
		f.line.Space(l.Style)
	}
	f.line.Text(words, l.Style)
	f.started = true
	f.space = !l.preformatted && strings.HasSuffix(text, " ")
}
