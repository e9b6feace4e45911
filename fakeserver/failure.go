package fakeserver

const retiredMessage = "The requested model has been retired."

// failRound ends the turn as Codex does for the round's failure.
func (s *appServer) failRound(r Round) {
	withStatus := func(name string, status int) object { return object{name: object{"httpStatusCode": status}} }
	switch r.Failure {
	case Unauthorized:
		s.fail("unexpected status 401 Unauthorized", withStatus("httpConnectionFailed", 401))
	case UsageLimit:
		s.reportUsage()
		s.notify("account/rateLimits/updated", object{"rateLimits": object{"primary": object{"usedPercent": 100, "resetsAt": ResetsAt}}})
		s.fail("the usage limit is reached", "usageLimitExceeded")
	case RateLimit:
		s.fail("exceeded retry limit, last status: 429", withStatus("responseTooManyFailedAttempts", 429))
	case Retired:
		s.fail(retiredMessage, "other")
	case Overloaded:
		s.reportUsage()
		s.fail("the model is at capacity", "serverOverloaded")
	case ContextExceeded:
		s.remember(func(t *pastTurn) { t.Overflowed = true })
		reset := Usage{}.breakdown()
		reset["totalTokens"] = 950_000_000
		s.sendUsage(reset, reset)
		s.fail("no room is left in the context window", "contextWindowExceeded")
	case Incomplete:
		s.thread.Total = s.thread.Total.plus(r.Usage)
		s.save()
		s.reportUsage()
		s.fail("Incomplete response returned, reason: max_output_tokens", "other")
	default:
		s.retry("the provider answered 500")
		s.fail("the provider answered 500", "internalServerError")
	}
}

func (s *appServer) retry(cause string) {
	s.notify("error", s.inTurn(object{"willRetry": true, "error": object{
		"message": "Reconnecting... 1/1", "additionalDetails": cause,
		"codexErrorInfo": object{"responseStreamDisconnected": object{"httpStatusCode": nil}},
	}}))
}

// fail ends the turn. info is a name, or an object with a name as its one key.
func (s *appServer) fail(message string, info any) {
	turn := s.describeTurn("failed")
	turn["error"] = object{"message": message, "codexErrorInfo": info}
	s.notify("error", s.inTurn(object{"willRetry": false, "error": turn["error"]}))
	s.endTurn(turn)
}
