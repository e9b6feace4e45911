package pptx

import (
	"cmp"
	"slices"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

// A box is a place on a slide, in the file's units. The zero box is not known.
type box struct{ left, top, right, bottom float64 }

func (b box) overlaps(other box) bool {
	unknown := b == box{} || other == box{}
	return unknown || (b.left <= other.right && other.left <= b.right && b.top <= other.bottom && other.top <= b.bottom)
}

func boxOf(offset, extent *ooxml.Node) box {
	left := float64(offset.Int("x"))
	top := float64(offset.Int("y"))
	return box{left, top, left + float64(extent.Int("cx")), top + float64(extent.Int("cy"))}
}

// A transform takes the boxes in a group to the slide.
type transform struct{ x, y, scaleX, scaleY float64 }

var unmoved = transform{scaleX: 1, scaleY: 1}

func (t transform) apply(b box) box {
	return box{t.x + b.left*t.scaleX, t.y + b.top*t.scaleY, t.x + b.right*t.scaleX, t.y + b.bottom*t.scaleY}
}

func (t transform) within(group *ooxml.Node) transform {
	outer := t.apply(boxOf(group.Child("off"), group.Child("ext")))
	inner := boxOf(group.Child("chOff"), group.Child("chExt"))
	if inner.right <= inner.left || inner.bottom <= inner.top {
		return t
	}
	scaleX := (outer.right - outer.left) / (inner.right - inner.left)
	scaleY := (outer.bottom - outer.top) / (inner.bottom - inner.top)
	return transform{outer.left - inner.left*scaleX, outer.top - inner.top*scaleY, scaleX, scaleY}
}

type shape struct {
	box
	node    *ooxml.Node
	layer   layer
	painted bool // it may put a colour behind text
	draft   string
}

// identity returns the element that names a shape, which comes first in it.
func identity(n *ooxml.Node) *ooxml.Node {
	if len(n.Children()) == 0 {
		return nil
	}
	return n.Children()[0]
}

func placeholder(n *ooxml.Node) *ooxml.Node { return identity(n).Child("nvPr", "ph") }

// collect adds the shapes of a group that the slide shows.
func (s *slide) collect(l layer, group *ooxml.Node, t transform) {
	for _, n := range group.Children() {
		switch {
		case s.Stopped():
			return
		case identity(n).Child("cNvPr").Is("hidden"):
			s.Hide(n.Words())
		case n.Name() == "grpSp":
			s.collect(l, n, t.within(n.Child("grpSpPr", "xfrm")))
		case slices.Contains([]string{"sp", "pic", "graphicFrame", "contentPart"}, n.Name()) && (l == s.own || placeholder(n) == nil):
			s.add(l, n, t)
		}
	}
}

func (s *slide) add(l layer, n *ooxml.Node, t transform) {
	var place *ooxml.Node
	painted := n.Name() != "sp"
	for _, source := range []*ooxml.Node{n, inherited(n, s.layout, "idx"), inherited(n, s.master, "type")} {
		place = cmp.Or(place, source.Child("xfrm"), source.Child("spPr", "xfrm"))
		filled := slices.ContainsFunc(source.Child("spPr").Children(), func(property *ooxml.Node) bool {
			return strings.HasSuffix(property.Name(), "Fill") && property.Name() != "noFill"
		})
		painted = painted || filled || (source.Child("style") != nil && source.Child("spPr", "noFill") == nil)
	}
	b := t.apply(boxOf(place.Child("off"), place.Child("ext")))
	if !b.overlaps(s.size) {
		s.Warn("what lies outside a slide is left out")
		return
	}
	s.shapes = append(s.shapes, shape{box: b, node: n, layer: l, painted: painted})
}

// inherited returns the shape of a layer that a placeholder takes its place from.
func inherited(n *ooxml.Node, l layer, attribute string) *ooxml.Node {
	own := placeholder(n)
	if own == nil {
		return nil
	}
	for _, candidate := range l.shapes().Children() {
		if other := placeholder(candidate); other != nil && cmp.Or(other.Attr(attribute), "body") == cmp.Or(own.Attr(attribute), "body") {
			return candidate
		}
	}
	return nil
}

func (s *slide) content(sh shape, paper string) string {
	if sh.node.Name() != "sp" {
		if sh.layer != s.own {
			return "" // a picture of the template is its design
		}
		return s.Drawing(sh.layer.part, sh.node)
	}
	if slices.ContainsFunc(s.shapes, func(other shape) bool { return other.painted && other.overlaps(sh.box) }) {
		paper = ""
	}
	text := s.Text(sh.node.Child("txBody"), paper)
	if kind := placeholder(sh.node).Attr("type"); text != "" && (kind == "title" || kind == "ctrTitle") {
		text = "# " + text
	}
	if sh.layer != s.own {
		return text
	}
	return compose.Join(s.Drawing(sh.layer.part, sh.node.Child("spPr", "blipFill")), text)
}
