// Package evidence finds each value of a result in the text that it was taken from.
// It calls no model and costs no tokens.
//
// A value is looked for by its type: 1234.5 is found in "1.234,50 €", and 2014-05-20 in
// "the 20th day of May, 2014". Letters may differ a little. Digits may not, and are never
// found as part of a longer number.
//
// A value that is found can still be the wrong one, such as a subtotal given as the total.
package evidence

import (
	"fmt"
	"math"
)

// Kind says how a value stands in the source.
type Kind string

const (
	// Exact is the same number, date or time in any notation, or the same words in any
	// case and with any punctuation between them.
	Exact Kind = "exact"
	// Close has the same digits, but differs in a few letters, in its sign or in its layout.
	Close Kind = "close"
	// None is a value that the source does not have.
	None Kind = "none"
	// Unchecked is a value that need not stand in the source: a boolean, null, an empty
	// string, an enum, a derived field, or one that may come from a page with no text.
	Unchecked Kind = "unchecked"
)

// Match is the evidence for one value.
type Match struct {
	// Pointer is the value's JSON Pointer, such as "/lines/0/amount".
	Pointer string
	Kind    Kind
	// Start and End are byte offsets in the source, and Quote is the text between them.
	// They are set only for Exact and Close.
	Start, End int
	Quote      string
	// Required reports that the schema demands evidence for this value.
	Required bool
}

// An Option tells [Find] more about the value or its source.
type Option func(*settings)

type settings struct {
	schema      []byte
	unreadPages bool
}

// WithSchema gives the value's JSON Schema. Enums, and fields with
// "x-terra-evidence": "derived", are then Unchecked. An empty schema changes nothing.
func WithSchema(schema []byte) Option {
	return func(s *settings) { s.schema = schema }
}

// WithUnreadPages says whether the model also saw a page whose text the source lacks, such
// as a scan. If so, a value that is not found is Unchecked instead of None.
func WithUnreadPages(unread bool) Option {
	return func(s *settings) { s.unreadPages = unread }
}

// maxSourceBytes keeps offsets within 32 bits, even where folding makes a text longer.
const maxSourceBytes = math.MaxInt32 / 8

// Find returns a Match for each string, number, boolean and null in value, in the value's
// own order. A json.RawMessage or a []byte is read as JSON; any other value is read as
// encoding/json writes it.
//
// Where a value stands several times, Find prefers the place near its field's name and
// near the other values of its object.
func Find(source string, value any, options ...Option) ([]Match, error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("evidence: the source has %d bytes, and the limit is %d", len(source), maxSourceBytes)
	}
	leaves, err := leavesOf(value, s.schema)
	if err != nil {
		return nil, fmt.Errorf("evidence: %w", err)
	}

	search := newSearch(withoutCounters(source), leaves)
	for _, l := range leaves {
		if l.checked {
			l.places = search.placesOf(l)
		}
	}
	choosePlaces(search, leaves)

	matches := make([]Match, len(leaves))
	for i, l := range leaves {
		m := Match{Pointer: l.pointer, Kind: None, Required: l.required}
		switch {
		case l.chosen != nil:
			m.Kind = l.chosen.kind
			m.Start = l.chosen.start
			m.End = l.chosen.end
			m.Quote = source[m.Start:m.End]
		case !l.checked || s.unreadPages:
			m.Kind = Unchecked
		}
		matches[i] = m
	}
	return matches, nil
}
