package schema

import (
	stdjson "encoding/json"
	"errors"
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
