// Package export lays records out as a table, and writes it as CSV or XLSX.
package export

import (
	"slices"
	"strings"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

// A Record is a value, with what is known about it.
type Record struct {
	Value tree.Node

	// Before and After are the cells to the left and right of the value's. Every
	// record has the same ones, in the same order, and each has its column's name.
	Before, After []tree.Node
}

// A Table has a cell for each of its columns in every row. No cell is an object
// or an array.
type Table struct {
	Columns []string
	Rows    [][]tree.Node
}

// NewTable gives each field of the values a column, as in "vendor.address.city".
// A list stays JSON in one cell; see [Each].
func NewTable(records []Record) Table {
	if len(records) == 0 {
		return Table{}
	}
	var shape tree.Shape
	for _, record := range records {
		shape.Add(record.Value)
	}
	fields := fieldsOf(&shape, nil)
	t := Table{Columns: columnNames(records[0], fields)}
	for _, record := range records {
		row := slices.Clone(record.Before)
		for _, f := range fields {
			row = append(row, f.cell(record.Value))
		}
		t.Rows = append(t.Rows, append(row, record.After...))
	}
	return t
}

// A field is the place in the values that one column shows.
type field struct {
	path   []string
	spread bool // an object at this place has columns of its own
}

func fieldsOf(shape *tree.Shape, path []string) []field {
	var fields []field
	spread := len(shape.Members) > 0
	hasOthers := slices.ContainsFunc(shape.Kinds, func(k tree.Kind) bool { return k != tree.Object && k != tree.Null })
	if hasOthers || !spread && len(path) > 0 {
		fields = append(fields, field{path, spread})
	}
	for _, member := range shape.Members {
		fields = append(fields, fieldsOf(member, append(slices.Clip(path), member.Name))...)
	}
	return fields
}

func (f field) cell(value tree.Node) tree.Node {
	for _, name := range f.path {
		value = value.Member(name)
	}
	switch {
	case value.Kind == tree.Object && f.spread:
		return tree.Node{}
	case value.Kind == tree.Object || value.Kind == tree.Array:
		return tree.Node{Kind: tree.String, Text: value.JSON()}
	}
	return value
}

// columnNames puts "value." before a field whose name another column has.
func columnNames(record Record, fields []field) []string {
	taken := map[string]bool{}
	for _, cell := range slices.Concat(record.Before, record.After) {
		taken[cell.Name] = true
	}
	var names []string
	for _, cell := range record.Before {
		names = append(names, cell.Name)
	}
	for _, f := range fields {
		name := strings.Join(f.path, ".")
		if name == "" {
			name = "value"
		}
		for taken[strings.ToLower(name)] {
			name = "value." + name
		}
		taken[strings.ToLower(name)] = true
		names = append(names, name)
	}
	for _, cell := range record.After {
		names = append(names, cell.Name)
	}
	return names
}
