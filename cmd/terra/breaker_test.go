package main

import (
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestBreaker(t *testing.T) {
	t.Parallel()
	errs := map[rune]error{
		'.': nil,
		'i': &terra.Error{Reason: terra.ReasonInvalidArguments},
		'o': &terra.Error{Reason: terra.ReasonRateLimit, Retryable: true},
		't': &terra.Error{Reason: terra.ReasonTimeout, Retryable: true},
		'f': &terra.Error{Reason: terra.ReasonOverCap},
	}
	for _, c := range []struct {
		claim, runs     string
		hasValue, stops bool
	}{
		{"bad inputs never stop it", "iiiiiiii", false, false},
		{"five outages do", "ooooo", true, true},
		{"but only in a row", "oooo.ooooioooo", true, false},
		{"timeouts stop a batch that has no value", "ttttt", false, true},
		{"and no other", "tttttttt", true, false},
		{"a fatal reason stops it at once", "f", true, true},
	} {
		b := newBreaker(t.Context())
		for _, run := range c.runs {
			b.observe(errs[run], c.hasValue)
		}
		testenv.Equal(t, c.claim, b.stopped.Err() != nil, c.stops)
	}
}
