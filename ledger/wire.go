package ledger

import (
	"errors"
	"fmt"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Topic is the Watermill topic that carries accounting events.
const Topic = "terra.accounting"

const formatVersion = 1

// errNewerFormat tells an event that this release cannot read from a message
// that is no event at all.
var errNewerFormat = errors.New("written by a newer release")

// eventFields is an Event without its methods.
type eventFields Event

type envelope struct {
	Version int `json:"version"`
	eventFields
	DurationNS int64  `json:"duration_ns"`
	Estimated  string `json:"estimated_cents,omitempty"`
}

// encodable reports whether RFC 3339 has a form for t in UTC.
func encodable(t time.Time) bool {
	year := t.UTC().Year()
	return 0 <= year && year <= 9999
}

// MarshalJSON writes e in the current format version.
func (e Event) MarshalJSON() ([]byte, error) {
	e.Time = e.Time.UTC()
	out := envelope{Version: formatVersion, eventFields: eventFields(e), DurationNS: int64(e.Duration)}
	if !e.EstimatedCents.IsZero() {
		out.Estimated = books.Format(e.EstimatedCents)
	}
	return json.Marshal(out, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// UnmarshalJSON reads an event of any format version up to the current one.
// It ignores fields that it does not know.
func (e *Event) UnmarshalJSON(data []byte) error {
	// The version is read alone first: a newer format may not fit the envelope.
	var head struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return err
	case head.Version > formatVersion:
		return fmt.Errorf("format version %d: %w", head.Version, errNewerFormat)
	case head.Version < 1:
		return errors.New("no format version")
	}
	var in envelope
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	if in.ID == "" {
		return errors.New("no event ID")
	}
	if !encodable(in.Time) {
		return errors.New("the time is out of range")
	}
	if in.Estimated != "" {
		estimated, err := parseDecimal(in.Estimated)
		if err != nil {
			return err
		}
		in.EstimatedCents = estimated
	}
	*e = Event(in.eventFields)
	e.Duration = time.Duration(in.DurationNS)
	return nil
}

// Encode returns e as a message whose UUID is e.ID. An abandoned bill has a UUID of its
// own, or a broker that drops repeats would drop the bill that replaces it. W3C trace
// context in e.Metadata is repeated in the message's metadata, where tracers look for it.
func Encode(e Event) (*message.Message, error) {
	payload, err := e.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("ledger: encode event %s: %w", e.ID, err)
	}
	msg := message.NewMessage(e.ID, payload)
	if e.Outcome == OutcomeAbandoned {
		msg.UUID = uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s %d", e.ID, len(e.Rounds))).String()
	}
	for _, key := range []string{"traceparent", "tracestate"} {
		if value, ok := e.Metadata[key]; ok {
			msg.Metadata.Set(key, value)
		}
	}
	return msg, nil
}

// Decode returns the event in a message from [Topic]. It does not ack.
func Decode(msg *message.Message) (Event, error) {
	var e Event
	if err := e.UnmarshalJSON(msg.Payload); err != nil {
		return Event{}, fmt.Errorf("ledger: decode message %s: %w", msg.UUID, err)
	}
	return e, nil
}
