package tree

import (
	"regexp"
	"slices"
)

// isDecimalPattern reports whether a pattern is for amounts. It must take a sign and a
// fraction, which that of a postcode or a version does not, and no other text.
func isDecimalPattern(pattern string) bool {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return false
	}
	others := []string{"1-2", "1.2.3", "1,2", "A1", "1A"}
	return compiled.MatchString("-12.50") && !slices.ContainsFunc(others, compiled.MatchString)
}

// plainNumber leaves out a leading zero, which a number would lose.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// Apply returns a copy of value as its schema has it. Amounts in quotes are numbers, and each
// object begins with the members that the schema names, even those that are absent.
func (s *Shape) Apply(value Node) Node {
	if s == nil {
		return value
	}
	if value.Kind == String && s.Decimal && plainNumber.MatchString(value.Text) {
		value.Kind = Number
		value.quoted = true
	}
	value.Children = s.childrenOf(value)
	for i, child := range value.Children {
		shape := s.Item
		if value.Kind == Object {
			shape = s.Member(child.Name)
		}
		value.Children[i] = shape.Apply(child)
	}
	return value
}

func (s *Shape) childrenOf(value Node) []Node {
	if value.Kind != Object {
		return slices.Clone(value.Children)
	}
	var children []Node
	for _, named := range s.Members {
		member := value.Member(named.Name)
		member.Name = named.Name
		children = append(children, member)
	}
	for _, member := range value.Children {
		if s.byName[member.Name] == nil {
			children = append(children, member)
		}
	}
	return children
}
