package codex

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth is how many levels of JSON Codex reads.
const maxDepth = 127

// Parses reports whether Codex can read a call's arguments. If it cannot, it
// answers the model itself, and sends no request.
func Parses(arguments []byte) bool {
	repeats := jsontext.AllowDuplicateNames(true)
	dec := jsontext.NewDecoder(bytes.NewBuffer(arguments), repeats)
	for dec.StackDepth() <= maxDepth {
		if _, err := dec.ReadToken(); err != nil {
			return jsontext.Value(arguments).IsValid(repeats)
		}
	}
	return false
}
