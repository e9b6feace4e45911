package types_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

type (
	invoice struct {
		Reasoning string              `json:"reasoning"`
		ID        uuid.UUID           `json:"id"`
		Number    string              `json:"number" jsonschema:"pattern=^(?!0+$)[0-9]{4,5}$"`
		Issued    terra.Date          `json:"issued"`
		Due       *time.Time          `json:"due" jsonschema:"format=date"`
		Sent      time.Time           `json:"sent"`
		Currency  currency            `json:"currency"`
		Lines     []decimal.Decimal   `json:"lines" jsonschema:"minItems=1"`
		Discount  decimal.NullDecimal `json:"discount"`
		Net       decimal.Decimal     `json:"net" jsonschema:"description=Net, without tax,minimum=0"`
		Payment   payment             `json:"payment"`
	}
	currency string

	payment interface{ payment() }
	card    struct {
		Last4 string `json:"last4" jsonschema:"maxLength=4"`
	}
	transfer struct {
		IBAN string `json:"iban"`
	}
)

func (currency) Enum() []currency { return []currency{"EUR", "NOK"} }
func (card) payment()             {}
func (transfer) payment()         {}

func init() {
	terra.RegisterUnion("method", map[string]payment{"card": card{}, "transfer": transfer{}})
}

func (v invoice) Validate() error {
	if sum := decimal.Sum(decimal.Zero, v.Lines...); !sum.Equal(v.Net) {
		return fmt.Errorf("the lines add up to %s, not %s", sum, v.Net)
	}
	return nil
}

const (
	someID = "0b1d4c52-7f3e-4a68-9c21-5e8f0a7b3d94"
	good   = `{"reasoning":"r","id":"` + someID + `","number":"0042","issued":"2026-03-01","due":"2026-03-31","sent":"2026-03-01T09:30:00Z",` +
		`"currency":"EUR","lines":["10.10","0.20"],"discount":null,"net":"10.30","payment":{"method":"card","last4":"1234"}}`
)

var goodInvoice = invoice{
	Reasoning: "r", ID: uuid.MustParse(someID), Number: "0042", Issued: terra.Date{Year: 2026, Month: time.March, Day: 1},
	Due: new(time.Date(2026, 3, 31, 0, 0, 0, 0, time.UTC)), Sent: time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC), Currency: "EUR",
	Lines: []decimal.Decimal{decimal.New(1010, -2), decimal.New(20, -2)}, Net: decimal.New(1030, -2), Payment: card{"1234"},
}

func but(from, to string) string { return strings.Replace(good, from, to, 1) }

func wantInvoice(t *testing.T, got invoice, err error) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, goodInvoice) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestAnInvoiceIsDescribedAndRepaired(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(
		fake.Call("record", but(`"1234"`, `"12345"`)), fake.Call("record", but(`"10.30"`, `"10.40"`)), fake.Call("record", good), rig.Done))
	got, err := terra.Extract[invoice](t.Context(), r.Client(), terra.Extraction{Attempts: 3})
	wantInvoice(t, got.Value, err)

	p := r.Prompt(0)
	t.Logf("the tool: %s\nthe instructions: %s", p.Offered()[0].Parameters, p.Text("developer"))
	rig.Contains(t, "the tool", string(p.Offered()[0].Parameters), "YYYY-MM-DD", "RFC 3339", "UUID", `"enum":["EUR","NOK"]`, `"enum":["transfer"]`,
		"Net, without tax. Format: a plain decimal number, such as 1234.50. It must be at least 0.")
	rig.Contains(t, "the instructions", p.Text("developer"), `"properties":{"reasoning":`, "in the order in which it lists them", `^(?!0+$)[0-9]{4,5}$`)
	const opening = "The call was rejected and does not count. Call the tool again with these corrected:\n- at "
	testenv.Equal(t, "the first repair", r.Prompt(1).LastResult(), opening+`"/payment/last4": maxLength: got 5, want 4`)
	testenv.Equal(t, "the second repair", r.Prompt(2).LastResult(), opening+`"": the lines add up to 10.3, not 10.4`)
}

func TestAnInvoiceTakesOneRoundInStrictMode(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(fake.Say(good)))
	r.OneRound = true
	got, err := terra.Extract[invoice](t.Context(), r.Client(), terra.Extraction{})
	wantInvoice(t, got.Value, err)
	rig.Contains(t, "the request", string(r.Provider.Requests()[0]), `"strict":true`, "YYYY-MM-DD", "It must be at least 0.")
	rig.Lacks(t, "the request", string(r.Provider.Requests()[0]), "x-terra")
}

func TestTheModelIsToldTheDeclaredOrder(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(fake.Call("record", `{"Reasoning":"r","Answer":"a"}`), rig.Done))
	_, err := terra.Extract[struct{ Reasoning, Answer string }](t.Context(), r.Client(), terra.Extraction{})
	testenv.Equal(t, "error", err, nil)
	rig.Contains(t, "the tool", string(r.Prompt(0).Offered()[0].Parameters), `"properties":{"Answer"`)
	rig.Contains(t, "the instructions", r.Prompt(0).Text("developer"), `write properties in this order: ["Reasoning" "Answer"]`)
}

