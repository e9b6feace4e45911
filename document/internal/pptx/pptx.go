// Package pptx reads PowerPoint presentations, with a page for each slide.
package pptx

import (
	"cmp"
	"slices"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

// Read returns the chosen slides of the presentation whose root element is root.
func Read(p *ooxml.Package, root *ooxml.Node) (content.File, error) {
	slides := slices.Collect(root.Child("sldIdLst").All("sldId"))
	if len(slides) == 0 {
		return p.File(0)
	}
	numbers, err := p.Choose(len(slides))
	if err != nil {
		return content.File{}, err
	}
	size := box{right: float64(root.Child("sldSz").Int("cx")), bottom: float64(root.Child("sldSz").Int("cy"))}
	var pages []content.Page
	for _, number := range numbers {
		p.Forget()
		s := &slide{Package: p, size: size}
		s.own = s.layer(p.Required(p.Main, slides[number-1].Attr("r:id")))
		if off(s.own.root, "show") {
			p.Warn("hidden slides are left out")
			pages = append(pages, content.Page{Number: number, Note: "hidden"})
			continue
		}
		s.layout = s.layer(p.Related(s.own.part, "slideLayout"))
		s.master = s.layer(p.Related(s.layout.part, "slideMaster"))
		pages = append(pages, p.Page(number, s.draft()))
	}
	return p.File(len(slides), pages...)
}

// off reports whether an attribute that is true by default is turned off.
func off(n *ooxml.Node, name string) bool { return n.Attr(name) != "" && !n.Is(name) }

// A slide is drawn over its layout, and that over its master.
type slide struct {
	*ooxml.Package
	size                box
	own, layout, master layer
	shapes              []shape
}

type layer struct {
	part string
	root *ooxml.Node
}

func (s *slide) layer(part string) layer { return layer{part, s.XML(part)} }

func (l layer) shapes() *ooxml.Node { return l.root.Child("cSld", "spTree") }

func (s *slide) draft() string {
	if !off(s.own.root, "showMasterSp") {
		if !off(s.layout.root, "showMasterSp") {
			s.collect(s.master, s.master.shapes(), unmoved)
		}
		s.collect(s.layout, s.layout.shapes(), unmoved)
	}
	s.collect(s.own, s.own.shapes(), unmoved)

	// A scanned or exported slide is often one picture, set as its background.
	backdrop := s.Drawing(s.own.part, s.own.root.Child("cSld", "bg"))
	return compose.Join(backdrop, s.arrange(), s.notes())
}

// paper returns white if that is the slide's background and its theme's, or else "".
func (s *slide) paper() string {
	theme := s.XML(s.Related(s.master.part, "theme")).Find("clrScheme").Child(s.master.root.Child("clrMap").Attr("bg1"))
	themed := cmp.Or(theme.Child("sysClr").Attr("lastClr"), theme.Child("srgbClr").Attr("val"))
	remapped := cmp.Or(s.own.root.Find("overrideClrMapping"), s.layout.root.Find("overrideClrMapping")) != nil
	if remapped || !compose.SameColor(themed, compose.White) {
		return ""
	}
	background := cmp.Or(s.own.root.Child("cSld", "bg"), s.layout.root.Child("cSld", "bg"), s.master.root.Child("cSld", "bg"))
	fill := background.Child("bgPr", "solidFill")
	if reference := background.Child("bgRef"); reference.Attr("idx") == "1001" { // the theme's plain fill
		fill = reference
	}
	if background == nil || compose.SameColor(ooxml.Color(fill), compose.White) {
		return compose.White
	}
	return ""
}

// notes returns the speaker's notes and the comments on the slide.
func (s *slide) notes() string {
	var drafts []string
	for sp := range s.XML(s.Related(s.own.part, "notesSlide")).All("sp") {
		if placeholder(sp).Attr("type") != "body" {
			continue
		}
		if text := s.Text(sp.Child("txBody"), ""); text != "" {
			drafts = append(drafts, "[Speaker notes] "+text)
		}
	}
	for comment := range s.XML(s.Related(s.own.part, "comments")).All("cm") {
		text := compose.Join(compose.Clean(comment.Child("text").Text()), s.Text(comment.Child("txBody"), ""), s.Text(comment.Child("replyLst"), ""))
		drafts = append(drafts, "[Comment] "+text)
	}
	return compose.Join(drafts...)
}
