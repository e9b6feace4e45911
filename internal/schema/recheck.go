package schema

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

// noted matches the part of a [Schema.Note] that has the whole schema. Stored threads
// keep the wording that they were started with.
var noted = regexp.MustCompile(`(?m)^The definition of (\S+) is abridged\. .* must satisfy this JSON Schema:\n(.*)$`)

// Recheck validates the unwrapped arguments of a call on a stored thread, by what the
// thread kept of the tool: its parameters, and the instructions with its note.
func (c *Cache) Recheck(ctx context.Context, instructions, tool string, parameters, arguments []byte) ([]Violation, error) {
	for _, note := range noted.FindAllStringSubmatch(instructions, -1) {
		if note[1] == tool {
			parameters = []byte(note[2])
		}
	}
	s, err := c.Compile(ctx, parameters)
	if err != nil {
		return nil, err
	}
	var root struct {
		Required []string `json:"required"`
	}
	if json.Unmarshal(parameters, &root) != nil || len(root.Required) != 1 || root.Required[0] != envelope {
		return s.Validate(ctx, arguments)
	}
	violations, err := s.Validate(ctx, fmt.Appendf(nil, `{%q:%s}`, envelope, arguments))
	for i, v := range violations {
		violations[i].Pointer = strings.TrimPrefix(v.Pointer, "/"+envelope)
	}
	return violations, err
}
