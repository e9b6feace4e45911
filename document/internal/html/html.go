// Package html reads a web page or the body of a mail as a browser shows it. It
// runs no script and fetches nothing.
package html

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
)

// Read returns a page as one. encoding is what a file around it declares.
func Read(c *compose.Composer, file []byte, encoding string) (content.File, error) {
	return c.Whole(Draft(c, c.Decode(file, cmp.Or(Declared(file), encoding)), nil))
}

// Draft returns the draft of a page. enclosed, unless it is nil, returns the draft
// of a picture that a mail carries for an address, and whether it carries one.
func Draft(c *compose.Composer, page string, enclosed func(address string) (string, bool)) string {
	root := parse(c, page)
	if root == nil {
		return ""
	}
	r := &reader{Composer: c, sheet: newSheet(c, root), enclosed: enclosed}
	return r.inside(root, look{pixels: rootPixels, color: "000000", fill: compose.White})
}

type reader struct {
	*compose.Composer
	sheet    *sheet
	enclosed func(string) (string, bool)
}

// inside returns the draft of what is within an element.
func (r *reader) inside(n *html.Node, l look) string {
	var f flow
	r.children(&f, n, l)
	f.endLine()
	return compose.Join(f.drafts...)
}

func (r *reader) children(f *flow, n *html.Node, l look) {
	r.generated(f, n, "before", l)
	for child := range n.ChildNodes() {
		r.node(f, child, l)
	}
	r.generated(f, n, "after", l)
}

func (r *reader) node(f *flow, n *html.Node, l look) {
	if r.Stopped() {
		return
	}
	switch {
	case n.Type == html.ElementNode:
		r.element(f, n, l)
	case n.Type == html.TextNode && l.unseen():
		r.Hide(n.Data)
		f.space = true
	case n.Type == html.TextNode:
		f.text(n.Data, l)
	}
}

// enter returns an element's style and the look inside it, if it is shown.
func (r *reader) enter(n *html.Node, outer look) (style map[string]string, inner look, shown bool) {
	if n.Type != html.ElementNode {
		return nil, outer, false
	}
	style = r.sheet.style(n)
	if removed(n, style) {
		r.Hide(words(n))
		return nil, outer, false
	}
	return style, outer.within(n, style), true
}

var (
	// unshown are the elements whose content is no part of the page's text.
	unshown = strings.Fields("head title style template noscript noframes noembed datalist rp desc metadata defs audio video xml")
	blocks  = strings.Fields(`address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption
		figure footer form header hr legend li main nav p pre section summary text`)
	blockDisplays = strings.Fields("block flex list-item table")
)

func (r *reader) element(f *flow, n *html.Node, outer look) {
	if n.Data == "script" || (n.Data == "head" && hasScript(n)) {
		r.Warn("scripts are left out, with whatever they would show")
		return
	}
	if slices.Contains(unshown, n.Data) {
		return
	}
	style, l, shown := r.enter(n, outer)
	if !shown {
		return
	}
	switch n.Data {
	case "br":
		f.endLine()
	case "img":
		f.inline(r.picture(n, l))
	case "input", "select":
		r.control(f, n, l)
	case "iframe", "frame", "object", "embed", "canvas":
		r.Warn("frames and embedded objects are left out")
	case "table":
		f.block(r.table(n, l))
	case "ul", "ol":
		f.block(r.list(n, style, l))
	case "h1", "h2", "h3", "h4", "h5", "h6":
		f.block(labelled(strings.Repeat("#", int(n.Data[1]-'0'))+" ", r.inside(n, l)))
	default:
		r.container(f, n, style, l)
	}
}

func hasScript(head *html.Node) bool {
	return slices.ContainsFunc(slices.Collect(head.ChildNodes()), func(n *html.Node) bool { return n.Data == "script" })
}

// container adds an element that means nothing but where its content stands.
func (r *reader) container(f *flow, n *html.Node, style map[string]string, l look) {
	display := style["display"]
	columns := r.floatColumns(n)
	switch {
	case display == "table-row" || (display == "flex" && !strings.HasPrefix(style["flex-direction"], "column")):
		f.block(r.Table([][]string{r.items(n, l)}))
	case display == "grid":
		f.block(r.Table(slices.Collect(slices.Chunk(r.items(n, l), gridColumns(style["grid-template-columns"])))))
	case n.Data == "blockquote" && (attr(n, "type") == "cite" || strings.Contains(attr(n, "class"), "gmail_quote")):
		f.block(compose.Join("[Quoted]", r.inside(n, l), "[End of quote]"))
	case columns > 1:
		f.block(r.Table(slices.Collect(slices.Chunk(r.items(n, l), columns))))
	case slices.Contains(blockDisplays, display) || (slices.Contains(blocks, n.Data) && !strings.HasPrefix(display, "inline")):
		f.endLine()
		r.children(f, n, l)
		f.endLine()
	default:
		apart := standsApart(n, style)
		f.space = f.space || apart
		r.children(f, n, l)
		f.space = f.space || apart
	}
}

// standsApart reports whether an element within a line has room around it, so that
// two amounts do not join.
func standsApart(n *html.Node, style map[string]string) bool {
	spaced := slices.ContainsFunc([]string{"margin", "margin-left", "margin-right", "padding", "padding-left", "padding-right"}, func(property string) bool {
		return strings.ContainsAny(style[property], "123456789")
	})
	boxed := strings.HasPrefix(style["display"], "inline-") || style["display"] == "table-cell" || style["float"] != "" || style["position"] == "absolute"
	return spaced || boxed || n.Data == "button" || n.Data == "textarea" || n.Data == "label"
}

func labelled(label, draft string) string {
	if draft == "" {
		return ""
	}
	return label + draft
}
