package terra_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
)

type Currency string

func (Currency) Enum() []Currency { return []Currency{"EUR", "NOK"} }

type Stay struct {
	From, To terra.Date
	Price    decimal.Decimal `jsonschema:"minimum=0"`
	Currency Currency
}

func (s Stay) Validate() error {
	if s.To.Compare(s.From) <= 0 {
		return errors.New("a stay must end after it begins")
	}
	return nil
}

func ExampleSchemaOf() {
	client, closeServer := scripted(
		fakeserver.Call("book", `{"From":"2026-03-04","To":"2026-03-01","Price":"310.50","Currency":"EUR"}`), fakeserver.Say("done"))
	defer closeServer()

	schema, err := terra.SchemaOf[Stay]()
	if err != nil {
		log.Print(err)
		return
	}
	result, err := client.Run(context.Background(), terra.ToolRun{
		Input: "A room from 4 to 1 March, please.", ToolName: "book", ToolDescription: "Book a room.", InputSchema: schema,
	})
	if err == nil {
		_, err = terra.Decode[Stay](result.Arguments)
	}
	if e, ok := errors.AsType[*terra.Error](err); ok {
		fmt.Println(e.Violations[0].Message)
	}
	// Output: a stay must end after it begins
}

type (
	Payment  interface{ isPayment() }
	Card     struct{ Last4 string }
	Transfer struct{ IBAN string }
)

func (Card) isPayment()     {}
func (Transfer) isPayment() {}

func ExampleRegisterUnion() {
	terra.RegisterUnion("method", map[string]Payment{"card": Card{}, "transfer": Transfer{}})

	type Order struct{ Paid Payment }
	order, err := terra.Decode[Order]([]byte(`{"Paid":{"method":"card","Last4":"4242"}}`))
	fmt.Printf("%T %+[1]v %v\n", order.Paid, err)
	// Output: terra_test.Card {Last4:4242} <nil>
}
