package typed_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/invopop/jsonschema"
	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/typed"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// extract takes arguments down the path of terra.Extract.
func extract[T any](t *testing.T, arguments string) (value T, _ []schema.Violation) {
	t.Helper()
	shape, err := typed.ShapeOf(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	s, err := schema.Compile(t.Context(), shape.Schema)
	if err != nil {
		t.Fatalf("%v: %s", err, shape.Schema)
	}
	violations, err := s.Validate(t.Context(), []byte(arguments))
	if err != nil {
		t.Fatal(err)
	}
	if violations == nil {
		violations = shape.Decode([]byte(arguments), &value)
	}
	return value, violations
}

func accepts[T any](arguments string, want T) func(*testing.T) {
	return func(t *testing.T) {
		if got, violations := extract[T](t, arguments); violations != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, %v\nwant %#v", got, violations, want)
		}
	}
}

// rejects wants a violation that starts with its pointer, its keyword and perhaps its message.
func rejects[T any](arguments, want string) func(*testing.T) {
	return func(t *testing.T) {
		if _, violations := extract[T](t, arguments); !strings.HasPrefix(fmt.Sprint(violations), "[{"+want) {
			t.Errorf("violations = %v, want %s", violations, want)
		}
	}
}

func refuses[T any](cause string) func(*testing.T) {
	return func(t *testing.T) {
		if _, err := typed.ShapeOf(reflect.TypeFor[T]()); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error = %v, want %s", err, cause)
		}
	}
}

type (
	box[T any] struct{ V T }

	node struct {
		Name string `json:"name"`
		Next *node  `json:"next"`
	}
	tree []tree

	Base struct {
		ID   string `json:"id" jsonschema:"maxLength=1"`
		Note *int   `json:"note,omitempty"`
	}
	base   struct{ Inner int }
	hiding struct {
		Base
		ID int `json:"id" jsonschema:"maximum=9"`
	}
	Ring struct{ *Ring }
	loop *loop

	quoted struct {
		N uint64   `json:"n,string"`
		F *float64 `json:"f,string,omitempty"`
		B bool     `json:"b,string,omitempty"`
	}

	priority string
	grade    uint8
	opaque   struct{ text string }
	pointed  string
	open     struct {
		Role string `json:"role,omitempty" jsonschema:"enum=user"`
	}
)

func (priority) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Enum: []any{"low", "high"}}
}

func (grade) JSONSchemaExtend(s *jsonschema.Schema) { s.Maximum = "5" }
func (open) JSONSchemaExtend(s *jsonschema.Schema)  { s.AdditionalProperties = nil }
func (*pointed) JSONSchema() *jsonschema.Schema     { return &jsonschema.Schema{Const: "x"} }

func (o *opaque) UnmarshalJSON(data []byte) error {
	o.text = string(data)
	return nil
}

func TestValuesArrive(t *testing.T) {
	t.Run("a recursive struct", accepts(`{"name":"a","next":{"name":"b","next":null}}`, node{"a", &node{Name: "b"}}))
	t.Run("a recursive slice", accepts(`{"value":[[],[[]]]}`, tree{{}, {{}}}))
	t.Run("a pointer as the root", accepts(`{"V":1}`, &box[int]{1}))
	t.Run("pointers in the items of a map", accepts(`{"a":[{"V":null}]}`, map[string][]box[*int]{"a": {{}}}))
	t.Run("two types of one name", accepts(`{"V":{"V":"a"}}`, box[box[string]]{box[string]{"a"}}))
	t.Run("an empty struct", accepts(`{}`, struct{}{}))
	t.Run("an array", accepts(`{"value":[1,2]}`, [2]byte{1, 2}))
	t.Run("bytes", accepts(`{"value":"AQI="}`, []byte{1, 2}))
	t.Run("integers as a schema spells them", accepts(`{"value":[3.0,1e3,-0.0,92233720368547758.07e2]}`, []int64{3, 1000, 0, math.MaxInt64}))
	t.Run("a big integer", accepts(`{"V":1e20}`, box[*big.Int]{new(big.Int).Exp(big.NewInt(10), big.NewInt(20), nil)}))
	t.Run("open numbers keep their spelling", accepts[any](`{"value":{"a":[1.0,9007199254740993,"x"]}}`,
		map[string]any{"a": []any{json.Number("1.0"), json.Number("9007199254740993"), "x"}}))
	t.Run("a json.Number", accepts(`{"V":1.50}`, box[json.Number]{"1.50"}))
	t.Run("raw JSON", accepts(`{"V":[1e3]}`, box[json.RawMessage]{json.RawMessage(`[1e3]`)}))
	t.Run("a duration", accepts(`{"value":1e9}`, time.Second))
	t.Run("a decimal", accepts(`{"value":"19.90"}`, decimal.New(1990, -2)))
	t.Run("an address", accepts(`{"value":"2001:db8::1"}`, netip.MustParseAddr("2001:db8::1")))
	t.Run("an integer with a text form", accepts(`{"value":"WARN"}`, slog.LevelWarn))
	t.Run("integer keys", accepts(`{"-1":{"V":null},"2":{"V":null}}`, map[int]box[*int]{-1: {}, 2: {}}))
	t.Run("keys with a text form", accepts(`{"WARN":1}`, map[slog.Level]int{slog.LevelWarn: 1}))
	t.Run("quoted values", accepts(`{"n":"18446744073709551615","f":"1.5","b":"true"}`, quoted{math.MaxUint64, new(1.5), true}))
	t.Run("embedded structs", accepts(`{"id":"a","note":null,"Inner":1}`, struct {
		*Base
		base
	}{&Base{ID: "a"}, base{1}}))
	t.Run("an embedded struct with a name", accepts(`{"base":{"id":"a"}}`, struct {
		Base `json:"base"`
	}{Base{ID: "a"}}))
	t.Run("a field that hides an embedded one", accepts(`{"id":9}`, hiding{ID: 9}))
	t.Run("null for a field tagged nullable", accepts(`{"A":null,"B":null}`, struct {
		A *node  `jsonschema:"nullable"`
		B string `jsonschema:"nullable"`
	}{}))
	t.Run("nothing for fields that are left out", accepts(`{}`, struct {
		A chan int `json:"-"`
		B func()   `jsonschema:"-"`
		_ io.Reader
	}{}))
	t.Run("no interfaces in a map", accepts(`{}`, map[string]error{}))
	t.Run("another letter case fills no field", accepts(`{"ROLE":"admin"}`, open{}))
}

