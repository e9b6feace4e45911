package rounds_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

type currency string

func (currency) Enum() []currency { return []currency{"EUR", "NOK"} }

type (
	payment interface{ pays() }
	card    struct {
		Last string `json:"last,omitempty" jsonschema:"pattern=^(?!0000)[0-9]{4}$"`
	}
	transfer struct {
		Last *string `json:"last"`
	}
)

func (card) pays()     {}
func (transfer) pays() {}

func init() { terra.RegisterUnion("kind", map[string]payment{"card": card{}, "transfer": transfer{}}) }

type line struct {
	Amount decimal.Decimal `json:"amount" jsonschema:"minimum=0"`
	Parts  []line          `json:"parts,omitempty"`
}

type invoice struct {
	Number   uint64              `json:"number"`
	Issued   terra.Date          `json:"issued"`
	Sent     time.Time           `json:"sent,omitzero"`
	Due      *terra.Date         `json:"due,omitempty" jsonschema_description:"If it says."`
	Currency currency            `json:"currency"`
	Tags     []string            `json:"tags,omitempty" jsonschema:"uniqueItems=true"`
	Tax      decimal.NullDecimal `json:"tax"`
	Lines    []line              `json:"lines" jsonschema:"minItems=1"`
	Total    decimal.Decimal     `json:"total"`
	Paid     payment             `json:"paid"`
}

func (i invoice) Validate() error {
	if !i.Total.Equal(i.Lines[0].Amount) {
		return errors.New("the lines do not add up")
	}
	return nil
}

func TestAnOrdinaryStructGoesAsAnOutputSchema(t *testing.T) {
	t.Parallel()
	answer := func(amount, total string) fake.Round { // as strict mode has it, with every property
		return fake.Say(fmt.Sprintf(`{"number":9007199254740993,"issued":"2026-02-28","sent":null,"due":null,"currency":"NOK","tags":null,
			"tax":null,"lines":[{"amount":%q,"parts":null}],"total":%q,"paid":{"kind":"card","last":null}}`, amount, total))
	}
	rig.Everywhere(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(answer("-1", "-1"), answer("19.90", "20"), answer("19.90", "19.90")))
		r.OneRound = true
		got, err := terra.Extract[invoice](t.Context(), r.Client(), terra.Extraction{Attempts: 3})
		if err != nil {
			t.Fatal(err)
		}
		v := got.Value
		testenv.Equal(t, "value", fmt.Sprintf("%d %v %v %s %s %#v", v.Number, v.Issued, v.Due, v.Currency, v.Total, v.Paid),
			`9007199254740993 2026-02-28 <nil> NOK 19.9 rounds_test.card{Last:""}`)
		testenv.Equal(t, "bill", got.Bill.Mode+" "+summary(got.Bill), "output_schema gpt-5.6-terra ok complete 0.138")
		if r.Provider != nil {
			rig.Contains(t, "the repair", r.Prompt(2).Text("user"), "the lines do not add up")
		}
	})
}

func TestOtherTypes(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(fake.Call("record", `{"value":[1,2]}`), rig.Done))
	r.OneRound = true
	list := testenv.Must(terra.Extract[[]int](t.Context(), r.Client(), terra.Extraction{}))
	testenv.Equal(t, "a slice", fmt.Sprint(list.Value, list.Bill.Mode), "[1 2]"+ledger.ModeOutputSchema)
	table := testenv.Must(terra.Extract[map[string][]int](t.Context(), r.Client(), terra.Extraction{}))
	testenv.Equal(t, "a map", fmt.Sprint(table.Value, table.Bill.Mode), "map[value:[1 2]]"+ledger.ModeStoppedTool)
}
