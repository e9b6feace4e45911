package terra

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/parts"
	"github.com/codex-terra/terra/ledger"
)

// keptPartVersion is the version of a kept part's file.
const keptPartVersion = 1

// A keptPart is a part's answer, with the runs that it took.
type keptPart struct {
	Version int            `json:"version"`
	Span    parts.Span     `json:"span"`
	Answer  jsontext.Value `json:"answer"`
	Repairs int            `json:"repairs"`
	Bills   []ledger.Event `json:"bills"`
}

// keptParts are one document's files within [Extraction.PartsFolder]. The zero value
// keeps nothing.
type keptParts struct {
	folder  string
	earlier map[parts.Span]keptPart // what earlier calls left there
}

// planParts cuts a document into the spans that its runs get, and finds those that are done.
func (c *Client) planParts(e Extraction, whole plan, size runSize) ([]parts.Span, keptParts) {
	spans := parts.Plan(e.Document, size.fits)
	if e.PartsFolder == "" || e.Document.Sections() <= 1 {
		return spans, keptParts{}
	}
	kept := loadParts(filepath.Join(e.PartsFolder, c.digestOfReading(e, whole, spans)))
	return parts.CutAround(spans, slices.Collect(maps.Keys(kept.earlier))), kept
}

// digestOfReading covers all that shapes the answers of a document's parts.
func (c *Client) digestOfReading(e Extraction, whole plan, spans []parts.Span) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %v", []string{
		cmp.Or(e.Model, c.config.Model), cmp.Or(e.ReasoningEffort, c.config.ReasoningEffort),
		c.config.BaseInstructions, e.Instructions, string(whole.tools[0].InputSchema),
	}, spans)
	for _, span := range spans {
		input, images := e.Document.Part(span.From, span.To)
		for _, data := range append([][]byte{[]byte(input)}, images...) {
			_, _ = fmt.Fprintf(hash, "%d:", len(data))
			hash.Write(data)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// loadParts passes over a file that it cannot use, such as one that a kill cut short
// or that a newer release wrote. That part is read again.
func loadParts(folder string) keptParts {
	kept := keptParts{folder: folder, earlier: map[parts.Span]keptPart{}}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		var part keptPart
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil || json.Unmarshal(content, &part) != nil {
			continue
		}
		if part.Version == keptPartVersion && part.Answer != nil {
			kept.earlier[part.Span] = part
		}
	}
	return kept
}

func (k keptParts) has(span parts.Span) bool { return k.earlier[span].Answer != nil }

func (k keptParts) save(part keptPart) error {
	if k.folder == "" {
		return nil
	}
	part.Version = keptPartVersion
	content, err := json.Marshal(part)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(k.folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(k.folder, fmt.Sprintf("%d-%d.json", part.Span.From, part.Span.To)), content, 0o600)
}

func (k keptParts) remove() {
	if k.folder != "" {
		_ = os.RemoveAll(k.folder) // what stays only saves a later call its runs
	}
}
