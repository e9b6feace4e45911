package typed

import (
	"encoding"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"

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
	json.WithUnmarshalers(json.UnmarshalFromFunc(decodeNumber)),
)

// decodeNumber keeps the digits of a number of no set type, and lets an integer
// be written 3.0 or 1e3, as a schema does. ErrUnsupported asks for the usual
// decoding.
func decodeNumber(dec *jsontext.Decoder, into any) error {
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	target := reflect.ValueOf(into).Elem()
	switch into.(type) {
	case *any, *stdjson.Number:
		number, err := dec.ReadValue()
		target.Set(reflect.ValueOf(stdjson.Number(number)))
		return err
	case *big.Int:
	case json.Unmarshaler, json.UnmarshalerFrom, encoding.TextUnmarshaler:
		return errors.ErrUnsupported
	default:
		if !target.CanInt() && !target.CanUint() {
			return errors.ErrUnsupported
		}
	}
	number, err := dec.ReadValue()
	if n, ok := new(big.Rat).SetString(string(number)); ok && n.IsInt() { // validation has bounded its size
		number = n.Num().Append(nil, 10)
	}
	if err == nil {
		err = json.Unmarshal(number, into, jsonv1.FormatDurationAsNano(true))
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return &json.SemanticError{GoType: e.GoType, Err: e.Err} // the outer decoder adds the place
	}
	return err
}

// Decode fills the value that into points to, from arguments that have passed
// the schema. What the type cannot hold is returned as a violation.
func (s *Shape) Decode(arguments []byte, into any) []schema.Violation {
	v := schema.Violation{Keyword: "type"}
	var err error
	if s.wrapped {
		var object map[string]jsontext.Value
		err = json.Unmarshal(arguments, &object)
		arguments, v.Pointer = object[wrapper], "/"+wrapper
	}
	if err == nil {
		err = json.Unmarshal(arguments, into, options)
	}
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		v.Pointer += string(e.JSONPointer)
		if err = fmt.Errorf("not a valid %v", e.GoType); e.Err != nil {
			err = fmt.Errorf("%w: %w", err, e.Err)
		}
	}
	v.Message = fmt.Sprintf("%.400s", err)
	return []schema.Violation{v}
}
