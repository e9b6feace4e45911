package evidence

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A text is a string cut into tokens, with their folded characters side by side.
// Sources and values are both compared in this form.
type text struct {
	source string
	tokens []token
	folded []byte // in lower case, with no accents, spaces or punctuation
	gaps   []gap  // what stands before each byte of folded, and after the last

	hasIdeographs bool
}

// A token is a run of letters, a run of digits, or one character of a script that is
// written without spaces.
type token struct {
	start, end int32 // in the source
	at         int32 // in folded
	line       int32
	class      class
}

type class uint8

const (
	separator class = iota
	letters
	digits
	ideograph
	ampersand
	ignored // an accent or an invisible character, which does not end a word
)

// A gap is what stands between two folded bytes.
type gap uint8

const (
	inToken     gap = iota
	touching        // two tokens with nothing between them
	point           // "." alone
	comma           // "," alone
	link            // another single character that can join numbers, such as "-" or "/"
	space           // one space
	punctuation     // anything else within a line
	hyphenation     // a hyphen at the end of a line
	column          // a wide space, a tab or a bar
	newline         // also the start and the end of the text
)

func newText(source string) *text {
	t := &text{
		source: source,
		tokens: make([]token, 0, len(source)/4),
		folded: make([]byte, 0, len(source)),
		gaps:   make([]gap, 0, len(source)+1),
	}
	var line int32
	previous := separator
	for i := 0; i < len(source); {
		r, size := utf8.DecodeRuneInString(source[i:])
		c := classOf(r)
		switch c {
		case separator:
			if r == '\n' {
				line++
			}
			previous = c
		case ignored:
			if previous != separator {
				t.tokens[len(t.tokens)-1].end = int32(i + size)
			}
		default:
			if c != previous || c == ideograph || c == ampersand {
				t.startToken(i, line, c)
			}
			t.folded = appendFolded(t.folded, r)
			for len(t.gaps) < len(t.folded) {
				t.gaps = append(t.gaps, inToken)
			}
			t.tokens[len(t.tokens)-1].end = int32(i + size)
			previous = c
		}
		i += size
	}
	t.gaps = append(t.gaps, newline)
	return t
}

func (t *text) startToken(start int, line int32, c class) {
	before := newline
	if len(t.tokens) > 0 {
		before = gapOf(t.source[t.tokens[len(t.tokens)-1].end:start])
	}
	t.gaps = append(t.gaps, before)
	t.hasIdeographs = t.hasIdeographs || c == ideograph
	t.tokens = append(t.tokens, token{start: int32(start), at: int32(len(t.folded)), line: line, class: c})
}

func gapOf(between string) gap {
	switch between {
	case "":
		return touching
	case " ", "\u00a0", "\u2007", "\u2008", "\u2009", "\u200a", "\u202f":
		return space
	case ".", "．", "٫":
		return point
	case ",", "，", "٬":
		return comma
	case "-", "/", ":", "'", "’", "‘", "´", "‐", "‑", "／", "：", "－":
		return link
	}
	switch {
	case strings.HasPrefix(between, "-\n"), strings.HasPrefix(between, "-\r\n"):
		return hyphenation
	case strings.Contains(between, "\n"):
		return newline
	case strings.Contains(between, "  "), strings.ContainsAny(between, "\t|"):
		return column
	}
	return punctuation
}

// word returns token i as it is folded. Like its siblings below, it accepts any index.
func (t *text) word(i int) []byte {
	if i < 0 || i >= len(t.tokens) {
		return nil
	}
	if i == len(t.tokens)-1 {
		return t.folded[t.tokens[i].at:]
	}
	return t.folded[t.tokens[i].at:t.tokens[i+1].at]
}

// written returns token i as the source has it.
func (t *text) written(i int) string {
	if i < 0 || i >= len(t.tokens) {
		return ""
	}
	return t.source[t.tokens[i].start:t.tokens[i].end]
}

func (t *text) is(i int, c class) bool {
	return i >= 0 && i < len(t.tokens) && t.tokens[i].class == c
}

func (t *text) gapBefore(i int) gap {
	if i < 0 || i >= len(t.tokens) {
		return newline
	}
	return t.gaps[t.tokens[i].at]
}

// before returns the source between token i and the one before it.
func (t *text) before(i int) string {
	if i < 0 || i > len(t.tokens) {
		return ""
	}
	rest := t.source
	if i < len(t.tokens) {
		rest = rest[:t.tokens[i].start]
	}
	if i > 0 {
		rest = rest[t.tokens[i-1].end:]
	}
	return rest
}

// isLinked reports whether a mark such as "-" or "/" joins the digits at token i to digits
// before them.
func (t *text) isLinked(i int) bool {
	return t.is(i-1, digits) && t.is(i, digits) && t.gapBefore(i) == link
}

// isApart reports whether token i starts a line or a column.
func (t *text) isApart(i int) bool { return t.gapBefore(i) == column || t.gapBefore(i) == newline }

// mark returns what stands before token i, without white space.
func (t *text) mark(i int) string { return strings.TrimFunc(t.before(i), unicode.IsSpace) }

// tokenAt returns the token that has a byte of folded.
func (t *text) tokenAt(offset int) int {
	return sort.Search(len(t.tokens), func(i int) bool { return int(t.tokens[i].at) > offset }) - 1
}

// place returns the place of the tokens from first to last.
func (t *text) place(first, last int, kind Kind) place {
	return place{start: int(t.tokens[first].start), end: int(t.tokens[last].end), token: first, line: int(t.tokens[first].line), kind: kind}
}

func (t *text) isDigitAt(offset int) bool {
	return offset >= 0 && offset < len(t.folded) && isDigit(t.folded[offset])
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
