package export

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

// Each returns a record for each item of the named list, with the item in the
// list's place. A record whose list is empty stays, so that no input goes missing.
// The name may lead through objects and other lists, as in "orders.lines".
func Each(records []Record, name string) ([]Record, error) {
	var shape tree.Shape
	for _, record := range records {
		shape.Add(record.Value)
	}
	path, err := findList(listsIn(&shape, nil), name)
	if err != nil {
		return nil, err
	}
	var rows []Record
	for _, record := range records {
		for _, value := range expand(record.Value, path) {
			record.Value = value
			rows = append(rows, record)
		}
	}
	return rows, nil
}

// listsIn returns the path of every list.
func listsIn(shape *tree.Shape, path []string) [][]string {
	var lists [][]string
	members := shape.Members
	if shape.Has(tree.Array) {
		lists = append(lists, path)
		members = slices.Concat(members, shape.Item.Members)
	}
	for _, member := range members {
		lists = append(lists, listsIn(member, append(slices.Clip(path), member.Name))...)
	}
	return lists
}

// findList takes a name as a column has it, in any letter case, or as a JSON Pointer.
func findList(lists [][]string, name string) ([]string, error) {
	if len(lists) == 0 {
		return nil, errors.New("the records have no list")
	}
	var names []string
	for _, path := range lists {
		dotted := strings.Join(path, ".")
		if dotted == "" {
			dotted = "value"
		}
		if name == dotted || name == "/"+strings.Join(path, "/") {
			return path, nil
		}
		names = append(names, dotted)
	}
	if i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) }); i >= 0 {
		return lists[i], nil
	}
	return nil, fmt.Errorf("the records have no list of that name, only %.300s", strings.Join(names, ", "))
}

// expand returns a copy of value for each item of the lists along path.
func expand(value tree.Node, path []string) []tree.Node {
	if value.Kind != tree.Array {
		return expandMember(value, path)
	}
	if len(value.Children) == 0 {
		return []tree.Node{{Name: value.Name}}
	}
	var copies []tree.Node
	for _, item := range value.Children {
		item.Name = value.Name
		copies = append(copies, expandMember(item, path)...)
	}
	return copies
}

func expandMember(value tree.Node, path []string) []tree.Node {
	at := slices.IndexFunc(value.Members(), func(member tree.Node) bool { return len(path) > 0 && member.Name == path[0] })
	if at < 0 {
		return []tree.Node{value}
	}
	var copies []tree.Node
	for _, member := range expand(value.Children[at], path[1:]) {
		parent := value
		parent.Children = slices.Clone(value.Children)
		parent.Children[at] = member
		copies = append(copies, parent)
	}
	return copies
}
