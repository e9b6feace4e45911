package usage

import "github.com/codex-terra/terra/ledger"

// progress is how far a round has come.
type progress int

const (
	silent     progress = iota // nothing of it has been seen
	producing                  // the model has output, so the round is to be paid
	finished                   // the provider's response has ended
	unreported                 // Codex has closed it without counts
)

// round is the provider request that the next update will report.
type round struct {
	progress progress
	called   bool           // it has a call, so another round follows
	early    *ledger.Counts // its counts, from a raw event
}

// pending reports whether something of the round has been seen.
func (r round) pending() bool { return r.progress != silent || r.early != nil }

// calls is what the rules on rounds need to know of the calls.
type calls struct {
	made     int
	rounds   int // that they need to have reported; an earlier call's may have had no counts
	accepted bool
	since    int // rounds reported after the latest call

	// A call belongs to the response that announced it, whenever its request comes.
	responses int            // that have ended, by the raw events
	announced map[string]int // the value of responses, by call ID
	latest    int            // the response of the latest call, or -1 once its round is over
}

func newCalls() calls { return calls{announced: map[string]int{}, latest: -1} }

// add counts a call that comes after so many rounds, and reports whether its round has had one already.
func (c *calls) add(id string, reported int) (second bool) {
	response, ok := c.announced[id]
	if !ok {
		response = c.responses
	}
	delete(c.announced, id)
	second = response == c.latest
	c.made, c.since, c.latest = c.made+1, 0, response
	c.rounds = min(c.rounds, reported) + 1
	return second
}

func (c *calls) roundOver() { c.latest = -1 }
