package review

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestAValueThatStandsTwiceIsMarkedWhereItWasFound(t *testing.T) {
	reader := document.NewReader()
	defer reader.Close() //nolint:errcheck // it only frees memory
	const text = "😀 Deposit 119.50, of which 19.50 is tax\n\n\nTotal 19.50\n"
	doc := testenv.Must(reader.Read(t.Context(), strings.NewReader(text), document.Options{}))
	var v view
	testenv.Equal(t, "error", v.findValues(doc, []byte(`{"total":19.5,"name":"Ada"}`), nil), nil)
	at := v.Places["/total"]
	testenv.Equal(t, "start and end", [2]int{at.Start, at.End}, [2]int{49, 54})
	testenv.Equal(t, "not found", strings.Join(v.NotFound, " "), "/name")
}
