package html

import (
	"cmp"
	"encoding/base64"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/codex-terra/terra/document/internal/compose"
)

func (r *reader) picture(n *html.Node, l look) string {
	width, err := strconv.Atoi(attr(n, "width"))
	if l.invisible || (err == nil && width <= 1) || attr(n, "height") == "1" { // it only counts readers
		return ""
	}
	address := strings.TrimSpace(attr(n, "src"))
	if r.enclosed != nil {
		if draft, ok := r.enclosed(address); ok {
			return draft
		}
	}
	if kind, data, ok := strings.Cut(address, ","); ok && strings.HasPrefix(kind, "data:") {
		file, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.ReplaceAll(data, " ", ""), "=\n")) // Picture warns of what is none
		return r.Picture(file)
	}
	draft := r.Linked()
	if alt := strings.TrimSpace(compose.Clean(attr(n, "alt"))); alt != "" { // a mail program shows it in the picture's place
		return strings.TrimSuffix(draft, "]") + ": " + alt + "]"
	}
	return draft
}

// control adds what a field of a form shows.
func (r *reader) control(f *flow, n *html.Node, l look) {
	value := attr(n, "value")
	switch strings.ToLower(attr(n, "type")) {
	case "hidden", "password":
		return
	case "checkbox", "radio":
		value = "☐"
		if has(n, "checked") {
			value = "☒"
		}
	}
	if n.Data == "select" {
		value = chosen(n)
	}
	if l.unseen() {
		r.Hide(value)
		return
	}
	f.space = true
	f.text(value+" ", l)
}

// chosen returns the selected options of a list, or else the first.
func chosen(list *html.Node) string {
	var first *html.Node
	var selected []string
	for n := range list.Descendants() {
		if n.Type != html.ElementNode || n.Data != "option" {
			continue
		}
		first = cmp.Or(first, n)
		if has(n, "selected") {
			selected = append(selected, words(n))
		}
	}
	if len(selected) == 0 && first != nil && !has(list, "multiple") {
		return words(first)
	}
	return strings.Join(selected, ", ")
}
