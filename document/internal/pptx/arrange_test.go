package pptx

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestAShortRowKeepsItsColumns(t *testing.T) {
	t.Parallel()
	at := func(left, right float64) shape { return shape{box: box{left: left, right: right}, draft: "x"} }
	first := []shape{at(0, 10), at(20, 30), at(40, 50), at(60, 70)}
	testenv.Equal(t, "under two columns", strings.Join(under(first, []shape{at(20, 30), at(60, 70)}), "|"), "|x||x")
	testenv.Equal(t, "across two columns", len(under(first, []shape{at(0, 30), at(60, 70)})), 0)
}
