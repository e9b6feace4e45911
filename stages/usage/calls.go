package usage

// calls is what the rules on rounds need to know of the calls.
type calls struct {
	made     int
	rounds   int // that they need to have reported; an earlier call's may have had no counts
	accepted bool
	since    int // rounds reported after the latest call

	// A call belongs to the response that announced it, whenever the call itself comes.
	responses int            // that have ended
	announced map[string]int // the value of responses, by call ID
	latest    int            // the response of the latest call, or -1 once its round is over
}

func newCalls() calls { return calls{announced: map[string]int{}, latest: -1} }

// add counts a call that comes after so many rounds. It reports whether the call's
// round has had one already.
func (c *calls) add(id string, reported int) (second bool) {
	response, ok := c.announced[id]
	if !ok {
		response = c.responses
	}
	delete(c.announced, id)
	second = response == c.latest
	c.made++
	c.since = 0
	c.latest = response
	c.rounds = min(c.rounds, reported) + 1
	return second
}

func (c *calls) roundOver() { c.latest = -1 }
