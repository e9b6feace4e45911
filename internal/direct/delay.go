package direct

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// longestDelay keeps an absurd Retry-After from overflowing.
const longestDelay = 24 * time.Hour

// retryAfter reads the delay that a provider asks for. header may be nil.
func retryAfter(header http.Header) (_ time.Duration, named bool) {
	inUnits := func(text string, unit time.Duration) (time.Duration, bool) {
		n, err := strconv.ParseFloat(text, 64)
		valid := err == nil && n >= 0
		return time.Duration(min(n*float64(unit), float64(longestDelay))), valid
	}
	if delay, ok := inUnits(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return delay, true
	}
	if delay, ok := inUnits(header.Get("Retry-After"), time.Second); ok {
		return delay, true
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	return min(max(0, time.Until(date)), longestDelay), err == nil
}

// spokenDelay matches OpenAI's "try again in 1m2.5s" and Azure's "retry after 45 seconds".
var spokenDelay = regexp.MustCompile(`(?:try again in|retry after) (?:((?:[\d.]+(?:ms|h|m|s))+)|(\d+) second)`)

// delayIn reads the delay in a provider's message. A limit that comes in the stream may
// be too late for a header.
func delayIn(message string) (_ time.Duration, named bool) {
	match := spokenDelay.FindStringSubmatch(message)
	if match == nil {
		return 0, false
	}
	delay, err := time.ParseDuration(cmp.Or(match[1], match[2]+"s"))
	return min(delay, longestDelay), err == nil
}
