package review

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

// notAccepted is the first reason for review of a record that a person changed and then left.
const notAccepted = "changed, but not yet accepted"

// IsChecked reports whether a person has accepted a record, as it was or with changes.
func IsChecked(record output.Record) bool {
	return record.Reviewed != "" && !slices.Contains(record.Review, notAccepted)
}

// A batch is the records as the page's script gets them.
type batch struct {
	ID          string      `json:"id"`
	Shape       *tree.Shape `json:"shape"`
	Entries     []entry     `json:"entries"`
	NotAccepted string      `json:"notAccepted"`
}

// An entry is one record. JavaScript would round the numbers in its values, so it
// gets those as a tree or as text.
type entry struct {
	ID    string    `json:"id"`   // the browser keeps a person's work under it
	Line  string    `json:"line"` // the record in JSON Lines
	Value tree.Node `json:"value"`

	// These are the JSON of the saved record's earlier values.
	Earlier            string `json:"earlier,omitempty"`
	EarlierIfCorrected string `json:"earlierIfCorrected,omitempty"`
}

func newBatch(results *output.Results) (batch, error) {
	b := batch{Shape: tree.ShapeOf(results.Schema), NotAccepted: notAccepted}

	var ids [][]byte
	seen := map[string]int{}
	for _, record := range results.Records {
		e, err := newEntry(record)
		if err != nil {
			return batch{}, fmt.Errorf("the record of %s: %w", record.Source, err)
		}
		// A value that is corrected and later changed back must not get the old correction again.
		version := fmt.Append(nil, record.Reviewed, len(record.Earlier))
		digest := output.Digest(12, []byte(record.Source), []byte(record.Key), version, answerOf(record))
		seen[digest]++
		e.ID = fmt.Sprintf("%s-%d", digest, seen[digest])
		ids = append(ids, []byte(e.ID))
		b.Shape.Add(e.Value)
		b.Entries = append(b.Entries, e)
	}
	b.ID = output.Digest(12, ids...)
	return b, nil
}

// answerOf returns a record's value or, if the run failed, the answer that was
// refused: it is quicker to correct than to type.
func answerOf(record output.Record) jsontext.Value {
	if record.Error != nil {
		return record.Error.Value
	}
	return record.Value
}

func newEntry(record output.Record) (entry, error) {
	value, err := tree.Parse(answerOf(record))
	if err != nil {
		return entry{}, err
	}
	line, err := output.JSONLines{}.Encode(record)
	if err != nil {
		return entry{}, err
	}
	e := entry{Line: string(line), Value: value}
	e.Earlier, err = earlierJSON(record.Earlier)
	if err != nil {
		return entry{}, err
	}
	e.EarlierIfCorrected, err = earlierJSON(historyOf(record))
	return e, err
}

// historyOf returns the earlier values of a record that a person corrects. The cost
// stays on the record itself, so it is counted once.
func historyOf(record output.Record) []output.Earlier {
	record.Value = answerOf(record)
	if record.Value == nil {
		return record.Earlier
	}
	record.Cents = new("0")
	record.Usage = ""
	return record.History()
}

func earlierJSON(earlier []output.Earlier) (string, error) {
	if len(earlier) == 0 {
		return "", nil
	}
	text, err := json.Marshal(earlier, jsontext.AllowInvalidUTF8(true))
	return string(text), err
}
