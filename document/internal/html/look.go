package html

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/image/colornames"
	"golang.org/x/net/html"

	"github.com/codex-terra/terra/document/internal/compose"
)

// properties are those that decide whether text is seen, and what it means.
var properties = strings.Fields(`display visibility opacity overflow height max-height width max-width position left top
	margin-left text-indent clip clip-path transform font font-size color background background-color background-image
	background-clip text-shadow text-decoration text-decoration-line vertical-align white-space float clear flex-direction
	grid-template-columns margin margin-right padding padding-left padding-right content list-style list-style-type`)

const (
	rootPixels  = 16
	farPixels   = -999 // a place further left or up is off the page
	transparent = "transparent"
)

// A look is what an element passes on to the text within it.
type look struct {
	compose.Style
	invisible    bool
	preformatted bool
	pixels       float64 // the size of the type
	color, fill  string  // RRGGBB, transparent, or empty if it is not known
}

func (l look) unseen() bool {
	return l.invisible || l.pixels*0.75 <= compose.TinyPoints || l.color == transparent || compose.SameColor(l.color, l.fill)
}

// removed reports whether nothing within an element can be seen.
func removed(n *html.Node, style map[string]string) bool {
	atMost := func(limit float64, properties ...string) bool {
		return slices.ContainsFunc(properties, func(property string) bool {
			size, ok := length(style[property], rootPixels)
			return ok && size <= limit
		})
	}
	placed := style["position"] != "" && style["position"] != "static"
	clipped := style["overflow"] == "hidden" || style["overflow"] == "clip"
	return style["display"] == "none" ||
		(style["display"] == "" && (has(n, "hidden") || (n.Data == "dialog" && !has(n, "open")))) ||
		atMost(0.02, "opacity") ||
		(clipped && n.Data != "td" && n.Data != "table" && atMost(1, "height", "max-height", "width", "max-width")) ||
		(placed && atMost(farPixels, "left", "top")) ||
		atMost(farPixels, "margin-left", "text-indent") ||
		(placed && noClip.MatchString(style["clip"])) ||
		style["clip-path"] == "inset(50%)" || style["clip-path"] == "inset(100%)" || style["transform"] == "scale(0)"
}

var noClip = regexp.MustCompile(`^rect\((?:[01](?:px)?[ ,]*){4}\)$`)

// within returns the look inside an element.
func (l look) within(n *html.Node, style map[string]string) look {
	l.Struck = l.Struck || n.Data == "s" || n.Data == "strike" || n.Data == "del" || strings.Contains(style["text-decoration"], "line-through")
	l.Raised = l.Raised || n.Data == "sup" || style["vertical-align"] == "super"
	l.preformatted = l.preformatted || n.Data == "pre" || n.Data == "textarea" || strings.HasPrefix(style["white-space"], "pre")
	if value := style["visibility"]; value != "" && value != "inherit" {
		l.invisible = value == "hidden" || value == "collapse"
	}
	l.pixels = typeSize(n, style, l.pixels)
	return l.colored(n, style)
}

// typeSize returns the size of an element's type in pixels. One that is not known
// counts as legible.
func typeSize(n *html.Node, style map[string]string, outer float64) float64 {
	size := style["font-size"]
	if size == "" {
		size, _, _ = strings.Cut(style["font"], "/")
	}
	if size == "inherit" || (size == "" && (n.Data != "font" || !has(n, "size"))) {
		return outer
	}
	if pixels, ok := length(size, outer); ok {
		return pixels
	}
	return rootPixels
}

// colored returns l with the colours inside an element.
func (l look) colored(n *html.Node, style map[string]string) look {
	if value := cmp.Or(style["color"], attr(n, "color"), attr(n, "text")); value != "" && value != "inherit" {
		l.color = color(value)
	} else if n.Data == "a" && value == "" {
		l.color = ""
	}
	if value := cmp.Or(style["background"], attr(n, "bgcolor")); value != "" && color(value) != transparent && value != "none" {
		l.fill = color(value)
	}
	// Text that is placed freely may stand on anything.
	if has(n, "background") || cmp.Or(style["background-image"], "none") != "none" || style["position"] == "absolute" || style["position"] == "fixed" {
		l.fill = ""
	}
	if style["background-clip"] == "text" || cmp.Or(style["text-shadow"], "none") != "none" {
		l.color = ""
	}
	return l
}

var (
	lengthPattern = regexp.MustCompile(`^([-+]?[\d.]+)([a-z%]*)$`)
	rgbPattern    = regexp.MustCompile(`^rgba?\((\d+)[ ,]+(\d+)[ ,]+(\d+)(?:[ ,/]+([\d.]+))?\)$`)
)

// length returns a length in pixels. em is the size of the type that it may refer to.
func length(value string, em float64) (float64, bool) {
	match := lengthPattern.FindStringSubmatch(value)
	if match == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(match[1], 64)
	unit, known := map[string]float64{"": 1, "px": 1, "pt": 4.0 / 3, "em": em, "rem": rootPixels, "%": em / 100, "in": 96, "cm": 37.8, "mm": 3.78}[match[2]]
	return number * unit, err == nil && (known || number == 0)
}

// color returns a colour as RRGGBB or transparent, or "" if it is not known.
func color(value string) string {
	value = strings.ToLower(strings.TrimSpace(value))
	if named, ok := colornames.Map[value]; ok {
		return fmt.Sprintf("%02x%02x%02x", named.R, named.G, named.B)
	}
	if match := rgbPattern.FindStringSubmatch(value); match != nil {
		alpha, err := strconv.ParseFloat(cmp.Or(match[4], "1"), 64)
		if err == nil && alpha == 0 {
			return transparent
		}
		if alpha < 1 {
			return ""
		}
		hex := ""
		for _, part := range match[1:4] {
			number, _ := strconv.Atoi(part)
			hex += fmt.Sprintf("%02x", min(number, 255))
		}
		return hex
	}
	hex := strings.TrimPrefix(value, "#")
	if (len(hex) == 4 && hex[3] == '0') || (len(hex) == 8 && hex[6:] == "00") {
		return transparent
	}
	if len(hex) == 3 {
		return string([]byte{hex[0], hex[0], hex[1], hex[1], hex[2], hex[2]})
	}
	return hex // what is no colour is like no other
}
