package html

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/codex-terra/terra/document/internal/compose"
)

// items returns the drafts of the children of an element that sets them side by side.
func (r *reader) items(n *html.Node, l look) []string {
	var row []string
	for child := range n.ChildNodes() {
		var f flow
		r.node(&f, child, l)
		f.endLine()
		if draft := compose.Join(f.drafts...); draft != "" || r.holdsPlace(child) {
			row = append(row, draft)
		}
	}
	return row
}

// holdsPlace reports whether an item that shows nothing is an empty cell.
func (r *reader) holdsPlace(n *html.Node) bool {
	if n.Type != html.ElementNode || (n.Data != "div" && n.Data != "span" && n.Data != "p") {
		return false
	}
	style := r.sheet.style(n)
	return !removed(n, style) && style["position"] != "absolute" && style["clear"] == ""
}

// floatColumns returns how many children of an element stand side by side, if they
// float with shares of its width that repeat in each row. Otherwise it returns 0.
func (r *reader) floatColumns(n *html.Node) int {
	const whole = 100.1 // per cent, as thirds are rounded
	columns := 0
	total := 0.0
	var shares []float64
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode && strings.TrimSpace(child.Data) != "" {
			return 0
		}
		if child.Type != html.ElementNode {
			continue
		}
		style := r.sheet.style(child)
		if removed(child, style) || (style["clear"] != "" && child.FirstChild == nil) {
			continue
		}
		share, err := strconv.ParseFloat(strings.TrimSuffix(style["width"], "%"), 64)
		if err != nil || (style["float"] != "left" && style["display"] != "inline-block") {
			return 0
		}
		total += share
		if total <= whole {
			columns++
		} else if columns == 0 || share != shares[len(shares)-columns] {
			return 0
		}
		shares = append(shares, share)
	}
	return columns
}

var gridTrack = regexp.MustCompile(`repeat\((\d{1,2}),[^()]*(?:\([^()]*\))?\)|[^\s(]+(?:\([^()]*\))?`)

// gridColumns counts the columns in a template such as "2fr repeat(3,1fr)".
func gridColumns(template string) int {
	count := 0
	for _, track := range gridTrack.FindAllStringSubmatch(template, compose.MaxColumns) {
		times, _ := strconv.Atoi(track[1])
		count += max(times, 1)
	}
	return max(count, 1)
}
