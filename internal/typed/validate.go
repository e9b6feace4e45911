package typed

import (
	"encoding"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/schema"
)

type validater interface{ Validate() error }

// A checker calls the Validate methods of a decoded value and its parts.
type checker struct {
	found []schema.Violation
	seen  map[any]bool // pointers, since an UnmarshalJSON method may tie knots
}

// check validates v, which is addressable and came from the JSON value given. The
// parts go first, and a value with an invalid part is not asked: its rules can
// count on theirs.
func (c *checker) check(v reflect.Value, given any, at jsontext.Pointer) {
	if len(c.found) >= schema.MaxViolations || !validates(v.Type()) {
		return
	}
	before := len(c.found)
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		if !v.IsNil() && c.isNew(v) {
			c.check(addressable(v.Elem()), given, at)
		}
		return
	}
	if !has[encoding.TextUnmarshaler](v.Type()) { // or its parts are not the model's
		c.checkParts(v, given, at)
	}
	if len(c.found) == before {
		c.ask(v, at)
	}
}

func (c *checker) isNew(v reflect.Value) bool {
	if v.Kind() != reflect.Pointer || v.Type().Elem().Size() == 0 || !v.CanInterface() {
		return true
	}
	seen := c.seen[v.Interface()]
	c.seen[v.Interface()] = true
	return !seen
}

func (c *checker) checkParts(v reflect.Value, given any, at jsontext.Pointer) {
	switch v.Kind() {
	case reflect.Struct:
		c.checkFields(v, given, at)
	case reflect.Slice, reflect.Array:
		items, _ := given.([]any)
		items = append(items, make([]any, max(0, v.Len()-len(items)))...)
		for i := range v.Len() {
			c.check(v.Index(i), items[i], at.AppendToken(strconv.Itoa(i)))
		}
	case reflect.Map:
		object, _ := given.(map[string]any)
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(keyName(a), keyName(b)) })
		for _, key := range keys {
			name := keyName(key)
			c.check(addressable(key), name, at.AppendToken(name))
			c.check(addressable(v.MapIndex(key)), object[name], at.AppendToken(name))
		}
	}
}

func (c *checker) checkFields(v reflect.Value, given any, at jsontext.Pointer) {
	if path := nullPath(v.Type()); path != nil {
		if value, valid := nullParts(v, path); valid.Bool() {
			c.check(value, given, at)
		}
		return
	}
	before := len(c.found)
	object, _ := given.(map[string]any)
	all, others, _ := fields(v.Type()) // a struct that it refuses has its own JSONSchema
	for _, f := range all {
		// The zero value of a property that was left out is not the model's to mend.
		if part, err := v.FieldByIndexErr(f.Index); err == nil && (object[f.name] != nil || !part.IsZero()) {
			c.check(part, object[f.name], at.AppendToken(f.name))
		}
	}
	for _, f := range slices.Backward(others) { // an embedded struct's method may be hidden
		part, err := v.FieldByIndexErr(f.Index)
		if part = reflect.Indirect(part); err == nil && f.Anonymous && part.IsValid() && len(c.found) == before {
			c.ask(part, at)
		}
	}
}

// ask calls the Validate method of v itself. Each line of its error, as
// errors.Join makes them, is a violation.
func (c *checker) ask(v reflect.Value, at jsontext.Pointer) {
	if !v.CanInterface() {
		return
	}
	value, ok := reflect.TypeAssert[validater](v.Addr())
	if !ok {
		return
	}
	if promotesFromNil(v) { // reflection cannot tell that method from one of v's own
		defer func() {
			r := recover()
			if _, isNil := r.(runtime.Error); r != nil && !isNil {
				panic(r)
			}
		}()
	}
	if err := value.Validate(); err != nil {
		for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
			c.found = append(c.found, schema.Violation{Pointer: string(at), Keyword: "validate", Message: schema.Shorten(line)})
		}
	}
}

// promotesFromNil reports whether v may have its Validate method from an
// embedded pointer that the arguments left nil.
func promotesFromNil(v reflect.Value) bool {
	if v.Kind() != reflect.Struct {
		return false
	}
	for f, part := range v.Fields() {
		if f.Anonymous && has[validater](pointee(f.Type)) && (!reflect.Indirect(part).IsValid() || promotesFromNil(reflect.Indirect(part))) {
			return true
		}
	}
	return false
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	return clone
}

func keyName(key reflect.Value) string {
	if m, ok := reflect.TypeAssert[encoding.TextMarshaler](key); ok {
		text, _ := m.MarshalText()
		return string(text)
	}
	switch {
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10)
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10)
	}
	return key.String()
}
