package rules

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"

	"github.com/expr-lang/expr/ast"
)

var (
	aNumber  = computed{kinds: Number}
	aBoolean = computed{kinds: Boolean}
)

var arithmetic = map[string]func(z, x, y *big.Rat) *big.Rat{
	"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo,
}

// comparisons say whether each operator holds when the left is less, equal and more.
var comparisons = map[string][3]bool{
	"==": {false, true, false}, "!=": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false},
	">": {false, false, true}, ">=": {false, true, true},
}

func (c compiler) unary(n *ast.UnaryNode) (term, error) {
	if n.Operator == "-" || n.Operator == "+" {
		return c.calculation(&ast.BinaryNode{Operator: n.Operator, Left: &ast.IntegerNode{}, Right: n.Node})
	}
	operand, err := c.compileAs(n.Node, Boolean)
	return term{shape: aBoolean, value: func(e *evaluation) any { return not(e.boolean(operand)) }}, err
}

func not(value any) any {
	if value == nil {
		return nil
	}
	return value == false
}

func (c compiler) binary(n *ast.BinaryNode) (term, error) {
	switch n.Operator {
	case "+", "-", "*", "/":
		return c.calculation(n)
	case "==", "!=", "<", "<=", ">", ">=":
		return c.comparison(n)
	case "and", "&&":
		return c.logic(n, false)
	case "or", "||":
		return c.logic(n, true)
	case "??":
		return c.fallback(n)
	case "in":
		return c.membership(n)
	}
	return term{}, fmt.Errorf("rules have no operator %s", n.Operator)
}

func (c compiler) operands(n *ast.BinaryNode, want Kinds) (left, right term, err error) {
	if left, err = c.compileAs(n.Left, want); err != nil {
		return left, right, err
	}
	right, err = c.compileAs(n.Right, want)
	return left, right, err
}

func (c compiler) calculation(n *ast.BinaryNode) (term, error) {
	left, right, err := c.operands(n, Number)
	return term{shape: aNumber, value: func(e *evaluation) any {
		x := e.number(left)
		y := e.number(right)
		if x == nil || y == nil {
			return nil
		}
		if n.Operator == "/" && y.Sign() == 0 {
			return e.fail(fmt.Errorf("it divides by %s, which is 0", right.text))
		}
		return e.bounded(arithmetic[n.Operator](new(big.Rat), x, y))
	}}, err
}

// unorderedDate matches a date that would be compared by its day first, or be a subtraction.
var unorderedDate = regexp.MustCompile(`^("\d{1,2}[./-]\d{1,2}[./-]\d{4}"|\d{4} - \d{1,2} - \d{1,2})$`)

func (c compiler) comparison(n *ast.BinaryNode) (term, error) {
	isOrder := n.Operator != "==" && n.Operator != "!="
	for _, operand := range []ast.Node{n.Left, n.Right} {
		if isOrder && unorderedDate.MatchString(operand.String()) {
			return term{}, errors.New(`write a date in quotes and with the year first, as in "2026-03-01"`)
		}
	}
	left, right, err := c.pair(n.Left, n.Right)
	if err != nil {
		return term{}, err
	}
	if testsNull := left.shape.Kinds() == 0 || right.shape.Kinds() == 0; testsNull && !isOrder {
		return term{shape: aBoolean, value: func(e *evaluation) any {
			bothNull := e.value(left) == nil && e.value(right) == nil
			return bothNull == (n.Operator == "==")
		}}, nil
	}
	want := Number | String
	if !isOrder {
		want |= Boolean
	}
	if err := errors.Join(expect(left.text, left.shape, want), expect(right.text, right.shape, want)); err != nil {
		return term{}, err
	}
	kinds := left.shape.Kinds() | right.shape.Kinds()
	return term{shape: aBoolean, value: func(e *evaluation) any {
		x := e.value(left)
		y := e.value(right)
		if x == nil || y == nil {
			return nil
		}
		if _, isComputed := n.Left.(*ast.BinaryNode); isComputed {
			e.show(left.text, x)
		}
		if _, isComputed := n.Right.(*ast.BinaryNode); isComputed {
			e.show(right.text, y)
		}
		order, ok := e.compare(x, y, kinds)
		if !ok && isOrder {
			return e.fail(fmt.Errorf("%s and %s have no order", format(x), format(y)))
		}
		return comparisons[n.Operator][order+1]
	}}, nil
}

// logic compiles "and" or "or". One operand with the deciding value decides, even if the
// other is unknown.
func (c compiler) logic(n *ast.BinaryNode, deciding bool) (term, error) {
	left, right, err := c.operands(n, Boolean)
	return term{shape: aBoolean, value: func(e *evaluation) any {
		x := e.boolean(left)
		if x == deciding {
			return x
		}
		y := e.boolean(right)
		if y == deciding || x != nil {
			return y
		}
		return nil
	}}, err
}

func (c compiler) fallback(n *ast.BinaryNode) (term, error) {
	left, right, err := c.pair(n.Left, n.Right)
	if err != nil {
		return term{}, err
	}
	return term{shape: either(left, right), value: func(e *evaluation) any {
		if x := e.value(left); x != nil {
			return x
		}
		return e.value(right)
	}}, nil
}

func (c compiler) membership(n *ast.BinaryNode) (term, error) {
	list, err := c.compileAs(n.Right, List)
	if err != nil {
		return term{}, err
	}
	wanted, err := c.compileAs(n.Left, list.shape.Items().Kinds()&(Number|String|Boolean))
	return term{shape: aBoolean, value: func(e *evaluation) any {
		x := e.value(wanted)
		items, ok := e.value(list).([]any)
		if x == nil || !ok {
			return nil
		}
		for _, item := range items {
			if order, _ := e.compare(x, item, wanted.shape.Kinds()|list.shape.Items().Kinds()); order == 0 {
				return true
			}
		}
		return false
	}}, err
}
