package codex

import "github.com/go-json-experiment/json/jsontext"

// Turn is what a turn starts with.
type Turn struct {
	Input        string
	ImageURLs    []string // from [ImageURLs]
	Effort       string   // empty: the thread's
	OutputSchema []byte   // of the final message; it holds for this turn only
}

// Start returns the request that spends money.
func (t Turn) Start(threadID string) []byte {
	return request(TurnID, "turn/start", struct {
		ThreadID     string         `json:"threadId"`
		Input        []content      `json:"input"`
		Environments []string       `json:"environments"` // a resumed thread has forgotten that it has none
		Effort       string         `json:"effort,omitempty"`
		OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	}{threadID, messageContent(t.Input, t.ImageURLs), nil, t.Effort, t.OutputSchema})
}
