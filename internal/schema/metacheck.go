package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// checkCost refuses a schema that would make the library's check against the
// metaschema slow. That check takes no hook, so nothing could stop it.
func checkCost(doc map[string]any) error {
	switch {
	case longestID(doc) > maxIDBytes:
		return fmt.Errorf("an $id and those around it have more than %d bytes", maxIDBytes)
	case summedDepth(doc, 0) > maxSummedDepth:
		return fmt.Errorf("it has too many values, too deep: their depths may add up to %d", maxSummedDepth)
	case comparisons(doc, false) > maxComparisons:
		return fmt.Errorf("the items of its enums and like lists take more than %d comparisons to tell apart", maxComparisons)
	}
	return nil
}

// longestID returns the most bytes that the $ids around any part of v have.
func longestID(v any) int {
	object, _ := v.(map[string]any)
	id, _ := object["$id"].(string)
	draft4ID, _ := object["id"].(string)
	inner := 0
	for _, member := range members(v) {
		inner = max(inner, longestID(member))
	}
	return len(id) + len(draft4ID) + inner
}

// summedDepth bounds the work of the descent, in which each value costs as much as
// its path is long.
func summedDepth(v any, depth int) int {
	sum := depth
	for _, member := range members(v) {
		sum += summedDepth(member, depth+1)
	}
	return sum
}

// comparisons bounds the work on the lists whose items a metaschema wants unique.
// In a table, every member is such a list.
func comparisons(v any, table bool) (n int) {
	object, ok := v.(map[string]any)
	if !ok {
		for _, item := range members(v) {
			n += comparisons(item, false)
		}
		return n
	}
	for name, member := range object {
		n += comparisons(member, name == "dependencies" || name == "dependentRequired")
		if list, ok := member.([]any); ok && (table || name == "enum" || name == "type" || name == "required") {
			n += listComparisons(list)
		}
	}
	return n
}

// listComparisons counts what the library compares each with each: the numbers of
// a list too short to be hashed, and arrays and objects, whose hashes can be made
// to collide.
func listComparisons(list []any) int {
	const longestUnhashed = 20
	var items, values int
	for _, item := range list {
		_, isNumber := item.(json.Number)
		if inside := descendants(item); inside > 0 || isNumber && len(list) <= longestUnhashed {
			items++
			values += max(1, inside)
		}
	}
	return items * values
}

func descendants(v any) (n int) {
	for _, member := range members(v) {
		n += 1 + descendants(member)
	}
	return n
}

// members returns the values in an object or an array.
func members(v any) []any {
	if object, ok := v.(map[string]any); ok {
		return slices.Collect(maps.Values(object))
	}
	items, _ := v.([]any)
	return items
}
