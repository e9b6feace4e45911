// Package output writes the records of a batch as JSON Lines or CSV, and reads
// them again: to resume the batch, or to review, export and score its results.
//
// The file is the only state of its records. Each record has a [Key] that says which schema
// and which content it came from, so the file can be moved, and so can the
// inputs.
package output

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/document"
)

// A Record is what came of one input. It has a Value or an Error.
type Record struct {
	Source string         `json:"source"`
	ID     string         `json:"id,omitempty"`
	Value  jsontext.Value `json:"value,omitzero"`
	Error  *Failure       `json:"error,omitzero"`

	// Warnings say what the input has that the model was not shown.
	Warnings []string `json:"warnings,omitempty"`

	// Evidence has an entry for each leaf of Value, under its JSON Pointer.
	Evidence map[string]Evidence `json:"evidence,omitempty"`

	// Review has the reasons why a person should look at the record. A reason
	// about one value begins with its pointer and a colon.
	Review []string `json:"review,omitempty"`

	// Reviewed is set once a person has looked at it.
	Reviewed Mark `json:"reviewed,omitempty"`

	// Model gave the answer. Records of the first format have no Model and no
	// Settings.
	Model    string    `json:"model,omitempty"`
	Settings *Settings `json:"settings,omitzero"`

	// Earlier are the values that Value took the place of, the oldest first.
	Earlier []Earlier `json:"earlier,omitempty"`

	// SameAs is the source of an identical input. The value is a copy of that
	// input's, and cost nothing.
	SameAs string `json:"same_as,omitempty"`

	// Cents is an exact decimal, or nil if the cost is unknown. Usage is empty if
	// that is the whole cost, and else "partial", "unknown" or "unpriced".
	Cents *string `json:"cents"`
	Usage string  `json:"usage,omitempty"`

	Key Key `json:"key"`
}

// A Failure is why an input has no value.
type Failure struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`

	// Value is the model's last answer, if that was JSON but broke the schema.
	Value jsontext.Value `json:"value,omitzero"`
}

// Evidence says whether and where a value stands in its source.
type Evidence struct {
	Match string `json:"match"`          // "exact", "close", "none" or "unchecked"
	File  string `json:"file,omitempty"` // the attachment, if it is in one
	Page  int    `json:"page,omitzero"`
	Quote string `json:"quote,omitempty"`

	// Boxes are left, top, right and bottom, in fractions of the page. CSV leaves
	// them out, since a spreadsheet's cell holds little.
	Boxes [][4]float64 `json:"boxes,omitempty"`
}

// A Mark is what a person made of a record.
type Mark string

// The marks.
const (
	Accepted  Mark = "accepted"
	Corrected Mark = "corrected"
)

// Settings are the flags that a record was made with. They lead back to its
// schema and its source. An empty field stands for the flag's default.
type Settings struct {
	// Schema is the path of the schema's file. It and the record's source are
	// relative to Folder, and Folder is relative to the folder of the results.
	Schema string `json:"schema,omitempty"`
	Folder string `json:"folder,omitempty"`

	Provider     string `json:"provider,omitempty"`
	Effort       string `json:"effort,omitempty"`
	Instructions string `json:"instructions,omitempty"` // a digest of them

	Pages    string            `json:"pages,omitempty"`
	Pictures document.Pictures `json:"pictures,omitzero"`
	Encoding string            `json:"encoding,omitempty"`

	Rows    bool     `json:"rows,omitzero"`
	Columns []string `json:"columns,omitempty"`
	ID      string   `json:"id,omitempty"`
}

// Reading returns the options that the source was read with, but for the
// password. Nil settings give the defaults.
func (s *Settings) Reading() document.Options {
	if s == nil {
		return document.Options{}
	}
	return document.Options{Pages: s.Pages, Pictures: s.Pictures, Encoding: s.Encoding}
}

// Earlier is a value that a record once had, with what made it and its cost.
type Earlier struct {
	Value    jsontext.Value `json:"value"`
	Reviewed Mark           `json:"reviewed,omitempty"`
	Model    string         `json:"model,omitempty"`
	Settings *Settings      `json:"settings,omitzero"`
	Cents    *string        `json:"cents"`
	Usage    string         `json:"usage,omitempty"`
}

// History returns the Earlier of a record that takes r's place.
func (r Record) History() []Earlier {
	last := Earlier{Value: r.Value, Reviewed: r.Reviewed, Model: r.Model, Settings: r.Settings, Cents: r.Cents, Usage: r.Usage}
	return append(append([]Earlier(nil), r.Earlier...), last)
}
