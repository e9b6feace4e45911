package schema

import (
	"fmt"
	"strings"
)

// List words violations for the model, each on a new line. root is the JSON Pointer of
// the checked value within what the model wrote.
func List(violations []Violation, root string) string {
	var list strings.Builder
	for _, v := range violations {
		fmt.Fprintf(&list, "\n- at %q: %s", root+v.Pointer, v.Message)
	}
	return list.String()
}
