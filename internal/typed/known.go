package typed

import (
	"encoding"
	"reflect"
	"regexp"
	"time"
)

var timeType = reflect.TypeFor[time.Time]()

// A form is how a type is written as a string: in a format of JSON Schema, or
// to a pattern with a hint that explains it.
type form struct{ format, pattern, hint string }

var (
	decimalForm   = form{pattern: plainDecimal, hint: "Format: a plain decimal number, such as 1234.50."}
	timeOfDayForm = form{pattern: `^` + clock + `(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])?$`, hint: "Format: hh:mm:ss, 24-hour."}
)

var formatHints = map[string]string{
	"date":      "Format: YYYY-MM-DD.",
	"date-time": "Format: RFC 3339 date-time, such as 2026-03-01T09:30:00+01:00.",
	"time":      "Format: hh:mm:ss with an offset, such as 09:30:00Z.",
	"duration":  "Format: ISO 8601 duration, such as P1DT2H.",
	"uuid":      "Format: UUID, 8-4-4-4-12 hexadecimal digits.",
}

// Types of other modules are known by name, so that a program compiles only
// those that it uses.
const (
	civilPackages   = `cloud\.google\.com/go/civil|github\.com/golang-sql/civil`
	uuidPackages    = `uuid|github\.com/(google|gofrs)/uuid|github\.com/satori/go\.uuid`
	decimalPackages = `github\.com/(shopspring/decimal|govalues/decimal|cockroachdb/apd)`
)

func named(packages, name string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + packages + `)(/v\d+)?\.(` + name + `)$`)
}

var forms = []struct {
	names *regexp.Regexp
	form
}{
	{named(`time`, "Time"), form{format: "date-time"}},
	{named(`github\.com/codex-terra/terra|`+civilPackages, "Date"), form{format: "date"}},
	{named(civilPackages, "Time"), form{pattern: `^` + clock + `$`, hint: timeOfDayForm.hint}},
	{named(civilPackages, "DateTime"), form{pattern: `^[0-9]{4}-[0-9]{2}-[0-9]{2}T` + clock + `$`, hint: "Format: YYYY-MM-DDThh:mm:ss."}},
	{named(uuidPackages, "UUID"), form{format: "uuid"}},
	{named(decimalPackages, "Decimal"), decimalForm},
}

func fullName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// formOf returns the zero form for a type that is not known.
func formOf(t reflect.Type) form {
	for _, f := range forms {
		if f.names.MatchString(fullName(t)) {
			return f.form
		}
	}
	return form{}
}

var nullWrappers = named(`database/sql|github\.com/guregu/null|gopkg\.in/guregu/null\.v\d|`+uuidPackages+`|`+decimalPackages, `.*`)

// nullPath returns the index of the value in a wrapper such as sql.NullString,
// whose next field is Valid, or in a struct that only embeds one. For any other
// type it returns nil.
func nullPath(t reflect.Type) []int {
	if t.Kind() != reflect.Struct {
		return nil
	}
	switch t.NumField() {
	case 1:
		// The text form of a stranger could be anything.
		if inner := nullPath(t.Field(0).Type); inner != nil && t.Field(0).Anonymous &&
			(!has[encoding.TextUnmarshaler](t) || nullWrappers.MatchString(fullName(t))) {
			return append([]int{0}, inner...)
		}
	case 2:
		if valid := t.Field(1); valid.Name == "Valid" && valid.Type.Kind() == reflect.Bool && nullWrappers.MatchString(fullName(t)) {
			return []int{0}
		}
	}
	return nil
}

// nullParts returns the two fields of a wrapper with that path.
func nullParts(wrapper reflect.Value, path []int) (value, valid reflect.Value) {
	for range path[1:] {
		wrapper = wrapper.Field(0)
	}
	return wrapper.Field(0), wrapper.Field(1)
}
