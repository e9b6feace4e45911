package html

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

// generated adds the text that a style puts "before" or "after" the content of an
// element, such as the sign or the currency of an amount.
func (r *reader) generated(f *flow, n *html.Node, where string, outer look) {
	if n.Type != html.ElementNode || len(r.sheet.rules[where]) == 0 {
		return
	}
	style := decide(r.sheet.declarations(n, where))
	if callsCounter.MatchString(style["content"]) {
		r.Warn("numbers that a style counts, such as those of clauses, are left out; save the page as PDF to have them read")
	}
	text := contentText(n, style["content"])
	if text == "" {
		return
	}
	span := &html.Node{Type: html.ElementNode, Data: "span"}
	l := outer.within(span, style)
	if removed(span, style) || l.unseen() {
		r.Hide(text)
		return
	}
	apart := standsApart(span, style) || style["display"] == "block"
	f.space = f.space || apart
	f.text(r.Repeat(text), l)
	f.space = f.space || apart
}

var (
	contentPart = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w-]+\([^)]*\)|/`)
	cssEscape   = regexp.MustCompile(`\\(?:[[:xdigit:]]{1,6} ?|.)`)

	callsCounter = regexp.MustCompile(`\bcounters?\(`)
)

// contentText returns the strings and attributes in a value of the property content.
func contentText(n *html.Node, value string) string {
	const mostParts = 8
	var text strings.Builder
	for _, part := range contentPart.FindAllString(value, mostParts) {
		if part == "/" { // what follows is only spoken
			break
		}
		if name, ok := strings.CutPrefix(part, "attr("); ok {
			text.WriteString(attr(n, strings.TrimSuffix(name, ")")))
		}
		if part[0] == '"' || part[0] == '\'' {
			text.WriteString(cssEscape.ReplaceAllStringFunc(part[1:len(part)-1], unescape))
		}
	}
	return text.String()
}

// unescape leaves out the private characters of icon fonts.
func unescape(escape string) string {
	code, err := strconv.ParseInt(strings.TrimSpace(escape[1:]), 16, 32)
	if err != nil {
		return escape[1:]
	}
	if unicode.Is(unicode.Co, rune(code)) {
		return ""
	}
	return string(rune(code))
}
