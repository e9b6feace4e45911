// Package rules checks conditions such as "sum(lines.amount) == total" on a JSON object.
//
// github.com/expr-lang/expr parses them. Its own machine computes in floats and cannot be
// stopped, so the tree is evaluated here, in exact fractions, with every step counted. The
// language has no I/O, and no loop but over the value's lists.
package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

const maxRuleBytes = 1000

// A Rule is a compiled condition. It is safe for concurrent use.
type Rule struct {
	text string
	root term
}

// Compile refuses a rule that could not run on an object of the given shape.
func Compile(text string, object Shape) (*Rule, error) {
	if len(text) > maxRuleBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), maxRuleBytes)
	}
	tree, err := parser.Parse(text)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s at character %d", syntax.Message, syntax.From+1)
	}
	if err != nil {
		return nil, err
	}
	c := compiler{source: []rune(text), object: object}
	root, err := c.compileAs(tree.Node, Boolean)
	if err != nil {
		return nil, err
	}
	return &Rule{text, root}, nil
}

// Check returns nil if object keeps the rule, and otherwise an error that gives the figures.
// A rule that depends on a null or missing value is kept.
//
// The object is as encoding/json decodes it, with a json.Number for each number. Check tells
// spend of its work as it goes, and spend may stop it by a panic.
func (r *Rule) Check(object map[string]any, spend func(steps int)) error {
	e := &evaluation{object: object, spend: spend}
	result := e.boolean(r.root)
	switch {
	case e.err != nil:
		return fmt.Errorf("%s cannot be checked: %w", r.text, e.err)
	case result != false:
		return nil
	case len(e.figures) == 0:
		return fmt.Errorf("%s must hold", r.text)
	}
	var figures []string
	for _, f := range e.figures {
		if text := f.String(); !slices.Contains(figures, text) {
			figures = append(figures, text)
		}
	}
	return fmt.Errorf("%s must hold, but %s", r.text, strings.Join(figures, ", "))
}
