package typed_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/typed"
)

type (
	payment interface{ payment() }
	card    struct {
		Last4  string `json:"last4" jsonschema:"pattern=^[0-9]{4}$"`
		Method string `json:"method,omitempty" jsonschema_description:"How."`
	}
	cash struct {
		Notes int8 `json:"notes"`
	}
	split struct {
		Parts []payment `json:"parts"`
	}
)

func (card) payment()  {}
func (*cash) payment() {}
func (split) payment() {}

func (c card) Validate() error {
	if c.Last4 == "0000" {
		return errors.New("no such card")
	}
	return nil
}

var payments = map[string]reflect.Type{"card": reflect.TypeFor[card](), "cash": reflect.TypeFor[*cash](), "split": reflect.TypeFor[split]()}

func TestUnions(t *testing.T) {
	if err := typed.RegisterUnion(reflect.TypeFor[payment](), "method", payments); err != nil {
		t.Fatal(err)
	}
	t.Run("as the root", accepts[payment](`{"value":{"method":"cash","notes":2.0}}`, &cash{2}))
	t.Run("within itself", accepts(`{"V":{"parts":[{"method":"card","last4":"1234"}],"method":"split"}}`,
		box[payment]{split{[]payment{card{"1234", "card"}}}}))
	t.Run("null where it is allowed", accepts(`{"A":null,"B":null}`, struct {
		A payment `jsonschema:"nullable"`
		B *payment
	}{}))
	t.Run("null elsewhere", rejects[box[payment]](`{"V":null}`, "/V type got null, want object}]"))
	t.Run("one wrong field", rejects[box[payment]](`{"V":{"method":"card","last4":"12"}}`, "/V/last4 pattern '12' does not match pattern '^[0-9]{4}$'}]"))
	t.Run("an unknown tag", rejects[box[payment]](`{"V":{"method":"gold"}}`, "/V/method enum value must be one of 'card', 'cash', 'split'}]"))
	t.Run("no tag", rejects[box[payment]](`{"V":{"last4":"1234"}}`, "/V required missing property 'method'}]"))
	t.Run("what a variant cannot hold", rejects[box[payment]](`{"V":{"method":"split","parts":[{"method":"cash","notes":300}]}}`, "/V/parts/0/notes type not a valid int8"))
	t.Run("a variant's Validate", rejects[map[string]payment](`{"a":{"method":"card","last4":"0000"}}`, "/a validate no such card"))
	t.Run("the tag comes first", func(t *testing.T) {
		shape, _ := typed.ShapeOf(reflect.TypeFor[box[payment]]())
		if want := `{"anyOf":[{"properties":{"method":{"type":"string","enum":["card"],"description":"How."},"last4"`; !strings.Contains(string(shape.Schema), want) {
			t.Errorf("schema: %s", shape.Schema)
		}
	})
}

func TestBadUnionsAreRefused(t *testing.T) {
	type (
		late     interface{ payment() }
		numbered interface{ payment() }
	)
	register := func(iface reflect.Type, property string, variant reflect.Type) error {
		return typed.RegisterUnion(iface, property, map[string]reflect.Type{"a": variant})
	}
	_, _ = typed.ShapeOf(reflect.TypeFor[late]())
	if err := register(reflect.TypeFor[late](), "kind", payments["card"]); err != nil {
		t.Fatal(err)
	}
	t.Run("not for good", accepts[late](`{"value":{"kind":"a","last4":"1234"}}`, card{Last4: "1234"}))
	for want, err := range map[string]error{
		"not a named interface":      register(reflect.TypeFor[any](), "kind", payments["card"]),
		"needs a property":           register(reflect.TypeFor[late](), "", payments["card"]),
		"is not a struct":            register(reflect.TypeFor[late](), "kind", nil),
		"has other variants already": register(reflect.TypeFor[late](), "kind", payments["cash"]),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
	_ = register(reflect.TypeFor[numbered](), "notes", payments["cash"])
	t.Run("a tag that is no string", refuses[numbered]("it must be a string"))
}
