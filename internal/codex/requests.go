package codex

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/lockdown"
)

// RequestID numbers a request. A process gets each request at most once, so
// the number also says which request a response answers.
type RequestID int

// The requests.
const (
	InitializeID RequestID = iota + 1
	ConfigID
	SkillsID
	ThreadID
	TurnID
	InterruptID
	RequirementsID
	DefaultsID
	FeaturesID
	LoginID
	LimitsID
	TurnsID
	RevertID
)

// Tool is a dynamic function as Codex is told of it.
type Tool struct {
	Type        string         `json:"type"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
}

// NewTool returns the definition of a function.
func NewTool(name, description string, schema []byte) Tool {
	return Tool{Type: "function", Name: name, Description: description, InputSchema: schema}
}

// Thread is the thread that a run starts or resumes.
type Thread struct {
	Model    string
	ResumeID string // if set, the fields below are unused, but for File
	// File, if set, has the thread to resume, with its tools and this turn's message. The
	// thread gets BaseInstructions.
	File string

	Ephemeral             bool
	BaseInstructions      string
	DeveloperInstructions string
	Tools                 []Tool
}

// Initialize returns the first request.
func Initialize() []byte {
	type params struct {
		ClientInfo   map[string]string `json:"clientInfo"`
		Capabilities map[string]bool   `json:"capabilities"`
	}
	return request(InitializeID, "initialize", params{
		ClientInfo:   map[string]string{"name": "terra", "version": "1"},
		Capabilities: map[string]bool{"experimentalApi": true},
	})
}

// Initialized returns the notification that follows the first response.
func Initialized() []byte { return []byte(`{"method":"initialized"}` + "\n") }

type threadParams struct {
	Model          string `json:"model"`
	Dir            string `json:"cwd"`
	ApprovalPolicy string `json:"approvalPolicy"`
	Sandbox        string `json:"sandbox"`
	ServiceTier    string `json:"serviceTier"`
	Provider       string `json:"modelProvider,omitempty"`

	Config lockdown.Overrides `json:"config"`
}

// Open returns the request that starts or resumes t.
func (t Thread) Open(dir string, lock lockdown.Plan) []byte {
	common := threadParams{
		Model: t.Model, Dir: dir, ApprovalPolicy: "never", Sandbox: "read-only", ServiceTier: "default",
		Provider: lock.Provider, Config: lock.Overrides,
	}
	if t.ResumeID != "" {
		var base string
		latest := &turnPage{Limit: recalledTurns, Order: "desc", Items: "notLoaded"}
		if t.File != "" {
			base, latest = t.BaseInstructions, nil
		}
		return request(ThreadID, "thread/resume", struct {
			threadParams
			ThreadID     string    `json:"threadId"`
			ExcludeTurns bool      `json:"excludeTurns"` // or the whole history comes on one line
			Latest       *turnPage `json:"initialTurnsPage,omitzero"`
			File         string    `json:"path,omitempty"`
			Base         string    `json:"baseInstructions,omitempty"`
		}{common, t.ResumeID, true, latest, t.File, base})
	}
	return request(ThreadID, "thread/start", struct {
		threadParams
		Ephemeral    bool     `json:"ephemeral"`
		Base         string   `json:"baseInstructions"`
		Developer    string   `json:"developerInstructions,omitempty"`
		Tools        []Tool   `json:"dynamicTools"`
		Environments []string `json:"environments"`
		RawEvents    bool     `json:"experimentalRawEvents"` // they show hidden calls and the end of a round
	}{common, t.Ephemeral, t.BaseInstructions, t.DeveloperInstructions, t.Tools, nil, true})
}

// Interrupt returns the request that ends a turn and makes Codex report the
// usage of its last round.
func Interrupt(threadID, turnID string) []byte {
	return request(InterruptID, "turn/interrupt", map[string]string{"threadId": threadID, "turnId": turnID})
}

// Reply returns the answer to a tool call. requestID is echoed as it came.
func Reply(requestID []byte, success bool, text string, imageURLs ...string) []byte {
	type result struct {
		Success bool      `json:"success"`
		Items   []content `json:"contentItems"`
	}
	return line(struct {
		ID     jsontext.Value `json:"id"`
		Result result         `json:"result"`
	}{requestID, result{success, resultContent(text, imageURLs)}})
}

func request[P any](id RequestID, method string, params P) []byte {
	return line(struct {
		ID     RequestID `json:"id"`
		Method string    `json:"method"`
		Params P         `json:"params"`
	}{id, method, params})
}

// line encodes one message. Callers have checked their text and their raw JSON,
// so a failure is a bug.
func line[M any](message M) []byte {
	b, err := json.Marshal(message, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("encode a request: %v", err))
	}
	return append(b, '\n')
}
