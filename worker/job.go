package worker

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/text"
)

// Job is one run to make. Its fields are those of [terra.ToolRun]. The
// executable, its environment and the lock-down belong to the worker.
type Job struct {
	// ID is 1 to 256 printable ASCII characters without spaces, and new for each
	// submission. It reaches the markers, the bills, the result and the log.
	ID string `json:"id"`

	Input           string             `json:"input"`
	ToolName        string             `json:"tool_name"`
	ToolDescription string             `json:"tool_description"`
	InputSchema     stdjson.RawMessage `json:"input_schema"`
	Instructions    string             `json:"instructions,omitzero"`

	// MaxCalls is ToolRun's Attempts: how many calls the model gets in one run.
	MaxCalls int `json:"max_calls,omitzero"`

	// Labels reach the bills and the result.
	Labels map[string]string `json:"labels,omitempty"`

	// A job with any of the fields below has format version 2, which a worker
	// that does not know them refuses.

	Images          [][]byte `json:"images,omitempty"` // each a file's bytes, sent as base64
	Model           string   `json:"model,omitzero"`
	ReasoningEffort string   `json:"reasoning_effort,omitzero"`
	Fallbacks       []string `json:"fallbacks,omitempty"`

	// MaxCents, unless zero, caps the cost of all attempts together. The count
	// starts again if the broker delivers the job again.
	MaxCents decimal.Decimal `json:"max_cents,omitzero"`
}

// laterField names a field that j sets and version 1 lacks, if there is one.
func (j Job) laterField() string {
	switch {
	case len(j.Images) > 0:
		return "images"
	case j.Model != "":
		return "model"
	case j.ReasoningEffort != "":
		return "reasoning_effort"
	case len(j.Fallbacks) > 0:
		return "fallbacks"
	case !j.MaxCents.IsZero():
		return "max_cents"
	}
	return ""
}

var errJobID = errors.New(`"id" must be 1 to 256 printable ASCII characters without spaces`)

func isJobID(s string) bool {
	return s != "" && len(s) <= 256 && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' })
}

func (j Job) toolRun() terra.ToolRun {
	return terra.ToolRun{
		Input: j.Input, Instructions: j.Instructions, Attempts: j.MaxCalls,
		ToolName: j.ToolName, ToolDescription: j.ToolDescription, InputSchema: j.InputSchema,
		Labels: maps.Clone(j.Labels), Images: slices.Clone(j.Images),
		Model: j.Model, ReasoningEffort: j.ReasoningEffort, Fallbacks: slices.Clone(j.Fallbacks), MaxCents: j.MaxCents,
	}
}

// EncodeJob returns job as a message. Its UUID is job.ID or, if that has more than
// the 36 characters that every adapter takes, is derived from it. To trace the job,
// set "traceparent" in the message's metadata.
func EncodeJob(job Job) (*message.Message, error) {
	if !isJobID(job.ID) {
		return nil, fmt.Errorf("worker: encode job: %w", errJobID)
	}
	version := version1
	if job.laterField() != "" {
		version = version2
	}
	return encode(job.ID, version, job, jobValues)
}

// decodeJob reads a job strictly: a field that is ignored could be a limit that
// the submitter counts on. With an error, it still returns what ID and labels it
// can find, so that the refusal reaches whoever waits for it.
func decodeJob(msg *message.Message) (Job, error) {
	payload := []byte(msg.Payload)
	if decoded, err := text.Decode(payload, ""); err == nil {
		payload = []byte(decoded) // without a byte order mark; the JSON reader reports any fault
	}
	wire, err := decode[struct {
		Job
		Input *string `json:"input"` // an empty text is a job; a forgotten one is not
	}](payload, version2, json.RejectUnknownMembers(true), jobValues)
	job := wire.Body.Job
	if err == nil {
		err = job.check(wire.Version, wire.Body.Input != nil)
	}
	if err != nil {
		return salvage(payload, msg.UUID), err
	}
	job.Input = *wire.Body.Input
	return job, nil
}

func (j Job) check(version float64, hasInput bool) error {
	switch {
	case version == version1 && j.laterField() != "":
		return fmt.Errorf(`%q needs "version": 2`, j.laterField())
	case !isJobID(j.ID):
		return errJobID
	case !hasInput:
		return errors.New(`"input" is required`)
	}
	return nil
}

// salvage returns the ID and the labels of a job that is refused.
func salvage(payload []byte, uuid string) Job {
	// Each is read alone, because decoding stops at the first fault.
	var (
		named struct {
			ID string `json:"id"`
		}
		labeled struct {
			Labels map[string]string `json:"labels"`
		}
	)
	_ = json.Unmarshal(payload, &named, lenient)
	if json.Unmarshal(payload, &labeled, lenient) != nil {
		labeled.Labels = nil
	}
	refused := Job{Labels: labeled.Labels}
	switch {
	case isJobID(named.ID):
		refused.ID = named.ID
	case isJobID(uuid):
		refused.ID = uuid
	}
	return refused
}
