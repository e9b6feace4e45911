package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/ledger"
)

// A task is what a batch does with each input.
type task struct {
	client   *terra.Client
	request  terra.Extraction // but for the input
	schema   []byte
	hasRules bool

	// What every record of the batch says of how it was made.
	model    string
	settings *output.Settings
	key      output.Key
}

// An answer is what a run brought. One that failed has a cost too.
type answer struct {
	value    jsontext.Value
	warnings []string
	evidence map[string]output.Evidence
	review   []string
	model    string // of the last try
	cost     cost
	earlier  cost // of the parts that an earlier batch read
}

func (c *extractCommand) task() (*task, error) {
	schema, err := readSchema(c.Schema)
	if err != nil {
		return nil, err
	}
	instructions, err := c.instructions()
	if err != nil {
		return nil, err
	}
	t := &task{schema: schema, hasRules: bytes.Contains(schema, []byte(`"x-terra-rules"`)), model: c.Provider.model()}
	t.request = terra.Extraction{
		Schema:       schema,
		Instructions: string(instructions),
		Fallbacks:    c.Fallbacks,
		Attempts:     c.Attempts,
		Labels:       c.Labels,
	}
	if c.Out != "" {
		t.request.PartsFolder = output.PartsFolder(c.Out)
	}
	if c.MaxCents.set {
		t.request.Cap = terra.NewCap(c.MaxCents.Decimal)
	}
	instructions = output.Normalize(instructions)
	t.settings = c.settings(instructions)
	t.key, err = output.NewKey(schema, instructions, keySettings(t.model, t.settings))
	return t, err
}

func (c *extractCommand) instructions() ([]byte, error) {
	if c.InstructionsFile != "" {
		return readText("--instructions-file", c.InstructionsFile)
	}
	return []byte(c.Instructions), checkText("the instructions", []byte(c.Instructions))
}

func (c *extractCommand) settings(instructions []byte) *output.Settings {
	s := &output.Settings{
		Schema:   filepath.ToSlash(c.Schema),
		Effort:   c.Provider.Effort,
		Pages:    c.Reading.Pages,
		Pictures: c.Reading.Pictures,
		Encoding: c.Reading.Encoding,
		Rows:     c.Reading.Rows,
		Columns:  c.Reading.Columns,
		ID:       c.Reading.ID,
	}
	if name := c.Provider.name(); name != codexProvider {
		s.Provider = name
	}
	if c.Out != "" {
		s.Folder = output.Folder(c.Out)
	}
	if len(instructions) > 0 {
		s.Instructions = output.Digest(6, instructions)
	}
	return s
}

// keySettings returns the settings that shape an answer, for the key. The
// defaults give what they gave in the first format, whose pictures were "scans",
// so that its records do not count as made with other settings.
func keySettings(model string, s *output.Settings) []byte {
	pictures := s.Pictures.String()
	switch s.Pictures {
	case document.Auto:
		pictures = "scans"
	case document.Scans:
		pictures = "only scans"
	default:
	}
	settings := []string{model, s.Effort, s.Pages, pictures}
	if s.Provider != "" || s.Encoding != "" {
		settings = append(settings, s.Provider, s.Encoding)
	}
	return fmt.Appendf(nil, "%q", settings)
}

func (t *task) extraction(doc document.Document) terra.Extraction {
	request := t.request
	request.Document = doc
	return request
}

func (t *task) run(ctx context.Context, _ string, doc document.Document) (answer, error) {
	result, err := terra.Extract[json.RawMessage](ctx, t.client, t.extraction(doc))
	a := answer{
		value:    jsontext.Value(result.Value),
		warnings: doc.Warnings,
		model:    cmp.Or(modelOf(result.Bills), modelOf(result.EarlierBills)),
		cost:     costOf(result.Bills),
		earlier:  costOf(result.EarlierBills),
	}
	if e, ok := errors.AsType[*terra.Error](err); ok {
		a.model = modelOf(e.Bills)
		a.cost = costOf(e.Bills)
		if e.ArgumentsValid && !isFatal(err) {
			// The answer is paid for, whatever went wrong after it.
			a.value = jsontext.Value(e.Arguments)
			err = nil
		}
	}
	if err != nil {
		return a, err
	}
	a.evidence, a.review = examine(doc, a.value, t.schema)
	if result.Repairs > 0 && t.hasRules {
		// A model can satisfy a rule by bending a number that it had read right.
		a.review = append(a.review, "the first answer broke the schema or its rules, and was repaired")
	}
	return a, nil
}

// modelOf returns the model that answered last, or "" if none did.
func modelOf(bills []ledger.Event) string {
	if len(bills) == 0 {
		return ""
	}
	last := bills[len(bills)-1]
	return cmp.Or(last.ServedModel, last.Source)
}
