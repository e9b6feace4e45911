package outlook

import (
	"encoding/hex"
	"testing"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
)

// example is the first example of MS-OXRTFCP.
var example, _ = hex.DecodeString("2d0000002b0000004c5a4675f1c5c7a703000a007263706731323542320af32068656c090020627705b06c647d0a800fa0")

const wrapped = `{\rtf1\ansicpg1252\fromhtml1{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}}{\*\generator X;}` + "\r\n" +
	`{\*\htmltag64 <p a="\{">}\htmlrtf {\b rich \htmlrtf0 M\'fcller \u8364?5 {\f1\'c4\'e0} \u-10178?\u-8706?\htmlrtf }\par\htmlrtf0{\*\htmltag72 </p>}}`

func composer(t *testing.T) *compose.Composer {
	return compose.New(t.Context(), compose.Request{Budget: &content.Budget{}})
}

func TestTheRichBodyGivesBackItsHTML(t *testing.T) {
	t.Parallel()
	if got := string(decompress(composer(t), example)); got != "{\\rtf1\\ansi\\ansicpg1252\\pard hello world}\r\n" {
		t.Errorf("decompressed to %q", got)
	}
	if got := unwrap(composer(t), []byte(wrapped)); got != `<p a="{">Müller €5 Да 🧾</p>` {
		t.Errorf("unwrapped to %q", got)
	}
}

func FuzzRichBody(f *testing.F) {
	f.Add(example)
	f.Add([]byte(wrapped))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got := len(decompress(composer(t), data)); got > 9*len(data) {
			t.Errorf("%d bytes gave %d", len(data), got)
		}
		unwrap(composer(t), data)
	})
}
