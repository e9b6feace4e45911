package main

import (
	"context"

	"github.com/codex-terra/terra"
)

// Ticket is the record to extract. Its tags become the schema.
type Ticket struct {
	Summary  string `json:"summary" jsonschema:"maxLength=120"`
	Category string `json:"category" jsonschema:"enum=billing,enum=delivery,enum=account,enum=other"`
	Urgency  int    `json:"urgency" jsonschema:"minimum=1,maximum=5"`
	Order    *int64 `json:"order" jsonschema_description:"The order number, if the text has one."`
}

func extractTicket(ctx context.Context, config terra.Config, text string) (Ticket, error) {
	client, err := terra.Open(ctx, config)
	if err != nil {
		return Ticket{}, err
	}
	result, err := terra.Extract[Ticket](ctx, client, terra.Extraction{Input: text, Attempts: 2})
	return result.Value, err
}
