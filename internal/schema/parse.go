package schema

import (
	stdjson "encoding/json"
	"errors"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Parse is like jsonschema.UnmarshalJSON, which allocates five times the size of
// a long string where this allocates it once.
func Parse(data []byte) (value any, err error) {
	err = json.Unmarshal(data, &value, scalars)
	return value, err
}

var scalars = json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *any) error {
	kind := dec.PeekKind()
	if kind != '0' && kind != '"' {
		return errors.ErrUnsupported // asks for the usual decoding
	}
	value, err := dec.ReadValue()
	if err != nil || kind == '0' {
		*into = stdjson.Number(value)
		return err
	}
	text, err := jsontext.AppendUnquote(nil, value)
	*into = unsafe.String(unsafe.SliceData(text), len(text)) //nolint:gosec // nothing else refers to text
	return err
}))

// Canonical returns the same bytes for all spellings of a value that has passed
// [Schema.Validate]. They serve only to compare values.
func Canonical(data []byte) []byte {
	value, _ := Parse(data)
	return canonical(value, func(int) {})
}

func canonical(value any, spend func(steps int)) []byte {
	numbers := json.MarshalToFunc(func(enc *jsontext.Encoder, n stdjson.Number) error {
		fraction := strings.Replace(exact(n).String(), "/", ".", 1)
		spend(1 + len(fraction)/100) // 1e1000 is short only as it came
		return enc.WriteValue(jsontext.Value(fraction))
	})
	text, _ := json.Marshal(value, json.Deterministic(true), json.WithMarshalers(numbers)) // it was JSON a moment ago
	return text
}
