package layout

import "math"

// Point is a place on the page.
type Point struct{ X, Y float64 }

// Rect is an upright rectangle on the page.
type Rect struct{ Left, Top, Right, Bottom float64 }

// Around returns the smallest rectangle that holds both points.
func Around(a, b Point) Rect {
	return Rect{min(a.X, b.X), min(a.Y, b.Y), max(a.X, b.X), max(a.Y, b.Y)}
}

// Width returns the distance between the sides of r.
func (r Rect) Width() float64 { return r.Right - r.Left }

// Height returns the distance between the top and the bottom of r.
func (r Rect) Height() float64 { return r.Bottom - r.Top }

// Center returns the middle of r.
func (r Rect) Center() Point { return Point{(r.Left + r.Right) / 2, (r.Top + r.Bottom) / 2} }

// Union returns the smallest rectangle that holds r and s.
func (r Rect) Union(s Rect) Rect {
	return Rect{min(r.Left, s.Left), min(r.Top, s.Top), max(r.Right, s.Right), max(r.Bottom, s.Bottom)}
}

// Within returns r with each side moved into s, if it is outside.
func (r Rect) Within(s Rect) Rect {
	clamp := func(x, y float64) Point { return Point{min(max(x, s.Left), s.Right), min(max(y, s.Top), s.Bottom)} }
	return Around(clamp(r.Left, r.Top), clamp(r.Right, r.Bottom))
}

// Grow returns r with a margin on every side.
func (r Rect) Grow(margin float64) Rect {
	return Rect{r.Left - margin, r.Top - margin, r.Right + margin, r.Bottom + margin}
}

// Overlaps reports whether r and s share more than an edge.
func (r Rect) Overlaps(s Rect) bool {
	return r.Left < s.Right && s.Left < r.Right && r.Top < s.Bottom && s.Top < r.Bottom
}

// Holds reports whether all of s is in r.
func (r Rect) Holds(s Rect) bool {
	return r.Left <= s.Left && s.Right <= r.Right && r.Top <= s.Top && s.Bottom <= r.Bottom
}

// Part returns the box around a part of the glyph: the given shares of its advance,
// and from so many ems above its baseline to so many below.
func (g *Glyph) Part(from, to, above, below float64) Rect {
	view := newFrame(-g.Angle)
	corner := func(along, down float64) Point {
		p := view.turn(Point{along * g.Advance, down * g.Size})
		return Point{g.Origin.X + p.X, g.Origin.Y + p.Y}
	}
	return Around(corner(from, -above), corner(to, below)).Union(Around(corner(from, below), corner(to, -above)))
}

// A frame is the page as someone sees it who has turned it to read text at an angle.
type frame struct{ sin, cos float64 }

func newFrame(angle float64) frame {
	sin, cos := math.Sincos(angle)
	return frame{sin, cos}
}

func (f frame) turn(p Point) Point {
	return Point{p.X*f.cos + p.Y*f.sin, p.Y*f.cos - p.X*f.sin}
}
