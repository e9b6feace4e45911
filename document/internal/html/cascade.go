package html

import (
	tokens "github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"
)

// style returns the value of each property that is set for an element.
func (s *sheet) style(n *html.Node) map[string]string {
	all := s.declarations(n, "")
	if inline := attr(n, "style"); inline != "" {
		parser := css.NewParser(tokens.NewInputString(inline[:min(len(inline), maxStyleBytes)]), true)
		for kind, _, name := parser.Next(); kind != css.ErrorGrammar || parser.HasParseError(); kind, _, name = parser.Next() {
			if kind == css.DeclarationGrammar {
				all = appendDeclaration(all, string(name), values(parser))
			}
		}
	}
	return decide(all)
}

// declarations returns those of the rules that match an element, the deciding ones last.
func (s *sheet) declarations(n *html.Node, where string) []declaration {
	var all []declaration
	for _, r := range s.rules[where] {
		if r.selector.Match(n) && !s.c.Stopped() {
			all = append(all, r.declarations...)
		}
	}
	return all
}

func decide(all []declaration) map[string]string {
	style := map[string]string{}
	for _, important := range []bool{false, true} {
		for _, d := range all {
			if d.important == important {
				style[d.property] = d.value
			}
		}
	}
	return style
}
