package docx

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

// lists numbers paragraphs. Word stores no numbers, and a contract refers to its
// clauses by them.
type lists struct{ byID map[string]*list }

// A list is one use of a definition. Lists of one definition count together.
type list struct {
	levels   [ooxml.Levels]*ooxml.Node
	restarts [ooxml.Levels]*ooxml.Node // each applies at the level's first paragraph
	counter  *counter
}

type counter struct {
	started [ooxml.Levels]bool
	numbers [ooxml.Levels]int
}

func newLists(root *ooxml.Node, s *styles) *lists {
	definitions := map[string]*ooxml.Node{}
	for definition := range root.All("abstractNum") {
		definitions[definition.Attr("abstractNumId")] = definition
	}
	used := map[string]*ooxml.Node{}
	for num := range root.All("num") {
		used[num.Attr("numId")] = definitions[num.Child("abstractNumId").Attr("val")]
	}

	l := &lists{byID: map[string]*list{}}
	shared := map[*ooxml.Node]*list{}
	for num := range root.All("num") {
		definition := used[num.Attr("numId")]
		if link := definition.Child("numStyleLink"); link != nil {
			definition = used[s.byID[link.Attr("val")].Child("pPr", "numPr", "numId").Attr("val")]
		}
		if shared[definition] == nil {
			shared[definition] = &list{counter: &counter{}}
			shared[definition].define(definition)
		}
		own := *shared[definition]
		own.define(num)
		for override := range num.All("lvlOverride") {
			own.restarts[levelOf(override.Int("ilvl"))] = override.Child("startOverride")
		}
		l.byID[num.Attr("numId")] = &own
	}
	return l
}

func (l *list) define(n *ooxml.Node) {
	for level := range n.All("lvl") {
		l.levels[levelOf(level.Int("ilvl"))] = level
	}
}

func levelOf(number int) int { return min(max(number, 0), ooxml.Levels-1) }

// next counts a paragraph with these layers of properties, and returns its label.
func (l *lists) next(layers []*ooxml.Node) string {
	var id, depth *ooxml.Node
	for _, properties := range layers {
		id = cmp.Or(properties.Child("numPr", "numId"), id)
		depth = cmp.Or(properties.Child("numPr", "ilvl"), depth)
	}
	list := l.byID[id.Attr("val")]
	level := levelOf(depth.Int("val"))
	if id == nil || list == nil || list.levels[level] == nil {
		return ""
	}
	list.count(level)
	return strings.Repeat("  ", level) + list.label(level)
}

func (l *list) count(level int) {
	c := l.counter
	if c.started[level] {
		c.numbers[level]++
	}
	for above := range level + 1 {
		if !c.started[above] {
			c.started[above] = true
			c.numbers[above] = l.levels[above].Child("start").Int("val")
		}
	}
	if restart := l.restarts[level]; restart != nil {
		c.numbers[level] = restart.Int("val")
		l.restarts[level] = nil
	}
	for below := level + 1; below < ooxml.Levels; below++ {
		after := l.levels[below].Child("lvlRestart")
		if after == nil || level < after.Int("val") {
			c.started[below] = false
		}
	}
}

func (l *list) label(level int) string {
	definition := l.levels[level]
	if definition.Child("numFmt").Attr("val") == "bullet" {
		return "- "
	}
	label := compose.Clean(fmt.Sprintf("%.100s", definition.Child("lvlText").Attr("val")))
	for i := range level + 1 {
		format := l.levels[i].Child("numFmt").Attr("val")
		if definition.Child("isLgl").On() && format != "decimalZero" {
			format = "decimal"
		}
		numeral := compose.Numeral(l.counter.numbers[i], format)
		if format == "none" {
			numeral = ""
		}
		label = strings.ReplaceAll(label, fmt.Sprint("%", i+1), numeral)
	}
	if label == "" {
		return ""
	}
	return label + " "
}
