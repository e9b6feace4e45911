package docx

import (
	"cmp"
	"slices"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

// maxChain ends a chain of styles that are based on one another in a circle.
const maxChain = 20

type styles struct {
	byID     map[string]*ooxml.Node
	defaults *ooxml.Node // the properties of every run
	normal   string      // the style of a paragraph that names none
}

func newStyles(root *ooxml.Node) *styles {
	s := &styles{byID: map[string]*ooxml.Node{}, defaults: root.Child("docDefaults", "rPrDefault", "rPr")}
	for style := range root.All("style") {
		s.byID[style.Attr("styleId")] = style
		if style.Is("default") && style.Attr("type") == "paragraph" {
			s.normal = style.Attr("styleId")
		}
	}
	return s
}

// chain returns a style after those that it is based on.
func (s *styles) chain(id string) []*ooxml.Node {
	var chain []*ooxml.Node
	for id != "" && s.byID[id] != nil && len(chain) < maxChain {
		chain = append(chain, s.byID[id])
		id = s.byID[id].Child("basedOn").Attr("val")
	}
	slices.Reverse(chain)
	return chain
}

func (s *styles) paragraph(id string) []*ooxml.Node { return s.chain(cmp.Or(id, s.normal)) }

// shades reports whether a table's style colours any of its cells.
func (s *styles) shades(id string) bool {
	return slices.ContainsFunc(s.chain(id), func(style *ooxml.Node) bool { return style.Find("shd") != nil })
}

// A look is what decides whether a run is seen, and what it means.
type look struct {
	compose.Style
	hidden, tiny bool
	lifted       bool   // raised by hand, and not as a superscript
	color, fill  string // RRGGBB, or anything else if it is not known
}

// apply lays the properties of a run over l.
func (l *look) apply(properties *ooxml.Node) {
	l.fill = shade(properties, l.fill)
	var strikes []bool
	for _, property := range properties.Children() {
		switch property.Name() {
		case "vanish":
			l.hidden = property.On()
		case "strike", "dstrike":
			strikes = append(strikes, property.On())
			l.Struck = slices.Contains(strikes, true)
		case "vertAlign":
			l.Raised = property.Attr("val") == "superscript"
		case "position":
			const leastRise = 5 // half points; less only evens out a line
			l.lifted = property.Int("val") >= leastRise
		case "sz":
			halfPoints := property.Int("val")
			l.tiny = halfPoints > 0 && halfPoints <= 2*compose.TinyPoints
		case "color":
			l.color = property.Attr("val")
		case "highlight":
			if value := property.Attr("val"); value != "none" {
				l.fill = map[string]string{"black": "000000", "white": compose.White}[value]
				if l.color == "" || l.color == "auto" { // it stays black, as it would not on a shade
					l.color = "000000"
				}
			}
		case "textOutline", "textFill", "outline", "shadow":
			l.color = ""
		}
	}
}

// shade returns the colour behind an element with these properties.
func shade(properties *ooxml.Node, behind string) string {
	shading := properties.Child("shd")
	pattern := shading.Attr("val")
	fill := shading.Attr("fill")
	switch {
	case shading == nil || pattern == "nil":
		return behind
	case pattern != "clear" && pattern != "", shading.Attr("themeFill") != "":
		return ""
	case fill == "auto" || fill == "":
		return behind
	default:
		return fill
	}
}
