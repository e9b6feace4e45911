package ooxml

import (
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
)

// Levels is how deep lists go.
const Levels = 9

// Text returns the draft of the paragraphs of a shape. background is the colour
// behind them as RRGGBB, or empty if that is not known.
func (p *Package) Text(body *Node, background string) string {
	var drafts []string
	var counts [Levels]int
	for paragraph := range body.All("p") {
		var line compose.Line
		for _, run := range paragraph.Children() {
			p.run(&line, run, background)
		}
		draft := line.Take()
		if draft == "" {
			continue
		}
		properties := paragraph.Child("pPr")
		level := min(max(properties.Int("lvl"), 0), Levels-1)
		clear(counts[level+1:])
		counts[level]++
		label := ""
		if number := properties.Child("buAutoNum"); number != nil {
			label = autoNumber(number.Attr("type"), counts[level]+max(number.Int("startAt"), 1)-1)
		} else {
			counts[level] = 0
		}
		if properties.Child("buChar") != nil {
			label = "- "
		}
		drafts = append(drafts, strings.Repeat("  ", level)+label+draft)
	}
	return compose.Join(drafts...)
}

func (p *Package) run(line *compose.Line, run *Node, background string) {
	properties := run.Child("rPr")
	switch {
	case run.Name() == "br":
		line.Draft("\n")
	case run.Name() == "m":
		line.Text(Math(run), compose.Style{})
	case unseen(properties, background):
		p.Hide(run.Words())
	default:
		line.Text(run.Child("t").Text(), compose.Style{
			Struck: strings.HasSuffix(properties.Attr("strike"), "Strike") && properties.Attr("strike") != "noStrike",
			Raised: properties.Int("baseline") > 0,
		})
	}
}

func unseen(properties *Node, background string) bool {
	if properties.Attr("sz") != "" && properties.Int("sz") <= 100*compose.TinyPoints {
		return true
	}
	if properties.Child("ln", "solidFill") != nil || properties.Child("highlight") != nil {
		return false
	}
	fill := properties.Child("solidFill")
	clearInk := properties.Child("noFill") != nil || fill.Find("alpha").Attr("val") == "0"
	return clearInk || compose.SameColor(Color(fill), background)
}

// Color returns the colour of a solid fill as RRGGBB, or "" if it is not known. The
// theme's background counts as white, so pass on a background only where it is.
func Color(fill *Node) string {
	if len(fill.Children()) != 1 || len(fill.Children()[0].Children()) > 0 { // made lighter or darker
		return ""
	}
	color := fill.Children()[0]
	if value := color.Attr("val"); value == "bg1" || value == "white" {
		return compose.White
	}
	if color.Name() == "srgbClr" {
		return color.Attr("val")
	}
	return ""
}

// autoNumber writes a number in a scheme such as "alphaLcParenR".
func autoNumber(scheme string, number int) string {
	format := "decimal"
	for prefix, name := range map[string]string{"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"} {
		if strings.HasPrefix(scheme, prefix) {
			format = name
		}
	}
	label := compose.Numeral(number, format)
	switch {
	case strings.HasSuffix(scheme, "ParenBoth"):
		return "(" + label + ") "
	case strings.HasSuffix(scheme, "ParenR"):
		return label + ") "
	default:
		return label + ". "
	}
}

// Math writes an equation on one line, so that a half does not read as 12.
func Math(n *Node) string {
	var out strings.Builder
	for _, child := range n.Children() {
		out.WriteString(Math(child))
	}
	inner := out.String()
	switch name := n.Name(); {
	case name == "t":
		return n.Text()
	case name == "del" || inner == "" && name != "chr":
		return ""
	case name == "chr":
		return n.Attr("val")
	case name == "num" || name == "d" || name == "mr":
		return "(" + inner + ")"
	case name == "den":
		return "/(" + inner + ")"
	case name == "sup":
		return "^(" + inner + ")"
	case name == "sub":
		return "_(" + inner + ")"
	case name == "deg":
		return "degree " + inner + ", "
	case name == "rad":
		return "root(" + inner + ")"
	case name == "e":
		return inner + " "
	default:
		return inner
	}
}
