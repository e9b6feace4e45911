package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/shopspring/decimal"
)

// Completeness says how much of a run's cost an event has exactly.
type Completeness string

// The values of [Completeness].
const (
	Complete Completeness = "complete" // every request was reported or refused
	Partial  Completeness = "partial"  // the usage is real, but there may have been more
	Unknown  Completeness = "unknown"  // nothing was reported; Usage is empty
)

// The values of [Event.Mode], for a run that was asked to take one round.
const (
	ModeOutputSchema = "output_schema" // the provider enforced the schema on the model's message
	ModeStoppedTool  = "stopped_tool"  // the model called a tool, and the turn was stopped there
)

// The values of [Event.Outcome] that are not the reason of an error.
const (
	OutcomeOK = "ok" // the run succeeded

	// OutcomeAbandoned marks an entry that was closed because its lease ran out.
	// If its process was only slow, a later event with the same ID replaces it.
	OutcomeAbandoned = "abandoned"

	// OutcomeWithdrawn marks the bill of zero that replaces an abandoned one, if its
	// run then ended without spending anything.
	OutcomeWithdrawn = "withdrawn"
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
	ID        string `json:"id"`        // unique; a redelivered event keeps it
	Source    string `json:"source"`    // the model
	Operation string `json:"operation"` // "run tool" or "run turn"
	Usage     Usage  `json:"usage"`     // what the provider reported, and its exact price

	Time     time.Time     `json:"time"` // when the run began
	Duration time.Duration `json:"-"`

	Labels   map[string]string `json:"labels,omitempty"`   // for budgets and statements
	Metadata map[string]string `json:"metadata,omitempty"` // carried only: job IDs, trace context

	ThreadID     string       `json:"thread_id,omitempty"` // Codex's, if it had named them
	TurnID       string       `json:"turn_id,omitempty"`
	Outcome      string       `json:"outcome"` // OutcomeOK, or the reason of the run's error
	Completeness Completeness `json:"completeness"`
	Rounds       []Counts     `json:"rounds,omitempty"`      // one for each request that was reported
	PriceTable   string       `json:"price_table,omitempty"` // its name and date; empty if the model is unpriced

	Login    Login  `json:"login,omitempty"`    // empty if unknown
	Mode     string `json:"mode,omitempty"`     // the way that a one-round run took
	Provider string `json:"provider,omitempty"` // "codex", "openai" or "ollama"; empty in older bills

	// ServedModel is set if the provider served another model than Source. The rounds
	// are then priced as this one.
	ServedModel string `json:"served_model,omitempty"`

	// LostRequests counts the requests that the provider accepted and never reported.
	// EstimatedCents is what they are thought to have cost. It counts against budgets,
	// and is never part of Usage.
	LostRequests   int             `json:"lost_requests,omitzero"`
	EstimatedCents decimal.Decimal `json:"-"`
}

// cost returns what e counts for under a budget.
func (e Event) cost() decimal.Decimal {
	cents, _ := e.Usage.Cents()
	if e.EstimatedCents.IsZero() {
		return cents
	}
	return cents.Add(e.EstimatedCents)
}

func (e Event) requests() int { return len(e.Rounds) + e.LostRequests }

// replaces reports whether e, which has the ID of old, is more than a repeat of it.
func (e Event) replaces(old *Event) bool {
	return old.Outcome == OutcomeAbandoned && (e.Outcome != OutcomeAbandoned || len(e.Rounds) > len(old.Rounds))
}

// withdrawn returns e as the bill of a run that spent nothing.
func (e Event) withdrawn() *Event {
	e.Outcome = OutcomeWithdrawn
	e.Completeness = Complete
	e.Usage = Usage{InputTokens: {}, CachedInputTokens: {}, OutputTokens: {}, ReasoningTokens: {}}
	e.EstimatedCents = decimal.Zero
	return &e
}

func (e Event) clone() Event {
	e.Usage = maps.Clone(e.Usage)
	e.Labels = maps.Clone(e.Labels)
	e.Metadata = maps.Clone(e.Metadata)
	e.Rounds = slices.Clone(e.Rounds)
	return e
}

// filled returns a copy of e with what [Ledger.Record] fills in.
func (e Event) filled() *Event {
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
	return &e
}