func TestTheRulesOfATypeTravelWithItsSchema(t *testing.T) {
	t.Parallel()
	schema, err := terra.SchemaOf[invoice]()
	testenv.Equal(t, "error", err, nil)
	run := terra.ToolRun{ToolName: "pay", ToolDescription: "Pay it.", InputSchema: bytes.Clone(schema)}
	clear(schema) // it is the caller's own

	for arguments, want := range map[string]string{
		but(`"10.30"`, `"-1"`):                "/net minimum",
		but(`2026-03-31`, `2026-02-30`):       "/due format",
		but(`"2026-03-01"`, `"0000-00-00"`):   "/issued type",
		but(`2026-03-01T09:30:00Z`, `Sunday`): "/sent type",
	} {
		_, err := rig.OnFake(t, rig.Rounds(fake.Call("pay", arguments))).Client().Run(t.Context(), run)
		v := rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments).Violations[0]
		testenv.Equal(t, "the violation", v.Pointer+" "+v.Keyword, want)
	}
	got, err := terra.Decode[invoice](rig.OnFake(t, rig.Rounds(fake.Call("pay", good), rig.Done)).MustRun(run).Arguments)
	wantInvoice(t, got, err)
	again, _ := terra.SchemaOf[invoice]()
	testenv.Equal(t, "the next schema", string(again), string(run.InputSchema))
}

func TestDecodeReturnsNothingInvalid(t *testing.T) {
	t.Parallel()
	for arguments, keyword := range map[string]string{but(`"EUR"`, `"USD"`): "enum", but(`"10.30"`, `"777"`): "validate", `{`: ""} {
		got, err := terra.Decode[invoice]([]byte(arguments))
		e := rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments)
		testenv.Equal(t, "the violation", e.Violations[0].Keyword+string(e.Arguments), keyword+arguments)
		testenv.Equal(t, "the value is zero", reflect.ValueOf(got).IsZero(), true)
		rig.Lacks(t, "the error", e.Error(), "USD", "777")
	}
}

func TestAMisspeltTagIsRefused(t *testing.T) {
	t.Parallel()
	type order struct {
		Code string `jsonschema:"maxLenght=1,minLength=2"`
	}
	_, fromSchemaOf := terra.SchemaOf[order]()
	_, fromDecode := terra.Decode[order]([]byte(`{"Code":"ab"}`))
	r := rig.OnFake(t, rig.Happy)
	_, fromExtract := terra.Extract[order](t.Context(), r.Client(), terra.Extraction{})
	for _, err := range []error{fromSchemaOf, fromDecode, fromExtract} {
		rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidSchema).Error(), "order.Code", "maxLenght")
	}
	r.WantNothingStarted()
}

type careless struct{ Lines []int }

func (c careless) Validate() error { return fmt.Errorf("%d", c.Lines[0]) }

func TestAPanicInValidateIsNotRepaired(t *testing.T) {
	t.Parallel()
	const arguments = `{"Lines":[]}`
	r := rig.OnFake(t, rig.Rounds(fake.Call("record", arguments), fake.Call("record", arguments)))
	_, err := terra.Extract[careless](t.Context(), r.Client(), terra.Extraction{Attempts: 2})
	rig.Contains(t, "the error", rig.WantError(t, err, terra.Unavailable, terra.ReasonInternal).Error(), "index out of range", "careless.Validate")
	testenv.Equal(t, "the rounds on the bill", len(r.Bill().Rounds), 1)

	_, err = terra.Decode[careless]([]byte(arguments))
	rig.Contains(t, "the error", rig.WantError(t, err, terra.Unavailable, terra.ReasonInternal).Error(), "index out of range")
}

func TestRegisterUnionPanicsOnMisuse(t *testing.T) {
	t.Parallel()
	defer func() { rig.Contains(t, "the panic", fmt.Sprint(recover()), "payment has other variants") }()
	terra.RegisterUnion("method", map[string]payment{"card": card{}})
}

func TestDate(t *testing.T) {
	t.Parallel()
	const text = `["0000-00-00","0999-12-31","2024-02-29"]`
	dates := rig.Decode[[]terra.Date](t, []byte(text))
	again, _ := json.Marshal(dates)
	testenv.Equal(t, "the JSON", string(again), text)
	testenv.Equal(t, "the first is zero", dates[0], terra.Date{})
	testenv.Equal(t, "the order", fmt.Sprint(dates[1].Compare(dates[2]), dates[2].Compare(terra.Date{Year: dates[2].Year, Month: dates[2].Month, Day: dates[2].Day}), dates[2].Compare(dates[0])), "-1 0 1")
	testenv.Equal(t, "its start", dates[2].In(time.FixedZone("", 3600)).Format(time.RFC3339), "2024-02-29T00:00:00+01:00")
	testenv.Equal(t, "a day too many is refused", json.Unmarshal([]byte(`"2026-02-29"`), &dates[0]) != nil, true)
}
