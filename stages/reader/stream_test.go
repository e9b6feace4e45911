package reader_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/stages/reader"
)

func event(name, data string) string { return "|" + name + "|" + data + "||||" }

func TestStreamsReadTheSameInPiecesOfAnySize(t *testing.T) {
	for claim, c := range map[string]struct {
		framing reader.Framing
		in      string
		want    []string
	}{
		"an event has a name and data":   {reader.Events, "event: a\ndata: 1\n\ndata:2\r\n\r\n", []string{event("a", "1"), event("", "2")}},
		"lines of data are joined":       {reader.Events, "data: [1,\ndata:  2]\nevent: a\n\n", []string{event("a", "[1,\n 2]")}},
		"comments and other fields pass": {reader.Events, ": ping\n\nid: 1\nretry: 5\nevent: a\n\ndata: 1\n\n", []string{event("", "1")}},
		"a whole last event counts":      {reader.Events, "event: a\ndata: {}", []string{event("a", "{}")}},
		"a cut last event does not":      {reader.Events, "data: 1\n\nevent: a\ndata: {\n", []string{event("", "1")}},
		"each line is a value":           {reader.JSONLines, "{}\r\n\n[1]\n{}", []string{event("", "{}"), event("", "[1]"), event("", "{}")}},
		"a cut last line is dropped":     {reader.JSONLines, "{}\n{", []string{event("", "{}")}},
	} {
		for size := 1; size <= len(c.in); size++ {
			if got := read(c.framing, []byte(c.in), size); !slices.Equal(got, c.want) {
				t.Errorf("%s, in pieces of %d: got %q, want %q", claim, size, got, c.want)
			}
		}
	}
}

func TestAnEventOverTheLimitIsSkippedWhole(t *testing.T) {
	mebibyte := strings.Repeat("1", 1<<20)
	for name, long := range map[string]string{
		"one line":   "data: " + strings.Repeat(mebibyte, 8) + "\n",
		"many lines": strings.Repeat("data: "+mebibyte+"\n", 8),
	} {
		got := read(reader.Events, []byte(long+"data: rest\n\ndata: 2\n\n"), 64<<10)
		if want := []string{"message_too_large", event("", "2")}; !slices.Equal(got, want) {
			t.Errorf("%s: got %.100q", name, got)
		}
	}
}
