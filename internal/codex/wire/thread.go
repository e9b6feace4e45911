package wire

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/codex/lockdown"
	"github.com/codex-terra/terra/pipeline"
)

// KeptSchema is the keyword under which a stored thread has a tool's whole schema, as a
// string. Codex stores it with the tool, and does not show it to the model.
const KeptSchema = "x-terra-schema"

// recalledTurns is how many of a resumed thread's turns are searched for an overflow.
const recalledTurns = 32

// Tool is a dynamic function as Codex is told of it.
type Tool struct {
	Type        string         `json:"type"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
}

// Tools returns the definitions of a run's functions.
func Tools(p *pipeline.Policy) []Tool {
	tools := make([]Tool, len(p.Tools))
	for i, tool := range p.Tools {
		parameters := tool.Schema.Parameters
		if p.Stored {
			kept := encode(map[string]string{KeptSchema: string(tool.Schema.Original)})
			parameters = slices.Concat(parameters[:len(parameters)-1], []byte(","), kept[1:])
		}
		tools[i] = Tool{Type: "function", Name: tool.Name, Description: tool.Description, InputSchema: parameters}
	}
	return tools
}

// instructions adds the rules that Codex drops from the tools' schemas.
func instructions(p *pipeline.Policy) string {
	parts := []string{p.Instructions}
	for _, tool := range p.Tools {
		if note := tool.Schema.Note(tool.Name); note != "" {
			parts = append(parts, note)
		}
	}
	return strings.Join(parts, "\n\n")
}

// ThreadFile is a thread that Terra has written to a file. The zero value is none.
type ThreadFile struct{ ThreadID, Path string }

type threadParams struct {
	Model          string             `json:"model"`
	Dir            string             `json:"cwd"`
	ApprovalPolicy string             `json:"approvalPolicy"`
	Sandbox        string             `json:"sandbox"`
	ServiceTier    string             `json:"serviceTier"`
	Provider       string             `json:"modelProvider,omitempty"`
	Config         lockdown.Overrides `json:"config"`
}

type startParams struct {
	threadParams
	Ephemeral    bool     `json:"ephemeral"`
	Base         string   `json:"baseInstructions"`
	Developer    string   `json:"developerInstructions,omitempty"`
	Tools        []Tool   `json:"dynamicTools"`
	Environments []string `json:"environments"`
	RawEvents    bool     `json:"experimentalRawEvents"` // they show hidden calls and the end of a round
}

type resumeParams struct {
	threadParams
	ThreadID     string    `json:"threadId"`
	ExcludeTurns bool      `json:"excludeTurns"` // or the whole history comes on one line
	Latest       *turnPage `json:"initialTurnsPage,omitzero"`
	File         string    `json:"path,omitempty"`
	Base         string    `json:"baseInstructions,omitempty"`
}

type turnPage struct {
	ThreadID string `json:"threadId,omitempty"`
	Cursor   string `json:"cursor,omitempty"`
	Limit    int    `json:"limit"`
	Order    string `json:"sortDirection"`
	Items    string `json:"itemsView"`
}

// OpenThread returns the request that starts or resumes a run's thread.
func OpenThread(p *pipeline.Policy, file ThreadFile, dir string, lock lockdown.Plan) Message {
	common := threadParams{
		Model:          p.Model,
		Dir:            dir,
		ApprovalPolicy: "never",
		Sandbox:        "read-only",
		ServiceTier:    "default",
		Provider:       lock.Provider,
		Config:         lock.Overrides,
	}
	var m Message
	switch {
	case file.Path != "":
		m = request(ThreadID, ResumeThreadMethod, resumeParams{
			threadParams: common, ThreadID: file.ThreadID, ExcludeTurns: true, File: file.Path, Base: instructions(p),
		})
	case p.Resumed():
		m = request(ThreadID, ResumeThreadMethod, resumeParams{
			threadParams: common, ThreadID: p.ThreadID, ExcludeTurns: true,
			Latest: &turnPage{Limit: recalledTurns, Order: "desc", Items: "notLoaded"},
		})
	default:
		m = request(ThreadID, StartThreadMethod, startParams{
			threadParams: common, Ephemeral: !p.Stored, Base: instructions(p), Developer: p.Rule, Tools: Tools(p), RawEvents: true,
		})
	}
	m.Provider = lock.Provider
	return m
}
