package evidence_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/codex-terra/terra/evidence"
)

// A labelled document has the values that people found in it, and a near miss for each.
type labelled struct {
	ID, Text    string
	True, Wrong json.RawMessage
}

type share struct{ found, all int }

func (s share) percent() float64 { return 100 * float64(s.found) / float64(s.all) }

// add counts the values that are found, and logs those whose result is not the wanted one.
func (s *share) add(t *testing.T, doc labelled, values json.RawMessage, want bool) {
	matches, err := evidence.Find(doc.Text, values)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range matches {
		if m.Kind == evidence.Unchecked {
			continue
		}
		s.all++
		found := m.Kind != evidence.None
		if found {
			s.found++
		}
		if found != want {
			t.Logf("%s %s: %s %q", doc.ID, m.Pointer, m.Kind, m.Quote)
		}
	}
}

// The matching was tuned on the first, third, fifth... document of each file.
func TestPublicData(t *testing.T) {
	t.Parallel()
	folder := os.Getenv("TERRA_EVIDENCE_DATA")
	if folder == "" {
		t.Skip("TERRA_EVIDENCE_DATA names no folder of labelled documents")
	}
	for half, name := range []string{"tuned", "held out"} {
		t.Run(name, func(t *testing.T) {
			var right, wrong share
			for _, file := range []string{"receipts.jsonl", "contracts.jsonl"} {
				for i, doc := range readLabelled(t, filepath.Join(folder, file)) {
					if i%2 == half {
						right.add(t, doc, doc.True, true)
						wrong.add(t, doc, doc.Wrong, false)
					}
				}
			}
			t.Logf("found %d of %d true values, and %d of %d near misses", right.found, right.all, wrong.found, wrong.all)
			if right.all == 0 || right.percent() < 99 || wrong.percent() > 1 {
				t.Errorf("found %.1f%% and %.1f%%, want at least 99%% and at most 1%%", right.percent(), wrong.percent())
			}
		})
	}
}

func readLabelled(t *testing.T, path string) (docs []labelled) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	for dec := json.NewDecoder(file); dec.More(); {
		var doc labelled
		if err := dec.Decode(&doc); err != nil {
			t.Fatal(err)
		}
		docs = append(docs, doc)
	}
	return docs
}
