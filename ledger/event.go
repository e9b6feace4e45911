package ledger

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Topic is the Watermill topic that carries accounting events.
const Topic = "terra.accounting"

const formatVersion = 1

// errNewerFormat tells an event that this release cannot read from a message
// that is no event at all.
var errNewerFormat = errors.New("written by a newer release")

// Completeness says how much of a run's cost an event accounts for.
type Completeness string

// The values of [Completeness].
const (
	Complete Completeness = "complete" // the turn finished and every round was reported
	Partial  Completeness = "partial"  // the usage is real, but there may have been more
	Unknown  Completeness = "unknown"  // nothing was reported; Usage is empty
)

// The values of [Event.Outcome] that are not the reason of an error.
const (
	OutcomeOK = "ok" // the run succeeded

	// OutcomeAbandoned marks an entry that was closed because its lease ran out.
	// If its process was only slow, a later event with the same ID replaces it.
	OutcomeAbandoned = "abandoned"
)

// Login says how Codex was logged in, and so who charges for a run.
type Login string

// The values of [Login].
const (
	LoginSubscription Login = "subscription" // a ChatGPT plan: the price is what the API would have charged
	LoginAPIKey       Login = "api_key"      // the tokens are charged for
)

// Event is the bill for one run. It never holds input text or arguments.
// Its JSON form is versioned, and every later release reads it.
type Event struct {
	ID        string // unique; a redelivered event keeps it
	Source    string // the model
	Operation string // "run tool" or "run turn"
	Usage     Usage

	Time     time.Time // when the run began
	Duration time.Duration

	Labels   map[string]string // the ledger keeps totals for each of these
	Metadata map[string]string // carried only: job IDs, trace context

	ThreadID, TurnID string // empty if Codex had not named them yet
	Outcome          string // OutcomeOK, or the reason of the run's error
	Completeness     Completeness
	Rounds           []Counts // one for each provider request that was billed
	PriceTable       string   // the table's name and date; empty if the model is unpriced

	Login Login  // empty if Codex did not say
	Mode  string // the way that a one-round run took; empty for other runs
}

func (e Event) clone() Event {
	e.Usage = maps.Clone(e.Usage)
	e.Labels = maps.Clone(e.Labels)
	e.Metadata = maps.Clone(e.Metadata)
	e.Rounds = slices.Clone(e.Rounds)
	return e
}

// filled returns a copy of e with what [Ledger.Record] fills in.
func (e Event) filled() Event {
	e = e.clone()
	if e.ID == "" {
		e.ID = watermill.NewUUID()
	}
	if e.Time.IsZero() || !encodable(e.Time) {
		e.Time = time.Now()
	}
	if e.Completeness == "" {
		e.Completeness = Complete
		if len(e.Usage) == 0 {
			e.Completeness = Unknown
		}
	}
	return e
}

// storable returns e as a store would give it back.
func (e Event) storable() (back Event, err error) {
	data, err := e.MarshalJSON()
	if err == nil {
		err = back.UnmarshalJSON(data)
	}
	if err != nil {
		return e, fmt.Errorf("ledger: event %s cannot be stored: %w", e.ID, err)
	}
	return back, nil
}

// eventJSON is an Event with the names of format version 1.
type eventJSON struct {
	ID           string            `json:"id"`
	Source       string            `json:"source"`
	Operation    string            `json:"operation"`
	Usage        Usage             `json:"usage"`
	Time         time.Time         `json:"time"`
	Duration     time.Duration     `json:"-"`
	Labels       map[string]string `json:"labels,omitempty"`
	Metadata     map[string]string `json:"metadata,omitempty"`
	ThreadID     string            `json:"thread_id,omitempty"`
	TurnID       string            `json:"turn_id,omitempty"`
	Outcome      string            `json:"outcome"`
	Completeness Completeness      `json:"completeness"`
	Rounds       []Counts          `json:"rounds,omitempty"`
	PriceTable   string            `json:"price_table,omitempty"`
	Login        Login             `json:"login,omitempty"`
	Mode         string            `json:"mode,omitempty"`
}

type envelope struct {
	Version int `json:"version"`
	eventJSON
	DurationNS int64 `json:"duration_ns"`
}

// encodable reports whether RFC 3339 has a form for t in UTC.
func encodable(t time.Time) bool {
	year := t.UTC().Year()
	return 0 <= year && year <= 9999
}

// MarshalJSON writes e in the current format version.
func (e Event) MarshalJSON() ([]byte, error) {
	e.Time = e.Time.UTC()
	return json.Marshal(envelope{formatVersion, eventJSON(e), int64(e.Duration)},
		json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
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
	*e = Event(in.eventJSON)
	e.Duration = time.Duration(in.DurationNS)
	return nil
}

// Encode returns e as a message whose UUID is e.ID. W3C trace context in
// e.Metadata is repeated in the message's metadata, where tracers look for it.
func Encode(e Event) (*message.Message, error) {
	payload, err := e.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("ledger: encode event %s: %w", e.ID, err)
	}
	msg := message.NewMessage(e.ID, payload)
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
