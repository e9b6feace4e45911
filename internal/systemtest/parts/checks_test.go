package parts_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestARuleAndMissingEvidenceAreRepaired(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(
			fake.Call("record", `{"holder":"Ann","amounts":["5","5"],"total":"15"}`),
			fake.Call("record", `{"holder":"Ann","amounts":["5","5"],"total":"10"}`),
			fake.Call("record", `{"holder":"Ann","amounts":["5","5","5"],"total":"15"}`),
			fake.Say("done"),
		))
		got, err := terra.Extract[statement](t.Context(), r.Client(), terra.Extraction{Input: "Ann: 3 x 5,00 = 15,00 €", Attempts: 3})
		if err != nil || fmt.Sprint(got.Value) != joined || got.Repairs != 2 {
			t.Fatalf("got %v after %d repairs, %v", got.Value, got.Repairs, err)
		}
		if r.Provider != nil {
			rig.Contains(t, "the first request", string(r.Provider.Requests()[0]), "sum(amounts)")
			rig.Contains(t, "the third request", string(r.Provider.Requests()[2]), "sum(amounts) is 10, total is 15", "is not in the user")
		}
	})
}

// scanned is a document of one page with a picture.
type scanned struct {
	pages
	picture []byte
	unread  bool
}

func (s scanned) Part(int, int) (string, [][]byte) { return "A logo", [][]byte{s.picture} }
func (s scanned) HasUnreadImages() bool            { return s.unread }

func TestRequiredEvidenceWithARawSchema(t *testing.T) {
	t.Parallel()
	schema := json.RawMessage(`{"type":"object","properties":{"total":{"type":"number","x-terra-evidence":"required"},"other":{}}}`)
	client := rig.OnFake(t, rig.Rounds(record(`{"total":7,"other":8}`)...)).Client()
	_, err := client.Run(t.Context(), terra.ToolRun{Input: "17.00", ToolName: "record", ToolDescription: "Record.", InputSchema: schema})
	e := rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments)
	if len(e.Violations) != 1 || e.Violations[0].Pointer != "/total" || e.Violations[0].Keyword != "evidence" {
		t.Errorf("got %v", e.Violations)
	}

	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	for _, unread := range []bool{true, false} {
		doc := scanned{pages{""}, picture.Bytes(), unread}
		_, err = terra.Extract[json.RawMessage](t.Context(), client, terra.Extraction{Document: doc, Schema: schema})
		testenv.Equal(t, "a value that only a picture can have passes", err == nil, unread)
	}
}

func TestARuleThatCannotRunCostsNothing(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, fake.Script{})
	_, err := terra.Extract[json.RawMessage](t.Context(), r.Client(), terra.Extraction{Schema: json.RawMessage(`{"x-terra-rules":["total > 0"]}`)})
	rig.Contains(t, "the error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidSchema).Message, "no field total")
	testenv.Equal(t, "processes", len(r.Server.Sessions()), 0)
}
