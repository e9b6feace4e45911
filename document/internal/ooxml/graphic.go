package ooxml

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
)

// Graphic returns the draft of an element of a part, and true, if the element is
// a picture, a chart, a diagram, a table of a drawing or an embedded file.
func (p *Package) Graphic(part string, n *Node) (string, bool) {
	switch n.Name() {
	case "blipFill":
		return p.picture(part, n.Child("blip").Attr("r:embed"), n.Child("srcRect")), true
	case "imagedata":
		if n.Attr("r:id") == "" {
			return "", true // Word gives shapes with no picture an empty one
		}
		return p.picture(part, n.Attr("r:id"), nil), true
	case "chart":
		return p.chart(p.XML(p.Target(part, n.Attr("r:id")))), true
	case "relIds":
		return p.diagram(p.XML(p.Target(part, n.Attr("r:dm")))), true
	case "tbl":
		return p.table(n), true
	case "OLEObject", "oleObj", "oleObject", "altChunk":
		return p.embedded(p.Target(part, n.Attr("r:id"))), true
	case "contentPart":
		return p.Missing("handwriting is left out; a PDF of the file would show it"), true
	default:
		return "", false
	}
}

// Drawing returns the draft of everything that an element of a drawing shows.
func (p *Package) Drawing(part string, n *Node) string {
	if p.Stopped() {
		return ""
	}
	if draft, ok := p.Graphic(part, n); ok {
		return draft
	}
	if n.Name() == "txBody" {
		return p.Text(n, "")
	}
	var drafts []string
	for _, child := range n.Children() {
		if child.Child("cNvPr").Is("hidden") {
			p.Hide(n.Words())
			return ""
		}
		drafts = append(drafts, p.Drawing(part, child))
	}
	return compose.Join(drafts...)
}

func (p *Package) picture(part, id string, crop *Node) string {
	name := p.Target(part, id)
	if name == "" {
		return p.Linked()
	}
	const whole = 100_000
	cut := compose.Margins{
		Left: float64(crop.Int("l")) / whole, Top: float64(crop.Int("t")) / whole,
		Right: float64(crop.Int("r")) / whole, Bottom: float64(crop.Int("b")) / whole,
	}
	return p.Named(name, cut, func() []byte { return p.Bytes(name) })
}

func (p *Package) embedded(name string) string {
	if name == "" {
		p.Warn("files that the document only links to are not fetched")
		return ""
	}
	if !p.attached[name] {
		p.attached[name] = true
		p.Attach(content.Attachment{Name: path.Base(name), Data: p.Bytes(name)})
	}
	return "[Embedded file, attached below]"
}

// chart returns the values that a chart shows, with a row for each series.
func (p *Package) chart(root *Node) string {
	if root.Find("ser") == nil {
		return p.Missing("a chart is left out; a PDF of the file would show it")
	}
	var rows [][]string
	var categories []string
	for series := range root.All("ser") {
		if p.Stopped() {
			return ""
		}
		labels := p.points(cmp.Or(series.Child("cat"), series.Child("xVal")))
		values := p.points(cmp.Or(series.Child("val"), series.Child("yVal")))
		if len(values) == 0 {
			p.Warn("a chart stores no values, and is left out")
			continue
		}
		indexes := maps.Clone(labels)
		maps.Copy(indexes, values)
		head := []string{""}
		row := []string{compose.Clean(series.Child("tx").Find("v").Text())}
		for _, index := range slices.Sorted(maps.Keys(indexes)) {
			head = append(head, labels[index])
			row = append(row, values[index])
		}
		if !slices.Equal(head, categories) {
			categories = head
			rows = append(rows, head)
		}
		rows = append(rows, row)
	}
	title := compose.Clean(root.Child("chart", "title").Words())
	return compose.Join(strings.TrimSpace("[Chart] "+title), p.Table(rows))
}

// points returns the stored values of a series by their index.
func (p *Package) points(n *Node) map[int]string {
	found := map[int]string{}
	code := n.Find("formatCode")
	format := ParseFormat(code.Text())
	for point := range n.All("pt") {
		value := compose.Clean(point.Child("v").Text())
		if code != nil {
			value = format.Apply(value, false)
		}
		index := point.Int("idx")
		found[index] = p.Repeat(strings.TrimSpace(value + " " + found[index])) // outer levels come later
	}
	return found
}

func (p *Package) diagram(root *Node) string {
	var drafts []string
	for point := range root.All("pt") {
		drafts = append(drafts, p.Text(point.Child("t"), ""))
	}
	return compose.Join("[Diagram]", compose.Join(drafts...))
}

func (p *Package) table(n *Node) string {
	var rows [][]string
	for tr := range n.All("tr") {
		var row []string
		for tc := range tr.All("tc") {
			switch {
			case tc.Is("hMerge"):
				row = append(row, "")
			case tc.Is("vMerge"):
				row = append(row, compose.MergedAbove)
			default:
				row = append(row, p.Text(tc.Child("txBody"), ""))
			}
		}
		rows = append(rows, row)
	}
	return p.Table(rows)
}
