package main

import (
	"context"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
)

// Order names an order.
type Order struct {
	Number int `json:"order" jsonschema:"minimum=1"`
}

// Status is what the shop knows of an order.
type Status struct {
	Item   string `json:"item"`
	Parcel string `json:"parcel"`
}

// Refund asks for money back.
type Refund struct {
	Order  int             `json:"order" jsonschema:"minimum=1"`
	Amount decimal.Decimal `json:"amount" jsonschema:"exclusiveMinimum=0,description=In euros"`
}

// orders is made up.
var orders = map[int]Status{1041: {"desk lamp", "lost"}, 1042: {"two bulbs", "due on Friday"}}

func lookUp(_ context.Context, order Order) (Status, error) {
	status, found := orders[order.Number]
	if !found {
		return Status{}, terra.ModelError(fmt.Sprintf("there is no order %d", order.Number))
	}
	return status, nil
}

// requestRefund pays nothing: every refund waits for someone to decide on it.
func requestRefund(ctx context.Context, refund Refund) (string, error) {
	if _, err := lookUp(ctx, Order{refund.Order}); err != nil {
		return "", err
	}
	return "", terra.ErrSuspend
}

var tools = []terra.Function{
	terra.Func("look_up", "Say what an order is, and where its parcel is.", lookUp),
	terra.Func("refund", "Refund an order. Staff must approve it.", requestRefund),
}
