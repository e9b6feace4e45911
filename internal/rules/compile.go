package rules

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// A term is a compiled part of a rule. Its value is nil where it is unknown.
type term struct {
	text  string
	shape Shape
	value func(*evaluation) any
}

type compiler struct {
	source []rune
	object Shape
	item   Shape // of the list that the enclosing function goes through
}

func (c compiler) compile(node ast.Node) (t term, err error) {
	switch n := node.(type) {
	case *ast.NilNode:
		t = constant(nil, 0)
	case *ast.BoolNode:
		t = constant(n.Value, Boolean)
	case *ast.StringNode:
		t = constant(n.Value, String)
	case *ast.IntegerNode:
		t = constant(big.NewRat(int64(n.Value), 1), Number)
	case *ast.FloatNode:
		t, err = c.decimal(n)
	case *ast.ArrayNode:
		t, err = c.list(n)
	case *ast.IdentifierNode:
		t, err = c.identifier(n)
	case *ast.PointerNode:
		t, err = c.currentItem(n)
	case *ast.MemberNode:
		t, err = c.member(n)
	case *ast.ChainNode:
		t, err = c.compile(n.Node)
	case *ast.UnaryNode:
		t, err = c.unary(n)
	case *ast.BinaryNode:
		t, err = c.binary(n)
	case *ast.ConditionalNode:
		t, err = c.conditional(n)
	case *ast.BuiltinNode:
		t, err = c.call(n.Name, n)
	case *ast.CallNode:
		err = unknownFunction(n.Callee.String())
	default:
		err = fmt.Errorf("rules have nothing like %s", node)
	}
	t.text = textOf(node)
	return t, err
}

func textOf(node ast.Node) string { return strings.ReplaceAll(node.String(), "#.", ".") }

// compileAs refuses a term that can be none of the wanted kinds.
func (c compiler) compileAs(node ast.Node, want Kinds) (term, error) {
	t, err := c.compile(node)
	if err != nil {
		return t, err
	}
	return t, expect(t.text, t.shape, want)
}

func expect(text string, shape Shape, want Kinds) error {
	switch got := shape.Kinds(); {
	case got&want != 0:
		return nil
	case got == String && want == Number:
		return fmt.Errorf(`%s is a string, not a number; a string counts as a number only if it has a "pattern"`, text)
	default:
		return fmt.Errorf("%s is %v, not %v", text, got, want)
	}
}

func constant(value any, kinds Kinds) term {
	return term{shape: computed{kinds: kinds}, value: func(*evaluation) any { return value }}
}

// decimal reads a literal from the rule's text, since the parser has rounded it to a float.
func (c compiler) decimal(n *ast.FloatNode) (term, error) {
	text := string(c.source[n.Location().From:n.Location().To])
	number := parseNumber(strings.ReplaceAll(text, "_", ""))
	if number == nil {
		return term{}, fmt.Errorf("write %s as a plain decimal number, such as 0.5", text)
	}
	return constant(number, Number), nil
}

func (c compiler) list(n *ast.ArrayNode) (term, error) {
	var kinds Kinds
	items := make([]term, len(n.Nodes))
	for i, node := range n.Nodes {
		item, err := c.compile(node)
		if err != nil {
			return term{}, err
		}
		items[i] = item
		kinds |= item.shape.Kinds()
	}
	return term{shape: computed{List, computed{kinds: kinds}}, value: func(e *evaluation) any {
		values := make([]any, len(items))
		for i, item := range items {
			values[i] = e.value(item)
		}
		return values
	}}, nil
}

func (c compiler) conditional(n *ast.ConditionalNode) (term, error) {
	condition, err := c.compileAs(n.Cond, Boolean)
	if err != nil {
		return term{}, err
	}
	then, otherwise, err := c.pair(n.Exp1, n.Exp2)
	if err != nil {
		return term{}, err
	}
	return term{shape: either(then, otherwise), value: func(e *evaluation) any {
		switch e.boolean(condition) {
		case true:
			return e.value(then)
		case false:
			return e.value(otherwise)
		}
		return nil
	}}, nil
}

// pair compiles two terms that must be able to have the same kind, unless one is null.
func (c compiler) pair(a, b ast.Node) (first, second term, err error) {
	if first, err = c.compile(a); err != nil {
		return first, second, err
	}
	if second, err = c.compile(b); err != nil {
		return first, second, err
	}
	if first.shape.Kinds() == 0 || second.shape.Kinds() == 0 {
		return first, second, nil
	}
	if second.shape.Kinds() == Number {
		return first, second, expect(first.text, first.shape, Number)
	}
	return first, second, expect(second.text, second.shape, first.shape.Kinds())
}

func either(a, b term) Shape {
	if a.shape.Kinds() == 0 {
		return b.shape
	}
	return a.shape
}
