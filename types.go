package terra

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/typed"
)

// SchemaOf returns the JSON Schema of T, for a [ToolRun], a [Tool] or a worker's
// job. [Decode] turns the arguments back into a T.
//
// It reads the json, jsonschema, jsonschema_description and jsonschema_extras
// tags and the JSONSchema methods of github.com/invopop/jsonschema. A field is
// required unless it has omitempty or omitzero. A pointer field, a
// [database/sql.Null] and their like may be null. A T that is not a struct or a
// map is asked for as the property "value".
//
// A named type with a method such as
//
//	func (Currency) Enum() []Currency
//
// takes only the values that it lists. For interfaces, see [RegisterUnion].
//
// A type that JSON cannot fill is refused with [ReasonInvalidSchema], and so is
// a tag that is unknown or cannot apply to its field, which the message names.
func SchemaOf[T any]() (json.RawMessage, error) {
	shape, err := typed.ShapeOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, newError(ReasonInvalidSchema, "%v", err)
	}
	return bytes.Clone(shape.Schema), nil
}

// Decode returns a call's arguments as a T, with every check of [Extract]: the
// schema of T, what T can hold, and the method
//
//	Validate() error
//
// on T and on each value within it. Parts are validated before the whole, and
// one that is null or left out is not validated.
//
// Invalid arguments are an [*Error] with [ReasonInvalidArguments] and their
// Violations. A panic in a method of T is [ReasonInternal]. A type that
// [SchemaOf] refuses is refused here too.
func Decode[T any](arguments json.RawMessage) (T, error) {
	var value, zero T
	shape, err := typed.ShapeOf(reflect.TypeFor[T]())
	if err != nil {
		return zero, newError(ReasonInvalidSchema, "%v", err)
	}
	violations, _ := shape.Parse(context.Background(), arguments, &value) // the schema compiles, and this context cannot end
	if len(violations) == 0 {
		return value, nil
	}
	if violations[0].Keyword == schema.Panicked {
		return zero, newError(ReasonInternal, "%s", violations[0].Message)
	}
	e := newError(ReasonInvalidArguments, "invalid arguments: %s", schema.Summary(violations))
	e.Arguments = arguments
	e.Violations = publicViolations(violations)
	return zero, e
}

// RegisterUnion makes the interface I a tagged union: an object with the fields
// of one variant, and with that variant's key as the named property.
//
//	terra.RegisterUnion("method", map[string]Payment{"card": Card{}, "transfer": Transfer{}})
//
// A variant is a struct or a pointer to one, and only its type counts. If it has
// a string field for the property, that field is filled too.
//
// Call it from an init function. It panics if I is not a named interface, a
// variant is not a struct, or I has been given other variants before.
func RegisterUnion[I any](property string, variants map[string]I) {
	types := make(map[string]reflect.Type, len(variants))
	for name, variant := range variants {
		types[name] = reflect.TypeOf(variant)
	}
	if err := typed.RegisterUnion(reflect.TypeFor[I](), property, types); err != nil {
		panic("terra: RegisterUnion: " + err.Error())
	}
}

// Date is a day of the calendar, in no time zone. Its text and JSON are
// YYYY-MM-DD. The zero Date is no day, and is written 0000-00-00.
type Date struct {
	Year  int
	Month time.Month
	Day   int
}

// In returns the start of the day in a time zone.
func (d Date) In(zone *time.Location) time.Time {
	return time.Date(d.Year, d.Month, d.Day, 0, 0, 0, 0, zone)
}

// Compare returns -1 if d is before other, +1 if it is after, and otherwise 0.
func (d Date) Compare(other Date) int { return d.In(time.UTC).Compare(other.In(time.UTC)) }

// String returns the date as YYYY-MM-DD.
func (d Date) String() string { return fmt.Sprintf("%04d-%02d-%02d", d.Year, d.Month, d.Day) }

// MarshalText implements [encoding.TextMarshaler].
func (d Date) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. It refuses a day that the
// calendar does not have, except that of the zero Date.
func (d *Date) UnmarshalText(text []byte) error {
	if string(text) == (Date{}).String() {
		*d = Date{}
		return nil
	}
	t, err := time.Parse(time.DateOnly, string(text))
	if err == nil {
		d.Year, d.Month, d.Day = t.Date()
	}
	return err
}