func TestValuesAreRejected(t *testing.T) {
	t.Run("another letter case", rejects[Base](`{"id":"a","ID":"long"}`, " additionalProperties"))
	t.Run("null without a pointer", rejects[box[[]int]](`{"V":null}`, "/V type"))
	t.Run("a fault behind a pointer", rejects[node](`{"name":"a","next":{"name":1,"next":null}}`, "/next/name type"))
	t.Run("a type's own enum", rejects[box[priority]](`{"V":"urgent"}`, "/V enum"))
	t.Run("a schema method on the pointer", rejects[box[pointed]](`{"V":"y"}`, "/V const"))
	t.Run("a type's own bound", rejects[grade](`{"value":6}`, "/value maximum"))
	t.Run("the rule of a field that hides another", rejects[hiding](`{"id":10}`, "/id maximum"))
	t.Run("a negative unsigned integer", rejects[grade](`{"value":-1}`, "/value minimum"))
	t.Run("an integer out of range", rejects[[]int8](`{"value":[1,300]}`, "/value/1 type not a valid int8: value out of range"))
	t.Run("a float out of range", rejects[box[float64]](`{"V":1e400}`, "/V type not a valid float64"))
	t.Run("a time in words", rejects[box[time.Time]](`{"V":"today"}`, `/V type "today" is not a valid date-time`))
	t.Run("an array of another length", rejects[[2]int](`{"value":[1]}`, "/value minItems"))
	t.Run("a second spelling of a key", rejects[map[int]int](`{"1":1,"01":2}`, " propertyNames"))
	t.Run("a quoted null", rejects[quoted](`{"n":"null"}`, "/n pattern"))
	t.Run("a quoted NaN", rejects[quoted](`{"n":"1","f":"NaN"}`, "/f pattern"))
}

func TestTypesAreRefused(t *testing.T) {
	t.Run("a channel", refuses[box[chan int]]("unsupported type chan int"))
	t.Run("a complex number", refuses[complex128]("unsupported type complex128"))
	t.Run("an interface with methods", refuses[box[error]]("cannot fill the interface error"))
	t.Run("a struct as a key", refuses[map[base]int]("cannot fill the keys"))
	t.Run("a URL", refuses[box[*url.URL]]("the fields of url.URL do not show its JSON"))
	t.Run("a type that decodes in secret", refuses[box[opaque]]("do not show its JSON"))
	t.Run("a struct that embeds itself", refuses[Ring]("embeds itself"))
	t.Run("a pointer to itself", refuses[box[loop]]("pointer type"))
	t.Run("an unexported embedded pointer", refuses[struct{ *base }]("embedded and unexported"))
	t.Run("a field that a later one would lend its rules", refuses[struct {
		ID string `json:"id" jsonschema:"enum=a"`
		Base
	}](`typed_test.Base.ID is a second "id"`))
	t.Run("an inlined field", refuses[struct {
		B Base `json:",inline"`
	}]("embed it instead"))
	t.Run("a quoted string", refuses[struct {
		S string `json:",string"`
	}](`",string" option`))
}

func TestASchemaIsDerivedOnceAndHasNothingSpare(t *testing.T) {
	first, err := typed.ShapeOf(reflect.TypeFor[box[base]]())
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"$defs":{"base":{"properties":{"Inner":{"type":"integer"}},"additionalProperties":false,"type":"object","required":["Inner"]}},` +
		`"properties":{"V":{"$ref":"#/$defs/base"}},"additionalProperties":false,"type":"object","required":["V"]}`
	if again, _ := typed.ShapeOf(reflect.TypeFor[box[base]]()); again != first || string(first.Schema) != want {
		t.Errorf("the same shape: %t; schema: %s", again == first, first.Schema)
	}
}

func TestWhatEncodingJSONWritesComesBack(t *testing.T) {
	type record struct {
		Signed   int64
		Unsigned uint64
		Quoted   int64 `json:",string"`
		Float    float64
		Text     *string
		Counts   map[int16][2]bool
	}
	rapid.Check(t, func(rt *rapid.T) {
		want := rapid.Make[record]().Draw(rt, "record")
		data, err := json.Marshal(want)
		if err != nil {
			rt.Fatal(err)
		}
		if got, violations := extract[record](t, string(data)); violations != nil || !reflect.DeepEqual(got, want) {
			rt.Errorf("%s came back as %v, %v", data, got, violations)
		}
	})
}
