package wire

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ProviderItem is an element of the model's output or input, as the provider has it. Raw
// events and a thread's file both have these. Neither is official, so what does not
// fit is left empty.
type ProviderItem struct {
	Type, CallID, Namespace, Name string
	Arguments                     []byte
	Output                        []byte // JSON, of a call's result

	Role, Phase, Text string // of a message; only an assistant's has its text
}

type providerItem struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Arguments Span   `json:"arguments"`
	Output    Span   `json:"output"`
	Role      string `json:"role"`
	Phase     string `json:"phase"`
	Content   Span   `json:"content"`
}

// ParseRawEvent reads the parameters of a [RawItem] notification.
func ParseRawEvent(params []byte) ProviderItem {
	var p struct {
		Item providerItem `json:"item"`
	}
	_ = json.Unmarshal(params, &p)
	return p.Item.in(params)
}

// ParseItem reads an item that stands alone.
func ParseItem(data []byte) ProviderItem {
	var item providerItem
	_ = json.Unmarshal(data, &item)
	return item.in(data)
}

func (i providerItem) in(data []byte) ProviderItem {
	item := ProviderItem{
		Type: i.Type, CallID: i.CallID, Namespace: i.Namespace, Name: i.Name,
		Output: i.Output.In(data), Role: i.Role, Phase: i.Phase,
	}
	item.Arguments, _ = jsontext.AppendUnquote(nil, i.Arguments.In(data))
	if i.Role == "assistant" {
		item.Text = textOf(i.Content.In(data))
	}
	return item
}

func textOf(content []byte) string {
	var parts []struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(content, &parts)
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	return text.String()
}
