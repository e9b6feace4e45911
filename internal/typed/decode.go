package typed

import (
	"encoding"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"time"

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
	json.WithUnmarshalers(json.UnmarshalFromFunc(decodeValue)),
)

// decodeValue decodes what the schema allows and encoding/json would not take.
// ErrUnsupported asks for the usual decoding.
func decodeValue(dec *jsontext.Decoder, into any) error {
	kind := dec.PeekKind()
	target := reflect.ValueOf(into).Elem()
	if t, ok := into.(*time.Time); ok && kind == '"' {
		return decodeTime(dec, t)
	}
	if u := unionOf(target.Type()); u != nil && kind != 'n' {
		return u.decode(dec, target)
	}
	if path := nullPath(target.Type()); path != nil && kind != 'n' && ownsWrapper(target.Type()) {
		value, valid := nullParts(target, path)
		valid.SetBool(true)
		return json.UnmarshalDecode(dec, value.Addr().Interface())
	}
	if kind == '0' {
		return decodeNumber(dec, into, target)
	}
	return errors.ErrUnsupported
}

// ownsWrapper reports whether a nullable wrapper is filled here. A library's own
// UnmarshalJSON would know nothing of format=date; the caller's is left to run.
func ownsWrapper(t reflect.Type) bool {
	return !decodesItself(t) || nullWrappers.MatchString(fullName(t))
}

// decodeTime takes a date or a time of day too. The schema has settled which of
// them the field may have.
func decodeTime(dec *jsontext.Decoder, into *time.Time) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	for _, layout := range []string{time.DateOnly, time.TimeOnly, time.TimeOnly + "Z07:00"} {
		if t, err := time.Parse(layout, token.String()); err == nil {
			*into = t
			return nil
		}
	}
	return into.UnmarshalText([]byte(token.String()))
}

// decodeNumber keeps the digits of a number of no set type, and lets an integer
// be written 3.0 or 1e3, as a schema does.
func decodeNumber(dec *jsontext.Decoder, into any, target reflect.Value) error {
	switch into.(type) {
	case *any, *stdjson.Number:
		number, err := dec.ReadValue()
		target.Set(reflect.ValueOf(stdjson.Number(number)))
		return err
	}
	t := target.Type()
	isPlainInteger := (target.CanInt() || target.CanUint()) && !decodesItself(t) && !has[encoding.TextUnmarshaler](t)
	if !isPlainInteger && t != reflect.TypeFor[big.Int]() {
		return errors.ErrUnsupported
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
// the schema, and calls its Validate methods. It returns what the type cannot
// hold and what they object to. A panic in one of the type's methods is the only
// violation, with the keyword [schema.Panicked].
func (s *Shape) Decode(arguments []byte, into any) (violations []schema.Violation) {
	defer func() {
		if r := recover(); r != nil {
			text := fmt.Sprintf("decoding or validating a %v panicked: %v", reflect.TypeOf(into).Elem(), r)
			violations = []schema.Violation{{Keyword: schema.Panicked, Message: schema.Shorten(text)}}
		}
	}()
	return s.DecodeUnguarded(arguments, into)
}

// DecodeUnguarded is [Shape.Decode] for a caller that recovers by itself, and so
// gets the stack of a panic.
func (s *Shape) DecodeUnguarded(arguments []byte, into any) []schema.Violation {
	var at jsontext.Pointer
	var err error
	if s.wrapped {
		var object map[string]jsontext.Value
		err = json.Unmarshal(arguments, &object)
		arguments = object[wrapper]
		at = "/" + wrapper
	}
	if err == nil {
		err = json.Unmarshal(arguments, into, options)
	}
	if err != nil {
		return []schema.Violation{misfit(at, err)}
	}

	value := reflect.ValueOf(into).Elem()
	if !validates(value.Type()) {
		return nil
	}
	given, _ := schema.Parse(arguments) // it was JSON a moment ago
	c := checker{seen: map[any]bool{}}
	c.check(value, given, at)
	return c.found[:min(len(c.found), schema.MaxViolations)]
}

func misfit(at jsontext.Pointer, err error) schema.Violation {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		at += e.JSONPointer
		err = fmt.Errorf("not a valid %v", e.GoType)
		if e.Err != nil {
			err = fmt.Errorf("%w: %w", err, e.Err)
		}
	}
	return schema.Violation{Pointer: string(at), Keyword: "type", Message: schema.Shorten(err.Error())}
}
