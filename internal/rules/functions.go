package rules

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/shopspring/decimal"
)

var functions = []string{"sum", "min", "max", "len", "count", "filter", "all", "any", "none", "abs", "round"}

func unknownFunction(name string) error {
	return fmt.Errorf("rules have no function %s, only %s", name, strings.Join(functions, ", "))
}

func (c compiler) call(name string, n *ast.BuiltinNode) (t term, err error) {
	if !slices.Contains(functions, name) {
		return term{}, unknownFunction(name)
	}
	if len(n.Arguments) == 0 {
		return term{}, fmt.Errorf("%s needs an argument", name)
	}
	switch name {
	case "sum", "min", "max":
		t, err = c.aggregate(name, n.Arguments)
	case "all", "any", "none":
		return c.quantifier(name, n.Arguments)
	case "filter":
		return c.filter(n.Arguments)
	case "count":
		t, err = c.filter(n.Arguments)
		t = lengthOf(t)
	case "len":
		t, err = c.length(n.Arguments)
	case "abs":
		return c.abs(n.Arguments)
	case "round":
		t, err = c.round(n.Arguments)
	}
	return shown(t, textOf(n)), err
}

// shown makes the value of t a figure.
func shown(t term, text string) term {
	return term{shape: t.shape, value: func(e *evaluation) any { return e.show(text, e.value(t)) }}
}

// overItems compiles the arguments of a function that goes through a list. Without a second
// one, each item stands for itself.
func (c compiler) overItems(arguments []ast.Node, want Kinds) (list, each term, err error) {
	if list, err = c.compileAs(arguments[0], List); err != nil {
		return list, each, err
	}
	c.item = list.shape.Items()
	if len(arguments) == 1 {
		each = term{text: "an item of " + list.text, shape: c.item, value: func(e *evaluation) any { return e.item }}
		return list, each, expect(each.text, each.shape, want)
	}
	predicate, ok := arguments[1].(*ast.PredicateNode)
	if !ok {
		return list, each, errors.New("the second argument must be about an item")
	}
	each, err = c.compileAs(predicate.Node, want)
	return list, each, err
}

// aggregate compiles sum, min and max, which skip the items of a list that are null.
func (c compiler) aggregate(name string, arguments []ast.Node) (term, error) {
	ofOperands := name != "sum" && len(arguments) > 1
	if ofOperands {
		arguments = []ast.Node{&ast.ArrayNode{Nodes: arguments}}
	}
	want := Number
	if name != "sum" {
		want |= String // such as a date
	}
	list, each, err := c.overItems(arguments, want)
	if err != nil {
		return term{}, err
	}
	if name != "sum" {
		return extreme(list, each, name == "max", ofOperands), nil
	}
	return term{shape: aNumber, value: func(e *evaluation) any {
		total := new(big.Rat)
		known := e.eachItem(list, func(int) bool {
			if x := e.number(each); x != nil {
				e.bounded(total.Add(total, x))
			}
			return true
		})
		if !known {
			return nil
		}
		return total
	}}, nil
}

// extreme is unknown if needsAll and an item is: max(0, total - paid) depends on paid.
func extreme(list, each term, largest, needsAll bool) term {
	return term{shape: each.shape, value: func(e *evaluation) (best any) {
		e.eachItem(list, func(int) bool {
			x := e.value(each)
			if x == nil && needsAll {
				best = nil
				return false
			}
			if x == nil {
				return true
			}
			if order, _ := e.compare(x, best, each.shape.Kinds()); best == nil || (order > 0) == largest {
				best = x
			}
			return true
		})
		return best
	}}
}

// quantifier compiles all, any and none. The figures are those of the item that decides.
func (c compiler) quantifier(name string, arguments []ast.Node) (term, error) {
	list, each, err := c.overItems(arguments, Boolean)
	deciding := name != "all"
	return term{shape: aBoolean, value: func(e *evaluation) any {
		var result any = name != "any"
		known := e.eachItem(list, func(i int) bool {
			first := len(e.figures)
			switch e.boolean(each) {
			case deciding:
				result = name == "any"
				e.nameItem(first, fmt.Sprintf("%s[%d]", list.text, i))
				return false
			case nil:
				result = nil
			}
			return true
		})
		if !known {
			return nil
		}
		return result
	}}, err
}

func (c compiler) filter(arguments []ast.Node) (term, error) {
	list, each, err := c.overItems(arguments, Boolean)
	return term{shape: list.shape, value: func(e *evaluation) any {
		kept := []any{}
		known := e.eachItem(list, func(int) bool {
			if e.boolean(each) == true {
				kept = append(kept, e.item)
			}
			return true
		})
		if !known {
			return nil
		}
		return kept
	}}, err
}

func (c compiler) length(arguments []ast.Node) (term, error) {
	if len(arguments) != 1 {
		return term{}, errors.New("len takes one argument")
	}
	t, err := c.compileAs(arguments[0], List|String)
	return lengthOf(t), err
}

func lengthOf(t term) term {
	return term{shape: aNumber, value: func(e *evaluation) any {
		switch v := e.value(t).(type) {
		case []any:
			return big.NewRat(int64(len(v)), 1)
		case string:
			e.spend(len(v) / bytesPerStep)
			return big.NewRat(int64(utf8.RuneCountInString(v)), 1)
		}
		return nil
	}}
}

func (c compiler) abs(arguments []ast.Node) (term, error) {
	if len(arguments) != 1 {
		return term{}, errors.New("abs takes one argument")
	}
	t, err := c.compileAs(arguments[0], Number)
	return term{shape: aNumber, value: func(e *evaluation) any {
		if x := e.number(t); x != nil {
			return new(big.Rat).Abs(x)
		}
		return nil
	}}, err
}

// round takes a half away from zero, as invoices do.
func (c compiler) round(arguments []ast.Node) (term, error) {
	const mostPlaces = 30
	places := 0
	if len(arguments) > 1 {
		given, ok := arguments[1].(*ast.IntegerNode)
		if !ok || given.Value > mostPlaces || len(arguments) > 2 {
			return term{}, fmt.Errorf("round takes a number, and from 0 to %d places", mostPlaces)
		}
		places = given.Value
	}
	t, err := c.compileAs(arguments[0], Number)
	return term{shape: aNumber, value: func(e *evaluation) any {
		if x := e.number(t); x != nil {
			return decimal.NewFromBigRat(x, int32(places)).Rat()
		}
		return nil
	}}, err
}
