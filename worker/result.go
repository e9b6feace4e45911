package worker

import (
	"encoding/json"
	"fmt"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/ledger"
)

// Result is what came of a [Job]. It has either Arguments or an Error. A job that
// the broker delivers twice can have two results.
type Result struct {
	// JobID is the job's ID. If the job has no usable one, it is the UUID of the
	// job's message, or empty.
	JobID  string            `json:"job_id"`
	Labels map[string]string `json:"labels,omitempty"`

	Arguments json.RawMessage `json:"arguments,omitzero"` // valid under the job's schema
	Error     *Failure        `json:"error,omitzero"`

	// BillIDs name the bills of the attempts that led to this result, and Usage
	// is their sum. Invoice from the bills: they cover returned jobs too.
	BillIDs []string     `json:"bill_ids,omitempty"`
	Usage   ledger.Usage `json:"usage,omitempty"`
}

// DecodeResult returns the result in a message from [ResultTopic]. It ignores
// fields that it does not know, and does not ack.
func DecodeResult(msg *message.Message) (Result, error) {
	result, err := decode[Result](msg.Payload, version1)
	if err != nil {
		return Result{}, fmt.Errorf("worker: decode result %s: %w", msg.UUID, err)
	}
	return result.Body, nil
}

// encodeResult keeps r within limit, because a message that the broker will never
// take would hold its job, and a place in the worker, for ever.
func encodeResult(r *Result, limit int) (*message.Message, error) {
	for {
		msg, err := encode(watermill.NewUUID(), version1, r, lenient)
		switch {
		case err != nil && r.Error == nil: // a function around the client has spoiled the arguments
			r.fail(newFailure(terra.ReasonInternal, err))
		case err != nil || len(msg.Payload) <= limit:
			return msg, err
		case r.Error == nil:
			r.fail(newFailure(ReasonResultTooLarge, fmt.Errorf("the result has %d bytes, and the limit is %d", len(msg.Payload), limit)))
		case r.Error.Violations != nil:
			r.Error.Violations = nil
		case r.Labels != nil:
			r.Labels = nil
		default:
			return msg, nil
		}
	}
}

func (r *Result) fail(f *Failure) {
	r.Arguments = nil
	r.Error = f
}
