package main

import (
	"encoding/json"

	"github.com/codex-terra/terra"
)

var orderSchema = json.RawMessage(`{
	"type": "object",
	"properties": {"order": {"type": "integer"}},
	"required": ["order"],
	"additionalProperties": false
}`)

var tools = []terra.Tool{
	{Name: "order_contents", Description: "List what an order contains.", InputSchema: orderSchema},
	{Name: "track_parcel", Description: "Say where the parcel of an order is.", InputSchema: orderSchema},
}

// shop is what each tool knows of each order. It is made up.
var shop = map[string]map[int64]string{
	"order_contents": {1041: "One desk lamp.", 1042: "Two bulbs."},
	"track_parcel":   {1041: "Out for delivery.", 1042: "At the depot; due on Friday."},
}

// answer runs a tool. It does not rely on call.Violations, which a resumed thread
// leaves empty.
func answer(call *terra.ToolCall) terra.ToolResult {
	var arguments struct {
		Order int64 `json:"order"`
	}
	if err := json.Unmarshal(call.Arguments, &arguments); err != nil {
		return terra.ToolResult{Text: "The order must be an integer."}
	}
	if text, found := shop[call.Name][arguments.Order]; found {
		return terra.ToolResult{Success: true, Text: text}
	}
	return terra.ToolResult{Text: "There is no such order."}
}
