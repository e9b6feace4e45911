// Package output writes the records of a batch as JSON Lines or CSV, and takes
// up a file that an earlier batch left.
//
// The file is the only state. Each record has a [Key] that says which schema
// and which content it came from, so the file can be moved, and so can the
// inputs.
package output

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// A Record is what came of one input. It has a Value or an Error.
type Record struct {
	Source string         `json:"source"`
	ID     string         `json:"id,omitempty"`
	Value  jsontext.Value `json:"value,omitzero"`
	Error  *Failure       `json:"error,omitzero"`

	// Warnings say what the input has that the model was not shown.
	Warnings []string `json:"warnings,omitempty"`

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
}

// A Key is a format version and three digests: of the schema, of the settings
// that shape an answer, and of the input.
type Key string

var keyForm = regexp.MustCompile(`^t1-[0-9a-f]{12}-[0-9a-f]{4}-[0-9a-f]{24}$`)

func (k Key) valid() bool      { return keyForm.MatchString(string(k)) }
func (k Key) schema() string   { return string(k[3:15]) }
func (k Key) settings() string { return string(k[16:20]) }
func (k Key) input() string    { return string(k[21:]) }

// NewKey returns the key of a batch, from which [Key.For] makes those of its
// inputs. The schema's spacing, and the order of its members, do not count.
func NewKey(schema jsontext.Value, settings ...[]byte) (Key, error) {
	schema = schema.Clone()
	if err := schema.Format(jsontext.ReorderRawObjects(true)); err != nil {
		return "", err
	}
	return Key("t1-" + digest(6, schema) + "-" + digest(2, settings...) + "-" + digest(12)), nil
}

// For returns the key of the input that consists of parts.
func (k Key) For(parts ...[]byte) Key { return k[:21] + Key(digest(12, parts...)) }

func digest(size int, parts ...[]byte) string {
	h := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(h, "%d:", len(part))
		h.Write(part)
	}
	return hex.EncodeToString(h.Sum(nil)[:size])
}

// A Format is [JSONLines] or [CSV].
type Format interface {
	// Encode returns a record with its line end.
	Encode(Record) ([]byte, error)

	header() []byte
	// scan yields the records of a file that is not empty, but not a last one
	// that a kill cut short. Anything else ends it with an error.
	scan(*io.SectionReader) iter.Seq2[entry, error]
	// withSource returns a scanned record under another source.
	withSource(record []byte, source string) ([]byte, error)
}

// An entry is a record's place in a file, and what resuming needs of it. The
// header of a CSV file is one without a key.
type entry struct {
	source     string
	key        Key
	ok         bool
	start, end int64
}

var (
	errForeign = errors.New("terra did not write it, or it has been edited")
	errSchema  = errors.New("it has the results of another schema")
)

func foreignAt(line int) error { return fmt.Errorf("%w (see line %d)", errForeign, line) }
