// Package screen writes for people: colour and a status line on a terminal,
// plain text anywhere else, and tables on both.
package screen

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// A Screen is standard output or standard error. Its methods are safe for
// concurrent use.
type Screen struct {
	w       io.Writer
	columns func() int // nil unless w is a terminal
	colour  bool

	mu     sync.Mutex
	status string // the line under the cursor
}

// New returns the screen of w. It has colour on a terminal that has it, unless
// NO_COLOR is set.
func New(w io.Writer) *Screen {
	s := &Screen{w: w}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		kind := os.Getenv("TERM")
		s.colour = os.Getenv("NO_COLOR") == "" && kind != "" && kind != "dumb"
		s.columns = func() int {
			if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	return s
}

// IsTerminal reports whether a person is watching.
func (s *Screen) IsTerminal() bool { return s.columns != nil }

// A Style is the parameter of an ANSI escape.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint returns text in a style, if the screen has colour.
func (s *Screen) Paint(style Style, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Printf writes a line above the status line. Pass others' text through [Clean].
func (s *Screen) Printf(format string, args ...any) {
	s.Above(func() { _, _ = fmt.Fprintf(s.w, format+"\n", args...) })
}

// Above takes the status line away while write writes whole lines, here or to
// another stream of the same terminal.
func (s *Screen) Above(write func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	s.draw("")
	write()
	s.draw(status)
}

// Status replaces the last line of a terminal with the first of the lines that
// fits, or with nothing. Anywhere else it does nothing.
func (s *Screen) Status(lines ...string) {
	if !s.IsTerminal() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range lines {
		if uniseg.StringWidth(line) < s.columns() { // a line that wrapped could not be replaced
			s.draw(line)
			return
		}
	}
	s.draw("")
}

// draw needs only a carriage return, which every terminal has.
func (s *Screen) draw(line string) {
	if line == s.status {
		return
	}
	text := "\r" + line
	if s.status != "" {
		// Two more for the "^C" that the terminal may have echoed.
		old := min(uniseg.StringWidth(s.status)+2, s.columns()-1)
		text += strings.Repeat(" ", max(0, old-uniseg.StringWidth(line)))
	}
	_, _ = io.WriteString(s.w, text+"\r")
	s.status = line
}

// Clean makes a file's name, a label or a model's words safe for a terminal: on
// one line, and without escapes.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			return ' '
		case commandsTerminal(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// CleanJSON makes JSON safe for a terminal without changing its value. JSON itself
// escapes only the characters below a space.
func CleanJSON(json []byte) []byte {
	var safe []byte
	for _, r := range string(json) {
		if r > ' ' && commandsTerminal(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

func commandsTerminal(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}
