package worker

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// The topics. Bills go to the ledger's Topic. To use other names, wrap the
// publisher.
const (
	JobTopic    = "terra.jobs" // by convention: a worker reads whatever it is subscribed to
	ResultTopic = "terra.results"
	MarkerTopic = "terra.attempts"
)

// The format versions. Results and markers have only the first. A job has the
// second only if it needs it, so that older workers go on taking the others.
const (
	version1 = 1
	version2 = 2
)

var errNewerFormat = errors.New("newer than this release can read")

// versioned is a job, a result or a marker on the wire.
type versioned[T any] struct {
	Version float64 `json:"version"` // some languages write 1.0
	Body    T       `json:",embed"`
}

// maxUUID is the width of the column in watermill-sql's tables.
const maxUUID = 36

// messageUUID returns id if it fits every adapter, and else a UUID that depends on
// id alone, so that a broker still knows a repeat.
func messageUUID(id string) string {
	if len(id) <= maxUUID {
		return id
	}
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(id)).String()
}

func encode[T any](id string, version int, body T, options ...json.Options) (*message.Message, error) {
	payload, err := json.Marshal(versioned[T]{float64(version), body}, append(options, json.Deterministic(true))...)
	if err != nil {
		return nil, fmt.Errorf("worker: encode message %s: %w", id, err)
	}
	return message.NewMessage(messageUUID(id), payload), nil
}

// decode reads a message of any version up to newest.
func decode[T any](payload []byte, newest int, options ...json.Options) (in versioned[T], err error) {
	// The version is read alone first: a newer format may not fit T.
	var head versioned[struct{}]
	switch err := json.Unmarshal(payload, &head); {
	case err != nil:
		return in, err
	case head.Version > float64(newest):
		return in, fmt.Errorf("version %v is %w", head.Version, errNewerFormat)
	case head.Version != version1 && head.Version != version2:
		return in, fmt.Errorf(`"version" must be a whole number from 1 to %d`, newest)
	}
	err = json.Unmarshal(payload, &in, options...)
	return in, err
}

// lenient accepts text that is JSON but for its encoding or a repeated name.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

const maxTraceBytes = 512 // as much of a tracestate as W3C asks to have passed on

// traceFields are the fields of W3C trace context. A value of another shape is
// dropped, so that a stray header cannot put a job's text on a bill.
var traceFields = map[string]*regexp.Regexp{
	"traceparent": regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`),
	"tracestate":  regexp.MustCompile(`^[a-z0-9][a-z0-9_*/@-]*=[ -~]+$`),
}

// traceContext returns the trace context among headers. It is never nil.
func traceContext(headers map[string]string) map[string]string {
	trace := map[string]string{}
	for name, value := range headers {
		name = strings.ToLower(name)
		if shape := traceFields[name]; shape != nil && len(value) <= maxTraceBytes && shape.MatchString(value) {
			trace[name] = value
		}
	}
	if trace["traceparent"] == "" {
		clear(trace)
	}
	return trace
}
