package typed

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/codex-terra/terra/internal/schema"
)

// options are the rules of encoding/json, which users' types are written for,
// without the two that would change a value after its validation: names that
// match in any case, and numbers rounded to a float64.
var options = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsonv1.ReportErrorsWithLegacySemantics(false),
	json.MatchCaseInsensitiveNames(false),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *any) error {
			return readNumber(dec, func(n stdjson.Number) { *into = n })
		}),
		json.UnmarshalFromFunc(func(dec *jsontext.Decoder, into *stdjson.Number) error {
			return readNumber(dec, func(n stdjson.Number) { *into = n })
		}),
	)),
)

func readNumber(dec *jsontext.Decoder, set func(stdjson.Number)) error {
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported // asks for the usual decoding
	}
	number, err := dec.ReadValue()
	set(stdjson.Number(number))
	return err
}

// Decode fills the value that into points to, from arguments that have passed
// the schema. What the type cannot hold is returned as a violation.
func (s *Shape) Decode(arguments []byte, into any) []schema.Violation {
	data, prefix := plainIntegers(arguments), ""
	var err error
	if s.wrapped {
		var object map[string]jsontext.Value
		err = json.Unmarshal(data, &object)
		data, prefix = object[wrapper], "/"+wrapper
	}
	if err == nil {
		err = json.Unmarshal(data, into, options)
	}
	if err == nil {
		return nil
	}
	v := schema.Violation{Pointer: prefix, Keyword: "type"}
	if e, ok := errors.AsType[*json.SemanticError](err); ok && e.Err != nil {
		v.Pointer += string(e.JSONPointer)
		err = fmt.Errorf("not a valid %v: %w", e.GoType, e.Err)
	}
	v.Message = fmt.Sprintf("%.400s", err)
	return []schema.Violation{v}
}

// plainIntegers rewrites 3.0 and 1e3 as 3 and 1000. To a schema they are
// integers, and to Go's decoders they are not. Validation has bounded their size.
func plainIntegers(data []byte) []byte {
	var out []byte
	copied := 0
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return append(out, data[copied:]...)
		}
		if token.Kind() != '0' {
			continue
		}
		number, end := token.String(), int(dec.InputOffset())
		if !strings.ContainsAny(number, ".eE") {
			continue
		}
		// Beyond 64 bits no Go integer holds it, and 1e999 is better left short.
		if n, ok := new(big.Rat).SetString(number); ok && n.IsInt() && n.Num().BitLen() <= 64 {
			out = n.Num().Append(append(out, data[copied:end-len(number)]...), 10)
			copied = end
		}
	}
}
