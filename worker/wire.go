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

const formatVersion = 1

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

func encode[T any](id string, body T, options ...json.Options) (*message.Message, error) {
	payload, err := json.Marshal(versioned[T]{formatVersion, body}, append(options, json.Deterministic(true))...)
	if err != nil {
		return nil, fmt.Errorf("worker: encode message %s: %w", id, err)
	}
	return message.NewMessage(messageUUID(id), payload), nil
}

func decode[T any](payload []byte, options ...json.Options) (body T, err error) {
	// The version is read alone first: a newer format may not fit T.
	var head versioned[struct{}]
	switch err := json.Unmarshal(payload, &head); {
	case err != nil:
		return body, err
	case head.Version > formatVersion:
		return body, fmt.Errorf("version %v is %w", head.Version, errNewerFormat)
	case head.Version != formatVersion:
		return body, fmt.Errorf(`"version" must be %d`, formatVersion)
	}
	var in versioned[T]
	if err := json.Unmarshal(payload, &in, options...); err != nil {
		return body, err
	}
	return in.Body, nil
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
