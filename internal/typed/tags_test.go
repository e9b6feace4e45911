package typed_test

import (
	"database/sql"
	"encoding/json"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/typed"
)

// tagged returns a struct type with the one field F.
func tagged[T any](tag string) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeFor[T](), Tag: reflect.StructTag(tag)}})
}

func propertyF(t *testing.T, shape *typed.Shape) string {
	t.Helper()
	var s struct{ Properties struct{ F json.RawMessage } }
	if err := json.Unmarshal(shape.Schema, &s); err != nil {
		t.Fatal(err)
	}
	return string(s.Properties.F)
}

func TestACommaStaysInItsValue(t *testing.T) {
	for tag, want := range map[string]string{
		`description=Net, without tax`:                `"description":"Net, without tax"`,
		`description=Net,no tax,maxLength=5`:          `"maxLength":5,"description":"Net,no tax"`,
		`description=A, b,c, required,required`:       `"description":"A, b,c, required"`,
		`description=Where a=1, b=2`:                  `"description":"Where a=1, b=2"`,
		`description=A\\,format=b`:                    `"description":"A,format=b"`,
		`title=A, B,example=1,5,default=x, y,`:        `"title":"A, B","default":"x, y","examples":["1,5"]`,
		`pattern=^[0-9]{4,5}$`:                        `"pattern":"^[0-9]{4,5}$"`,
		`pattern=^a{4,}$,minLength=4`:                 `"minLength":4,"pattern":"^a{4,}$"`,
		`pattern=^[a,b=,,]$,required`:                 `"pattern":"^[a,b=,,]$"`,
		`pattern=^(a,b=c)\\[$,minLength=1`:            `"minLength":1,"pattern":"^(a,b=c)\\[$"`,
		`pattern=^\\d+,\\d+$`:                         `"pattern":"^\\d+,\\d+$"`,
		`pattern=^a{1\\,2}$`:                          `"pattern":"^a{1,2}$"`,
		`enum=a\\,b,enum=, minLength=0, maxLength= 3`: `"enum":["a,b",""],"maxLength":3,"minLength":0`,
	} {
		shape, err := typed.ShapeOf(tagged[string](`jsonschema:"` + tag + `"`))
		if err != nil {
			t.Errorf("%s: %v", tag, err)
		} else if got := propertyF(t, shape); got != `{"type":"string",`+want+`}` {
			t.Errorf("%s gave %s", tag, got)
		}
	}
}

