package worker

import (
	"fmt"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/ledger"
)

// The keys that a worker adds to the Metadata of a bill. They are not labels,
// because a ledger keeps a total for every label value.
const (
	JobIDKey     = "job_id"
	AttemptIDKey = "attempt_id"
)

// Marker is a worker's notice of an attempt. One is published before the attempt
// begins. What closes it is a bill with its AttemptID or, if it ended before a
// turn started, a second marker with Unspent set.
type Marker struct {
	AttemptID string    `json:"attempt_id"`
	JobID     string    `json:"job_id"`
	Worker    string    `json:"worker"` // Config.Name
	Time      time.Time `json:"time"`   // when the attempt began
	Unspent   bool      `json:"unspent,omitzero"`
}

// DecodeMarker returns the marker in a message from [MarkerTopic]. It ignores
// fields that it does not know, and does not ack.
func DecodeMarker(msg *message.Message) (Marker, error) {
	marker, err := decode[Marker](msg.Payload, version1)
	if err != nil {
		return Marker{}, fmt.Errorf("worker: decode marker %s: %w", msg.UUID, err)
	}
	return marker.Body, nil
}

func encodeMarker(m Marker) (*message.Message, error) {
	id := m.AttemptID
	if m.Unspent {
		id += "-unspent" // a broker may drop a repeated UUID
	}
	return encode(id, version1, m, lenient)
}

// Unbilled returns the attempts that began and that nothing has closed: they are
// still running, or their worker died and their cost is unknown. Markers and
// bills may come in any order, and more than once.
func Unbilled(markers []Marker, bills []ledger.Event) []Marker {
	skip := map[string]bool{}
	for _, bill := range bills {
		skip[bill.Metadata[AttemptIDKey]] = true
	}
	for _, m := range markers {
		if m.Unspent {
			skip[m.AttemptID] = true
		}
	}
	var open []Marker
	for _, m := range markers {
		if !skip[m.AttemptID] {
			skip[m.AttemptID] = true
			open = append(open, m)
		}
	}
	return open
}
