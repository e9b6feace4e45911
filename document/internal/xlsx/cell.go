package xlsx

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

// A style is what a cell's formatting says of its value.
type style struct {
	format ooxml.Format
	struck bool
	tiny   bool
	faint  bool // its text has the colour of its background
}

// maxFormats is many times what Excel lets a workbook have.
const maxFormats = 10_000

// builtIn are the formats that a file names by number alone. Only what
// [ooxml.Format] takes from them is spelled out.
var builtIn = map[int]string{
	2: "0.00", 4: "0.00", 7: "0.00", 8: "0.00", 39: "0.00", 40: "0.00", 43: "0.00", 44: "0.00", 9: "0%", 10: "0.00%",
	14: "ymd", 15: "ymd", 16: "ymd", 17: "ym", 22: "ymd h",
	18: "h", 19: "h", 20: "h", 21: "h", 45: "h", 47: "h", 46: "[h]",

	// East Asian dates and times.
	27: "ymd", 28: "ymd", 29: "ymd", 30: "ymd", 31: "ymd", 32: "h", 33: "h", 34: "ymd", 35: "ymd", 36: "ymd",
	50: "ymd", 51: "ymd", 52: "ymd", 53: "ymd", 54: "ymd", 55: "ymd", 56: "ymd", 57: "ymd", 58: "ymd",
}

func readStyles(root *ooxml.Node) []style {
	formats := map[int]ooxml.Format{}
	for id, code := range builtIn {
		formats[id] = ooxml.ParseFormat(code)
	}
	custom := root.Child("numFmts").Children()
	for _, format := range custom[:min(len(custom), maxFormats)] {
		formats[format.Int("numFmtId")] = ooxml.ParseFormat(format.Attr("formatCode"))
	}
	var fonts []style
	var inks, backgrounds []string
	for _, font := range root.Child("fonts").Children() {
		points, _ := strconv.ParseFloat(font.Child("sz").Attr("val"), 64)
		fonts = append(fonts, style{struck: font.Child("strike").On(), tiny: points > 0 && points <= compose.TinyPoints})
		inks = append(inks, color(font.Child("color")))
	}
	for _, fill := range root.Child("fills").Children() {
		backgrounds = append(backgrounds, background(fill))
	}
	var styles []style
	for _, xf := range root.Child("cellXfs").Children() {
		s := at(fonts, xf.Int("fontId"))
		s.format = formats[xf.Int("numFmtId")]
		s.faint = compose.SameColor(at(inks, xf.Int("fontId")), at(backgrounds, xf.Int("fillId")))
		styles = append(styles, s)
	}
	return styles
}

// at returns an item of a list, or the zero value for an index that is not in it.
func at[T any](list []T, index int) (item T) {
	if index >= 0 && index < len(list) {
		item = list[index]
	}
	return item
}

// color returns a colour as RRGGBB, or "" if it is not known.
func color(n *ooxml.Node) string {
	rgb := n.Attr("rgb")
	switch {
	case n.Attr("tint") != "":
		return ""
	case n.Attr("theme") == "0" || n.Attr("indexed") == "9":
		return compose.White
	default:
		return rgb[max(0, len(rgb)-len(compose.White)):]
	}
}

func background(fill *ooxml.Node) string {
	pattern := fill.Child("patternFill")
	switch kind := pattern.Attr("patternType"); {
	case kind == "solid":
		return color(pattern.Child("fgColor"))
	case fill.Child("gradientFill") == nil && (kind == "" || kind == "none"):
		return compose.White
	default:
		return ""
	}
}

// value returns the draft of what a cell holds.
func (w *workbook) value(c *ooxml.Node, s style) string {
	kind := c.Attr("t")
	v := c.Child("v")
	stored := strings.TrimSpace(compose.Clean(v.Text()))
	unstored := v == nil || (stored == "" && kind != "str") || (stored == "0" && w.uncalculated)
	switch formula := c.Child("f"); {
	case kind == "inlineStr" && c.Child("is") != nil:
		return richText(c.Child("is"))
	case formula != nil && unstored:
		w.Warn("some formulas have no stored value; open the workbook in Excel and save it, which calculates them")
		return fmt.Sprintf("[formula with no stored value: =%.200s]", cmp.Or(compose.Clean(formula.Text()), "…"))
	case stored == "":
		return ""
	case kind == "s":
		index, err := strconv.Atoi(stored)
		if err != nil || index < 0 || index >= len(w.texts) {
			w.Fail(fmt.Errorf("%w: a cell refers to a text that the workbook lacks", content.ErrDamaged))
		}
		return at(w.texts, index)
	case kind == "b":
		return map[bool]string{false: "FALSE", true: "TRUE"}[stored != "0" && stored != "false"]
	case kind == "e" && c.Attr("vm") != "":
		return w.Missing("pictures inside cells are left out; a PDF of the file would show them")
	case kind == "d":
		return strings.TrimSuffix(strings.TrimSuffix(stored, "Z"), "T00:00:00")
	case kind == "str" || kind == "e":
		return compose.Clean(unescape(stored))
	default:
		return compose.Clean(s.format.Apply(stored, w.from1904))
	}
}

func richText(n *ooxml.Node) string {
	var line compose.Line
	line.Text(unescape(n.Child("t").Text()), compose.Style{})
	for run := range n.All("r") {
		properties := run.Child("rPr")
		line.Text(unescape(run.Child("t").Text()), compose.Style{
			Struck: properties.Child("strike").On(),
			Raised: properties.Child("vertAlign").Attr("val") == "superscript",
		})
	}
	return line.Take()
}

var escaped = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape restores the characters that Excel writes as "_x000D_".
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escaped.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}

func (w *workbook) limit(cells int) {
	if cells > maxCells {
		w.Fail(fmt.Errorf("%w: a sheet may have %d cells; split it", content.ErrTooLarge, maxCells))
	}
}