func TestATagThatCannotBeHonouredIsNamed(t *testing.T) {
	for want, typ := range map[string]reflect.Type{
		`"maxLenght=5": it is unknown`:                   tagged[string](`jsonschema:"maxLenght=5"`),
		`"minLenght=5": it is unknown`:                   tagged[string](`jsonschema:"description=A,minLenght=5"`),
		`"optional": it is unknown`:                      tagged[string](`jsonschema:"pattern=^a$,optional"`),
		`"b": it is unknown`:                             tagged[string](`jsonschema:"enum=a,b"`),
		`a description is written description=`:          tagged[string](`jsonschema:"The city"`),
		`"maxLength=5" could be a rule or more text`:     tagged[string](`jsonschema:"description=A, maxLength=5"`),
		`"minimum=1": it applies only to a JSON number`:  tagged[string](`jsonschema:"minimum=1"`),
		`"maximum=1": it applies only to a JSON number`:  tagged[time.Time](`jsonschema:"maximum=1"`),
		`"maxLength=1": it applies only to a JSON str`:   tagged[[]int](`jsonschema:"maxLength=1"`),
		`"pattern=a": it applies only`:                   tagged[tree](`jsonschema:"pattern=a"`),
		`"minItems=1": it applies only to a JSON array`:  tagged[map[string]int](`jsonschema:"minItems=1"`),
		`"enum=a": it applies only`:                      tagged[any](`jsonschema:"enum=a"`),
		`"minimum=one": it takes a number`:               tagged[int](`jsonschema:"minimum=one"`),
		`"enum=x": it takes a number`:                    tagged[int](`jsonschema:"enum=x"`),
		`"maxLength=-1": it takes a count`:               tagged[string](`jsonschema:"maxLength=-1"`),
		`"default=yes": it takes true or false`:          tagged[bool](`jsonschema:"default=yes"`),
		`"nullable=yes": it takes true or false`:         tagged[bool](`jsonschema:"nullable=yes"`),
		`"minimum": it needs a value`:                    tagged[int](`jsonschema:"minimum"`),
		`"format=dat": no such format`:                   tagged[string](`jsonschema:"format=dat"`),
		`a time.Time cannot have this format`:            tagged[time.Time](`jsonschema:"format=email"`),
		`a slog.Level cannot have this format`:           tagged[slog.Level](`jsonschema:"format=duration"`),
		`a uuid.UUID cannot have this format`:            tagged[uuid.UUID](`jsonschema:"format=date"`),
		`typed_test.currency.Enum does not list it`:      tagged[currency](`jsonschema:"enum=USD"`),
		`the jsonschema tag is malformed`:                tagged[string](`jsonschema:"pattern=^\d$"`),
		`the jsonschema_description tag is malformed`:    tagged[string](`json:"F",jsonschema_description:"A"`),
		`unknown tag "jsonschema_desc"`:                  tagged[string](`jsonschema_desc:"A"`),
		`unknown json option "omitemtpy"`:                tagged[string](`json:",omitemtpy"`),
		`the json option "string" is for numbers and bo`: tagged[[]int](`json:",string"`),
		`jsonschema_extras needs key=value`:              tagged[int](`jsonschema_extras:"a"`),
	} {
		_, err := typed.ShapeOf(typ)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ": F: ") {
			t.Errorf("%v: error = %v, want %s", typ, err, want)
		}
	}
}

