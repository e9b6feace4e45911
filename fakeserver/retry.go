package fakeserver

import "fmt"

// Codex retries on two levels. It repeats a request in silence after some statuses,
// and then reports an error and begins again. The fake does both, and waits much less.
type retries struct {
	silent, reported int
}

// limits returns how often Codex retries on each level after c.
func (s *appServer) limits(c complaint) retries {
	limits := retries{silent: c.silentRetries}
	if s.script.CustomProvider && c.status >= 500 {
		limits.silent = 0
	}
	if c.retried {
		limits.reported = 5
	}
	if c.retried && s.script.CustomProvider {
		limits.reported = 1
	}
	return limits
}

// failRound does what Codex does after a failed request, and reports whether that
// ended the turn.
func (s *appServer) failRound(r Round) (over bool) {
	c := complain(r, s.script.Login)
	limits := s.limits(c)
	if s.retries.silent < limits.silent {
		s.retries.silent++
		return false
	}
	s.retries.silent = 0
	if !r.hasOutput() {
		s.reportFailedRequest(r, c)
	}
	if s.retries.reported >= limits.reported {
		s.fail(c.message, c.info)
		return true
	}
	s.retries.reported++
	s.notify("error", s.inTurn(object{"willRetry": true, "error": object{
		"message":           fmt.Sprintf("Reconnecting... %d/%d", s.retries.reported, limits.reported),
		"additionalDetails": c.message,
		"codexErrorInfo":    withStatus("responseStreamDisconnected", c.shownStatus),
	}}))
	return false
}

// reportFailedRequest sends the counts and limits that come before an error.
func (s *appServer) reportFailedRequest(r Round, c complaint) {
	if r.Failure == Incomplete {
		s.thread.Total = s.thread.Total.plus(r.Usage)
		s.save()
	}
	switch {
	case r.Failure == UsageLimit:
		s.reportUsage()
		s.reportLimits(object{"primary": object{"usedPercent": 100, "resetsAt": ResetsAt}})
	case c.status == 0:
		s.reportUsage()
		s.reportLimits(object{})
	}
	if r.Failure == ContentFilter {
		s.rawItem(object{"type": "message", "role": "developer", "content": []object{
			{"type": "input_text", "text": "<content_filter_guidance>\nA filter stopped the last response.\n</content_filter_guidance>"},
		}})
	}
	if c.info == "contextWindowExceeded" {
		s.remember(func(t *pastTurn) { t.Overflowed = true })
		reset := Usage{}.breakdown()
		reset["totalTokens"] = 950_000_000
		s.sendUsage(reset, reset)
	}
}

func (s *appServer) reportLimits(limits object) {
	s.notify("account/rateLimits/updated", object{"rateLimits": limits})
}

// fail ends the turn. info is a name, or an object with a name as its one key.
func (s *appServer) fail(message string, info any) {
	turn := s.describeTurn("failed")
	turn["error"] = object{"message": message, "codexErrorInfo": info}
	s.notify("error", s.inTurn(object{"willRetry": false, "error": turn["error"]}))
	s.endTurn(turn)
}
