// Package wire holds all that Terra says to Codex, and the connection that carries it.
// Package lockdown decides what the requests switch off.
package wire

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/pipeline"
)

// The methods that more than one package knows.
const (
	StartThreadMethod  = "thread/start"
	ResumeThreadMethod = "thread/resume"
	StartTurnMethod    = "turn/start"
	InterruptMethod    = "turn/interrupt"

	ToolCall     = "item/tool/call"
	TokenUsage   = "thread/tokenUsage/updated"
	RawItem      = "rawResponseItem/completed"
	RawCompleted = "rawResponse/completed"
	RateLimits   = "account/rateLimits/updated"
)

// RequestID numbers a request. A run has at most one open request of each kind, so
// the number also says which kind a response answers.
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
	InjectID
	UnsubscribeID
)

// Message is a request, a notification or a reply.
type Message struct {
	pipeline.Handshake

	ID      RequestID // of a request; otherwise zero
	ReplyTo []byte    // the ID of Codex's request, as it came
	Method  string
	Body    []byte // the parameters or the result

	Provider string   // of the thread that the message opens, if it names one
	first    *Message // a request that goes ahead of this one
}

// Line returns the message as it is written, with offset added to a request's ID.
func (m Message) Line(offset int) []byte {
	line := make([]byte, 0, len(m.Body)+len(m.ReplyTo)+len(m.Method)+64)
	switch {
	case m.ReplyTo != nil:
		line = fmt.Appendf(line, `{"id":%s,"result":`, m.ReplyTo)
	case m.ID == 0:
		line = fmt.Appendf(line, `{"method":%q`, m.Method)
	default:
		line = fmt.Appendf(line, `{"id":%d,"method":%q,"params":`, int(m.ID)+offset, m.Method)
	}
	return append(append(line, m.Body...), "}\n"...)
}

// ResponseID returns the number in a response's ID, and zero for any other ID.
func ResponseID(f *pipeline.Frame) int {
	id, _ := strconv.Atoi(string(f.ID))
	return id
}

// IsRefusal reports whether a response is an error.
func IsRefusal(f *pipeline.Frame) bool { return f.Error != nil && string(f.Error) != "null" }

// Identified is a message of Codex that describes a thread or a turn.
type Identified struct {
	Thread struct {
		ID   string `json:"id"`
		Path string `json:"path"`
	} `json:"thread"`
	Turn struct {
		ID string `json:"id"`
	} `json:"turn"`
}

// Identify reads such a message. What does not fit is left empty, and is the
// dialect's to report.
func Identify(data []byte) (named Identified) {
	_ = json.Unmarshal(data, &named)
	return named
}

func request[P any](id RequestID, method string, params P) Message {
	return Message{ID: id, Method: method, Body: encode(params)}
}

// encode panics at a failure. Callers have checked their text and their raw JSON.
func encode[V any](value V) []byte {
	body, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("encode a request: %v", err))
	}
	return body
}
