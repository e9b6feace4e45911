package rules

import (
	"errors"
	"fmt"

	"github.com/expr-lang/expr/ast"
)

func (c compiler) identifier(n *ast.IdentifierNode) (term, error) {
	object := term{shape: c.object, value: func(e *evaluation) any { return e.object }}
	switch n.Value {
	case "null":
		return constant(nil, 0), nil
	case "$env":
		return object, nil
	}
	if c.object.Field(n.Value) == nil && c.item != nil && c.item.Field(n.Value) != nil {
		return term{}, fmt.Errorf("write .%s for the field of an item", n.Value)
	}
	return field(object, n.Value, n.Value)
}

func (c compiler) currentItem(n *ast.PointerNode) (term, error) {
	if c.item == nil || n.Name != "" {
		return term{}, fmt.Errorf("rules have nothing like %s", n)
	}
	return term{shape: c.item, value: func(e *evaluation) any { return e.item }}, nil
}

func (c compiler) member(n *ast.MemberNode) (term, error) {
	owner, err := c.compile(n.Node)
	if err != nil {
		return term{}, err
	}
	switch property := n.Property.(type) {
	case *ast.StringNode:
		return field(owner, property.Value, n.String())
	case *ast.IntegerNode:
		return item(owner, property.Value, n.String())
	case *ast.UnaryNode:
		if index, ok := property.Node.(*ast.IntegerNode); ok && property.Operator == "-" {
			return item(owner, -index.Value, n.String())
		}
	}
	return term{}, errors.New("only a name in quotes or a whole number may stand in brackets")
}

// field reads a property of an object. Of a list, it gives that property of each item.
func field(owner term, name, text string) (term, error) {
	if shape := owner.shape.Field(name); shape != nil {
		return term{shape: shape, value: func(e *evaluation) any {
			object, _ := e.value(owner).(map[string]any)
			return e.show(text, object[name])
		}}, nil
	}
	var shape Shape
	if owner.shape.Kinds()&List != 0 {
		shape = owner.shape.Items().Field(name)
	}
	if shape == nil {
		return term{}, fmt.Errorf("the schema has no field %s", text)
	}
	// The lists of several items become one: orders.lines.amount has every amount.
	isList := shape.Kinds() == List
	if !isList {
		shape = computed{List, shape}
	}
	return term{shape: shape, value: func(e *evaluation) any {
		items, ok := e.value(owner).([]any)
		if !ok {
			return nil
		}
		values := []any{}
		for _, item := range items {
			object, _ := item.(map[string]any)
			inner, _ := object[name].([]any)
			e.spend(1 + len(inner))
			if isList {
				values = append(values, inner...)
			} else {
				values = append(values, object[name])
			}
		}
		return values
	}}, nil
}

// item reads one item of a list. A negative index counts from the end.
func item(list term, index int, text string) (term, error) {
	return term{shape: list.shape.Items(), value: func(e *evaluation) any {
		items, _ := e.value(list).([]any)
		i := index
		if i < 0 {
			i += len(items)
		}
		if i < 0 || i >= len(items) {
			return nil
		}
		return e.show(text, items[i])
	}}, expect(list.text, list.shape, List)
}
