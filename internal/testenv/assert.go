package testenv

import (
	"fmt"
	"testing"
	"testing/synctest"
)

// Equal fails the test, and goes on, if got is not want.
func Equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s = %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Must returns v, or panics with err.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Bubble is a subtest on synctest's clock, where a sleep takes no time and a call
// that blocks for ever fails at once.
func Bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}
