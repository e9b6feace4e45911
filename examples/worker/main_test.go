package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), "", &out); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(slices.Sorted(strings.Lines(out.String())), "")
	want := `acme owes 0.855 cents
order-1 {"city":"Oslo"}
order-2 {"city":"Lima"}
order-3 {"city":"Pune"}
`
	if got != want {
		t.Errorf("printed, in sorted order:\n%swant:\n%s", got, want)
	}
}
