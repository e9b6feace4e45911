package history_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func golden() []byte { return testenv.Must(os.ReadFile("testdata/conversation.v1.json")) }

func TestVersion1OpensWhole(t *testing.T) {
	h := testenv.Must(history.Decode(golden()))
	want := jsontext.Value(golden())
	testenv.Equal(t, "compacting", want.Compact(), nil)
	if got := testenv.Must(h.Encode()); !bytes.Equal(got, want) {
		t.Errorf("stored again as %s", got)
	}
	testenv.Equal(t, "turns and the pending call", fmt.Sprint(h.Turns(), len(h.Pending()), h.Pending()[0].CallID), "2 1call_2")
}

func TestADamagedValueIsRefused(t *testing.T) {
	for _, c := range []struct{ old, new, cause string }{
		{`"version": 1,`, `"version": 2, "turns": 7,`, "format version 2"},
		{`"version": 1,`, `"version": 2,`, "format version 2"},
		{`"version": 1,`, ``, "no version"},
		{`"version": 1,`, `"version": "1",`, "number as its version"},
		{"  ]\n}", ``, "not a JSON object"},
		{`"version": 1,`, `"version": 1, "tools": [],`, `"/tools" is unknown`},
		{`"type": "user", "text": "Refund`, `"type": "user", "role": "developer", "text": "Refund`, `"/items/8/role"`},
		{`"type": "assistant", "id": "msg_1"`, `"type": "developer", "id": "msg_1"`, "item 2 has an unknown type"},
		{`"type": "call", "id": "fc_2"`, `"type": "local_shell_call", "id": "fc_2"`, "item 9 has an unknown type"},
		{`data:image/png;base64,`, `file:///etc/a.png,`, "item 0 has an image"},
		{`iVBORw0K`, `JVBERi0x`, "item 0 has an image"},
		{`ggg==`, `ggg=`, "item 0 has an image"},
		{`MZXW6YTBOJRGC6TRON2XIZLTOQ`, `../../sessions/2026/thread`, "its ID"},
		{`"id": "MZXW6YTBOJRGC6TRON2XIZLTOQ",`, ``, "its ID"},
		{`"phase": "commentary"`, `"phase": "other"`, "unknown phase"},
		{`"phase": "commentary"`, `"name": "refund"`, "a field of another type"},
		{`, "encrypted": "gAAAAAB"`, ``, "without content"},
		{`"call_id": "call_1", "failed"`, `"call_id": "call_7", "failed"`, "item 4 is the result of no call"},
		{`"type": "result"`, `"type": "assistant"`, "item 4"},
		{`{"type": "user", "text": "Refund`, `{"type": "call"}, {"type": "user", "text": "Refund`, "follows a call that has no result"},
		{`"unfinished": true,`, ``, "a call of a finished turn"},
		{`"items": [`, `"items": [{"type": "assistant"},`, "does not begin"},
		{string(golden()), `{"version":1}`, "no items"},
		{string(golden()), `{"version":1,"unfinished":true,"items":[]}`, "no turn"},
	} {
		_, err := history.Decode(bytes.Replace(golden(), []byte(c.old), []byte(c.new), 1))
		if err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "order") {
			t.Errorf("with %s: error %v, want %q", c.new, err, c.cause)
		}
	}
}

func TestAMessageIsRepeatedOnlyAfterItsTurnHasFinished(t *testing.T) {
	h := history.History{}.Ask("a", nil)
	testenv.Equal(t, "turns after the same message", h.Ask("a", nil).Turns(), 1)
	testenv.Equal(t, "turns after another", h.Ask("b", nil).Turns(), 2)
	testenv.Equal(t, "turns after another image", h.Ask("a", []string{"image"}).Turns(), 2)
	h.Unfinished = false
	testenv.Equal(t, "turns after the answer", h.Ask("a", nil).Turns(), 2)
}

func TestEveryTrimmedHistoryCanBeStoredAndLeavesTheWholeAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h history.History
		turns := rapid.IntRange(0, 5).Draw(t, "turns")
		keep := rapid.IntRange(-1, 6).Draw(t, "keep")
		for range turns {
			h = h.Ask(rapid.String().Draw(t, "text"), nil)
			for range rapid.IntRange(0, 2).Draw(t, "calls") {
				h = h.With(history.Item{Kind: history.Call, CallID: "c"}, history.Item{Kind: history.Result, CallID: "c"})
			}
			h.Unfinished = false
		}
		before := testenv.Must(h.Encode())
		last, err := history.Decode(testenv.Must(h.Last(keep).Encode()))
		if err != nil || last.ID != h.ID || last.Turns() != max(0, min(turns, keep)) {
			t.Fatalf("%+v, %v", last, err)
		}
		if h.Last(keep).Ask("more", nil); !bytes.Equal(testenv.Must(h.Encode()), before) {
			t.Fatal("the history has changed")
		}
	})
}