func TestOtherProblemsAreNamed(t *testing.T) {
	type part struct {
		Code string `jsonschema:"maxLenght=5"`
		_    int    `jsonschema:"minimum=1"`
	}
	for want, typ := range map[string]reflect.Type{
		`: typed_test.part._: it is embedded or unexported`: reflect.TypeFor[[]part](),
		`; typed_test.part.Code: tag "maxLenght=5"`:         reflect.TypeFor[box[*part]](),
		`typed_test.misnamed: its Enum method`:              reflect.TypeFor[misnamed](),
		`at "/properties/F/pattern"`:                        tagged[string](`jsonschema:"pattern=a)"`),
	} {
		if _, err := typed.ShapeOf(typ); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}

func TestTagsOfOtherPackagesAreLeftAlone(t *testing.T) {
	if _, err := typed.ShapeOf(tagged[int](`json:"F" bson:"f" jsonapi:"attr,f" doc:"see jsonschemas: \"json\""`)); err != nil {
		t.Error(err)
	}
}

type (
	codes  []string
	scores map[string]int
	money  struct{ decimal.Decimal }
)

func TestRulesAreEnforced(t *testing.T) {
	for _, c := range []struct {
		typ                reflect.Type
		good, bad, keyword string
	}{
		{tagged[decimal.Decimal](`jsonschema:"minimum=0"`), `"0.00"`, `"-0.01"`, "minimum"},
		{tagged[*decimal.Decimal](`jsonschema:"maximum=9007199254740992"`), `null`, `"9007199254740992.1"`, "maximum"},
		{tagged[decimal.NullDecimal](`jsonschema:"exclusiveMinimum=0"`), `null`, `"0"`, "exclusiveMinimum"},
		{tagged[[]decimal.NullDecimal](`jsonschema:"exclusiveMaximum=1"`), `["0.9",null]`, `["1"]`, "exclusiveMaximum"},
		{tagged[decimal.Decimal](`jsonschema:"multipleOf=0.01"`), `"19.90"`, `"19.901"`, "multipleOf"},
		{tagged[decimal.Decimal](`jsonschema:"minimum=0,type=number"`), `19.90`, `-1`, "minimum"},
		{tagged[decimal.Decimal](`jsonschema:"enum=0.19,enum=1e-2"`), `"1e-2"`, `"0.2"`, "enum"},
		{tagged[decimal.Decimal](`jsonschema_extras:"pattern=^1"`), `"1e2"`, `"2"`, "pattern"},
		{tagged[decimal.Decimal](``), `"-1234.50"`, `"1e999999999"`, "pattern"},
		{tagged[money](`jsonschema:"minimum=0"`), `"1"`, `"-1"`, "minimum"},
		{tagged[money](`jsonschema:"maximum=9"`), `"1"`, `"1e999999999"`, "type"},
		{tagged[int](`json:",string" jsonschema:"maximum=9"`), `"9"`, `"10"`, "maximum"},
		{tagged[size](`json:",string"`), `"2"`, `"3"`, "enum"},
		{tagged[string](`jsonschema:"format=date"`), `"2024-02-29"`, `"2026-02-29"`, "format"},
		{tagged[[]string](`jsonschema:"format=email"`), `["a@example.com"]`, `["a"]`, "format"},
		{tagged[time.Time](`jsonschema:"format=date"`), `"2026-03-01"`, `"2026-03-01T00:00:00Z"`, "format"},
		{tagged[time.Time](`jsonschema:"format=time"`), `"23:59:00"`, `"2026-03-01"`, "pattern"},
		{tagged[time.Time](``), `"2026-03-01T00:00:00Z"`, `"2026-03-01"`, "type"},
		{tagged[uuid.UUID](``), `"` + someID + `"`, `"urn:uuid:` + someID + `"`, "type"},
		{tagged[sql.NullString](`jsonschema:"maxLength=1,nullable"`), `null`, `"ab"`, "maxLength"},
		{tagged[codes](`jsonschema:"minItems=1"`), `["a"]`, `[]`, "minItems"},
		{tagged[codes](`jsonschema:"uniqueItems,pattern=^a=?$"`), `["a","a="]`, `["a","a"]`, "uniqueItems"},
		{tagged[[][]int](`jsonschema:"minimum=1"`), `[[1]]`, `[[0]]`, "minimum"},
		{tagged[scores](`jsonschema:"maxProperties=1"`), `{"a":1}`, `{"a":1,"b":2}`, "maxProperties"},
		{tagged[priority](`jsonschema:"maxLength=3"`), `"low"`, `"high"`, "maxLength"},
		{tagged[currency](`jsonschema:"enum=EUR"`), `"EUR"`, `"NOK"`, "enum"},
		{tagged[bool](`jsonschema:"enum=true"`), `true`, `false`, "enum"},
		{tagged[money](``), `"1e2"`, `"x"`, "type"},
		{tagged[email](``), `"a@example.com"`, `"a"`, "format"},
	} {
		shape, err := typed.ShapeOf(c.typ)
		if err != nil {
			t.Error(err)
			continue
		}
		good, _ := shape.Parse(t.Context(), []byte(`{"F":`+c.good+`}`), reflect.New(c.typ).Interface())
		bad, _ := shape.Parse(t.Context(), []byte(`{"F":`+c.bad+`}`), reflect.New(c.typ).Interface())
		if good != nil || len(bad) != 1 || bad[0].Keyword != c.keyword || !strings.HasPrefix(bad[0].Pointer, "/F") {
			t.Errorf("%v: violations %v and %v, want %s", c.typ, good, bad, c.keyword)
		}
	}
}

func TestARuleStaysWithItsField(t *testing.T) {
	type both struct {
		Before, After codes `json:",omitempty"`
		Short         codes `json:",omitempty" jsonschema:"maxItems=1,maxLength=1"`
	}
	t.Run("others are free", accepts(`{"After":["ab","c"]}`, both{After: codes{"ab", "c"}}))
	t.Run("its own is not", rejects[both](`{"Short":["ab"]}`, "/Short/0 maxLength"))
	t.Run("within the type's own recursion", rejects[forest](`{"value":[{"Kids":[{},{}]}]}`, "/value/0/Kids maxItems"))
	t.Run("which is free elsewhere", accepts(`{"value":[{},{}]}`, forest{{}, {}}))
}

type forest []struct {
	Kids forest `json:",omitempty" jsonschema:"maxItems=1"`
}
