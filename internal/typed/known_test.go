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
	"github.com/invopop/jsonschema"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/typed"
)

const someID = "0b1d4c52-7f3e-4a68-9c21-5e8f0a7b3d94"

type (
	currency string
	size     uint8
	level    struct{ slog.Level }
	misnamed int
	email    string

	nullText struct{ sql.NullString }
	shouted  struct{ sql.NullString }
)

func (currency) Enum() []currency { return []currency{"EUR", "NOK"} }
func (*size) Enum() []size        { return []size{1, 2} }
func (level) Enum() []level       { return []level{{slog.LevelInfo}, {slog.LevelWarn}} }
func (misnamed) Enum() []string   { return []string{"one"} }

func (email) JSONSchemaExtend(s *jsonschema.Schema) {
	s.Format = "email"
	s.Description = "Of the buyer."
}

func (s *shouted) UnmarshalJSON(data []byte) error {
	s.String = strings.ToUpper(string(data))
	s.Valid = true
	return nil
}

func TestKnownTypesArrive(t *testing.T) {
	type times struct {
		Day   time.Time    `jsonschema:"format=date"`
		Days  []*time.Time `jsonschema:"format=date"`
		Maybe sql.NullTime `jsonschema:"format=date"`
		Clock time.Time    `jsonschema:"format=time"`
		Zoned time.Time    `jsonschema:"format=time"`
	}
	day := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	clock := time.Date(0, 1, 1, 14, 30, 0, 0, time.UTC)
	t.Run("dates and times", accepts(`{"Day":"2026-03-01","Days":["2026-03-01"],"Maybe":"2026-03-01","Clock":"14:30:00","Zoned":"14:30:00Z"}`,
		times{day, []*time.Time{&day}, sql.NullTime{Time: day, Valid: true}, clock, clock}))

	type wrappers struct {
		A decimal.NullDecimal
		B uuid.NullUUID
		C sql.NullInt64
		D sql.Null[[]currency]
		E nullText
		F *sql.NullBool
	}
	t.Run("null in a wrapper", accepts(`{"A":null,"B":null,"C":null,"D":null,"E":null,"F":null}`, wrappers{}))
	t.Run("a value in a wrapper", accepts(`{"A":"1.50","B":"`+someID+`","C":3.0,"D":["EUR"],"E":"","F":false}`, wrappers{
		decimal.NewNullDecimal(decimal.New(150, -2)), uuid.NullUUID{UUID: uuid.MustParse(someID), Valid: true},
		sql.NullInt64{Int64: 3, Valid: true}, sql.Null[[]currency]{V: []currency{"EUR"}, Valid: true},
		nullText{sql.NullString{Valid: true}}, &sql.NullBool{Valid: true},
	}))
	t.Run("a wrapper with its own decoding", accepts(`{"value":"a"}`, shouted{sql.NullString{String: `"A"`, Valid: true}}))
	t.Run("a struct that only looks like one", accepts(`{"Name":"a","Valid":true}`, struct {
		Name  string
		Valid bool
	}{"a", true}))
	t.Run("a fault in a wrapper", rejects[box[sql.Null[int8]]](`{"V":300}`, "/V type not a valid int8"))
}

func TestEnums(t *testing.T) {
	t.Run("strings", accepts(`{"EUR":["NOK"]}`, map[currency][]currency{"EUR": {"NOK"}}))
	t.Run("a string outside", rejects[[]currency](`{"value":["USD"]}`, "/value/0 enum value must be one of 'EUR', 'NOK'"))
	t.Run("a key outside", rejects[map[currency]int](`{"USD":1}`, " propertyNames"))
	t.Run("integers", accepts(`{"value":2}`, size(2)))
	t.Run("an integer outside", rejects[size](`{"value":3}`, "/value enum"))
	t.Run("text forms", accepts(`{"value":"WARN"}`, level{slog.LevelWarn}))
	t.Run("a text outside", rejects[level](`{"value":"ERROR"}`, "/value enum"))
}

func TestTheDescriptionGivesTheFormat(t *testing.T) {
	for want, typ := range map[string]reflect.Type{
		`"Issued. Format: YYYY-MM-DD."`:              tagged[time.Time](`jsonschema:"format=date,description=Issued"`),
		`"Format: RFC 3339 date-time`:                tagged[*time.Time](``),
		`"Format: hh:mm:ss, 24-hour."`:               tagged[time.Time](`jsonschema:"format=time"`),
		`"Format: UUID`:                              tagged[[]uuid.UUID](``),
		`"In nanoseconds."`:                          tagged[time.Duration](``),
		`"Of the buyer. Format: email."`:             tagged[email](``),
		`"Format: a plain decimal number`:            tagged[decimal.NullDecimal](``),
		`It must be at least 0 and less than 1000."`: tagged[decimal.Decimal](`jsonschema:"minimum=0,exclusiveMaximum=1000"`),
	} {
		if shape, err := typed.ShapeOf(typ); err != nil || !strings.Contains(propertyF(t, shape), want) {
			t.Errorf("%v: %v, %v; want %s", typ, shape, err, want)
		}
	}
}

// A handmade reads its fields by rules of its own.
type handmade struct {
	Day  time.Time
	Sum  decimal.Decimal
	Note box[sql.NullString]
}

func (h *handmade) UnmarshalJSON(data []byte) error {
	var raw struct {
		Day, Sum string
		Note     box[sql.NullString]
	}
	_ = json.Unmarshal(data, &raw)
	h.Day, _ = time.Parse("2.1.2006", raw.Day)
	h.Sum = decimal.RequireFromString(strings.ReplaceAll(raw.Sum, ",", ""))
	h.Note = raw.Note
	return nil
}

func TestATypeThatDecodesItselfKeepsItsForms(t *testing.T) {
	type outer struct {
		Note box[sql.NullString]
		Own  handmade
	}
	note := box[sql.NullString]{sql.NullString{String: "a", Valid: true}}
	accepts(`{"Note":{"V":"a"},"Own":{"Day":"1.3.2026","Sum":"1,000","Note":{"V":{"String":"a","Valid":true}}}}`,
		outer{note, handmade{time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), decimal.New(1000, 0), note}})(t)
}
