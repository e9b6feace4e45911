package main

import (
	"context"
	"fmt"
	"io"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/document"
)

// Invoice is the record to extract. Its types and tags become the schema.
type Invoice struct {
	Number   string          `json:"number"`
	Seller   string          `json:"seller"`
	Issued   terra.Date      `json:"issued"`
	Due      *terra.Date     `json:"due"`
	Currency string          `json:"currency" jsonschema:"pattern=^[A-Z]{3}$"`
	Lines    []Line          `json:"lines" jsonschema:"minItems=1"`
	Tax      decimal.Decimal `json:"tax" jsonschema:"minimum=0" jsonschema_description:"Tax that the lines do not include."`
	Total    decimal.Decimal `json:"total" jsonschema:"minimum=0"`
}

// Line is one charge or discount.
type Line struct {
	Description string          `json:"description"`
	Amount      decimal.Decimal `json:"amount" jsonschema_description:"For the whole line; negative for a discount."`
}

// Validate is part of validity: the model gets its message, and tries again.
func (i Invoice) Validate() error {
	sum := i.Tax
	for _, line := range i.Lines {
		sum = sum.Add(line.Amount)
	}
	if !sum.Equal(i.Total) {
		return fmt.Errorf("the lines and the tax add up to %s, but the total is %s", sum, i.Total)
	}
	return nil
}

// readInvoice reads a file of any format and length, and tells of anything left out.
func readInvoice(ctx context.Context, config terra.Config, file io.Reader, warn func(string)) (none terra.Extracted[Invoice], _ error) {
	reader := document.NewReader()
	defer func() { _ = reader.Close() }()
	doc, err := reader.Read(ctx, file, document.Options{})
	if err != nil {
		return none, err
	}
	for _, warning := range doc.Warnings {
		warn(warning)
	}
	client, err := terra.Open(ctx, config)
	if err != nil {
		return none, err
	}
	return terra.Extract[Invoice](ctx, client, terra.Extraction{Document: doc, Attempts: 3})
}
