package pdf

import (
	"hash/crc32"
	"math"
	"slices"

	"github.com/codex-terra/terra/document/internal/pdf/layout"
)

const (
	marginShare  = 0.15 // of a page's height, at its top and at its bottom
	logoShare    = 0.05 // of a page's area
	ruleShare    = 0.25 // of a page's width; a shorter line may mark or cancel something
	maxOrnaments = 500  // a logo in outlines has many parts
)

// An ornament is a rule, or a logo in the top or bottom margin, that touches no
// text. Equal ones look the same and are in the same place.
type ornament struct {
	rule     bool
	box      [4]int32
	color    color
	segments int
	checksum uint32 // of an image
}

func (p *page) describeGraphics(graphics []object, glyphs []layout.Glyph, s *survey) {
	s.photo = p.imageShare(graphics) >= photoShare
	for i := range graphics {
		o := &graphics[i]
		s.segments += o.segments
		if o.whitePath() {
			continue
		}
		if len(graphics) > maxOrnaments {
			s.marked = true
			continue
		}
		found, ok := p.ornament(o, glyphs)
		if !ok {
			s.marked = true
		} else if !slices.Contains(s.ornaments, found) {
			s.ornaments = append(s.ornaments, found)
		}
	}
}

func (p *page) ornament(o *object, glyphs []layout.Glyph) (ornament, bool) {
	width := p.area.Width()
	height := p.area.Height()
	rule := o.kind == kindPath && o.thin && o.box.Height() <= 2*ruleWidth && o.box.Width() >= ruleShare*width
	inMargin := o.box.Bottom <= marginShare*height || o.box.Top >= (1-marginShare)*height
	logo := inMargin && o.box.Width()*o.box.Height() <= logoShare*width*height
	if !rule && !logo {
		return ornament{}, false
	}
	if slices.ContainsFunc(glyphs, func(g layout.Glyph) bool { return g.Box.Overlaps(o.box) && core(&g).Overlaps(o.box) }) {
		return ornament{}, false
	}
	round := func(points float64) int32 { return int32(math.Round(points)) }
	found := ornament{
		rule:     rule,
		box:      [4]int32{round(o.box.Left), round(o.box.Top), round(o.box.Right), round(o.box.Bottom)},
		color:    o.color,
		segments: o.segments,
	}
	if o.kind == kindImage {
		found.checksum = crc32.ChecksumIEEE(p.bytes("FPDFImageObj_GetImageDataRaw", o.handle))
	}
	return found, true
}

// A census counts the pages of text that have each ornament.
type census struct {
	pages  int
	counts map[ornament]int
	first  []ornament        // those of the first page
	shown  map[ornament]bool // in some picture
}

func newCensus() census { return census{counts: map[ornament]int{}, shown: map[ornament]bool{}} }

// add needs the ornaments to differ from one another.
func (c *census) add(ornaments []ornament) {
	if c.pages == 0 {
		c.first = ornaments
	}
	c.pages++
	for _, o := range ornaments {
		c.counts[o]++
	}
}

func (c *census) show(ornaments []ornament) {
	for _, o := range ornaments {
		c.shown[o] = true
	}
}

// worthSeeing is false for what every page has. A logo may hold the sender's name,
// so it is worth seeing once.
func (c *census) worthSeeing(o ornament) bool {
	return !c.onEveryPage(o) || !o.rule && !c.shown[o]
}

// onEveryPage lets the first page of a longer document, often a title page, lack o.
func (c *census) onEveryPage(o ornament) bool {
	const leastWithTitlePage = 5
	if c.pages >= leastWithTitlePage && c.counts[o] == c.pages-1 {
		return !slices.Contains(c.first, o)
	}
	return c.pages > 1 && c.counts[o] == c.pages
}
