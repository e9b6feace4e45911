package codex

import "github.com/go-json-experiment/json/jsontext"

// Turn is what a turn starts with.
type Turn struct {
	Input        string
	ImageURLs    []string // from [ImageURLs]
	Effort       string   // empty: the thread's
	GoesOn       bool     // the thread has the message already, so Input and ImageURLs are not sent
	OutputSchema []byte   // of the final message; it holds for this turn only
}

// Start returns the request that spends money.
func (t Turn) Start(threadID string) []byte {
	var input []content
	if !t.GoesOn {
		input = messageContent(t.Input, t.ImageURLs)
	}
	return request(TurnID, "turn/start", struct {
		ThreadID     string         `json:"threadId"`
		Input        []content      `json:"input"`
		Environments []string       `json:"environments"` // a resumed thread has forgotten that it has none
		Effort       string         `json:"effort,omitempty"`
		OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	}{threadID, input, nil, t.Effort, t.OutputSchema})
}
