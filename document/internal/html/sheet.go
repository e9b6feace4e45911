package html

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	tokens "github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"

	"github.com/codex-terra/terra/document/internal/compose"
)

const (
	maxRules         = 20_000
	maxStyleBytes    = 4 << 20
	maxSelectorBytes = 500
	maxSelectorSteps = 1e8 // for one element, at worst
)

type declaration struct {
	property, value string
	important       bool
}

type rule struct {
	selector     cascadia.Sel
	declarations []declaration
}

// A sheet has the rules of all a page's style elements, the deciding ones last.
type sheet struct {
	c     *compose.Composer
	depth int // of the page's tree
	count int // of rules

	// rules has the elements' own rules under "", and others under "before" and "after".
	rules map[string][]rule
}

func newSheet(c *compose.Composer, root *html.Node) *sheet {
	s := &sheet{c: c, depth: depth(root), rules: map[string][]rule{}}
	for n := range root.Descendants() {
		if n.Type != html.ElementNode || !onScreen(attr(n, "media")) {
			continue
		}
		if n.Data == "style" {
			s.read(words(n))
		}
		if n.Data == "link" && strings.EqualFold(attr(n, "rel"), "stylesheet") {
			c.Warn("linked style sheets are not fetched, so text that they hide is read")
		}
	}
	for _, rules := range s.rules {
		slices.SortStableFunc(rules, func(a, b rule) int {
			first := a.selector.Specificity()
			second := b.selector.Specificity()
			return slices.Compare(first[:], second[:])
		})
	}
	return s
}

func depth(n *html.Node) int {
	deepest := 0
	for child := range n.ChildNodes() {
		deepest = max(deepest, depth(child))
	}
	return deepest + 1
}

func (s *sheet) skipped() {
	s.c.Warn("some style rules are too complex to apply, so text that they hide is read")
}

func (s *sheet) read(source string) {
	if len(source) > maxStyleBytes {
		s.skipped()
		return
	}
	parser := css.NewParser(tokens.NewInputString(source), false)
	var selectors string
	var declarations []declaration
	applies := []bool{true} // for each at-rule that is open
	for {
		kind, _, name := parser.Next()
		switch kind {
		case css.ErrorGrammar:
			if !parser.HasParseError() || s.c.Stopped() {
				return
			}
		case css.BeginAtRuleGrammar:
			here := string(name) == "@supports" || (string(name) == "@media" && onScreen(values(parser)))
			applies = append(applies, here && applies[len(applies)-1])
		case css.EndAtRuleGrammar:
			applies = applies[:max(1, len(applies)-1)]
		case css.BeginRulesetGrammar:
			selectors = values(parser)
			declarations = nil
		case css.DeclarationGrammar:
			declarations = appendDeclaration(declarations, string(name), values(parser))
		case css.EndRulesetGrammar:
			if applies[len(applies)-1] && len(declarations) > 0 {
				s.add(selectors, declarations)
			}
			declarations = nil
		}
	}
}

func values(parser *css.Parser) string {
	var out strings.Builder
	for _, token := range parser.Values() {
		out.Write(token.Data)
	}
	return out.String()
}

// selectorPattern matches each selector of a list.
var selectorPattern = regexp.MustCompile(`(?:\([^)]*\)|\[[^\]]*\]|[^,])+`)

func (s *sheet) add(selectors string, declarations []declaration) {
	for _, text := range selectorPattern.FindAllString(selectors, -1) {
		if s.count == maxRules || s.costly(strings.TrimSpace(text)) {
			s.skipped()
			continue
		}
		// A browser, too, passes over a selector that it does not know.
		if selector, err := cascadia.ParseWithPseudoElement(text); err == nil {
			where := selector.PseudoElement()
			s.rules[where] = append(s.rules[where], rule{selector, declarations})
			s.count++
		}
	}
}

// costly reports whether matching one element could take very long. Nothing can
// stop a match, and it may try every choice of the element's ancestors.
func (s *sheet) costly(selector string) bool {
	steps := 1.0
	for i := range min(strings.Count(selector, " "), s.depth/2) {
		steps *= float64(s.depth-i) / float64(i+1)
	}
	steps *= math.Pow(maxNodes, float64(strings.Count(selector, "~")+strings.Count(selector, ":has")))
	return len(selector) > maxSelectorBytes || steps > maxSelectorSteps
}

// appendDeclaration keeps a declaration, if it bears on what is seen.
func appendDeclaration(to []declaration, property, value string) []declaration {
	if !slices.Contains(properties, property) {
		return to
	}
	if property != "content" {
		value = strings.ToLower(value)
	}
	value, _, important := strings.Cut(value, "!important")
	value = strings.TrimSpace(value)
	switch property {
	case "background-color":
		property = "background"
	case "text-decoration-line":
		property = "text-decoration"
	}
	to = slices.DeleteFunc(to, func(d declaration) bool { return d.property == property && d.important == important })
	return append(to, declaration{property, value, important})
}
