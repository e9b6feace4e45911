package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const cureSchema = `A small one: {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}`

// readSchema also refuses an example in place of a schema, which any answer
// would fit. The library checks the rest, before the first run starts.
func readSchema(path string) ([]byte, error) {
	schema, err := readText("--schema", path)
	if err != nil {
		return nil, &problem{err.Error(), "It must name a file with a JSON Schema. " + cureSchema}
	}
	var keywords map[string]jsontext.Value
	err = json.Unmarshal(schema, &keywords)
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(schema[:min(int(e.ByteOffset), len(schema))], []byte("\n"))
		return nil, &problem{fmt.Sprintf("%s is not JSON: line %d: %v", path, line, e.Err), "It must be a JSON Schema. " + cureSchema}
	}
	has := func(keyword string) bool { return keywords[keyword] != nil }
	if !slices.ContainsFunc([]string{"type", "properties", "$ref", "oneOf", "anyOf", "allOf"}, has) {
		return nil, &problem{path + ` is not a JSON Schema: it has no "type" and no "properties"`, cureSchema}
	}
	return schema, nil
}
