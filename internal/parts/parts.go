// Package parts extracts one value from a document that is too long for one run. It reads
// the parts side by side, joins their answers, and has one more run settle what they leave
// open. It knows no model: its caller makes each run.
package parts

import (
	"context"
	"errors"
	"fmt"

	"github.com/codex-terra/terra/internal/schema"
)

// Document is a text with images that can be cut between its sections.
type Document interface {
	Sections() int
	Part(from, to int) (input string, images [][]byte)
	PartName(from, to int) string
}

// A Request is one run.
type Request struct {
	Input  string // untrusted
	Images [][]byte
	// Source is the text in which the answer's evidence must stand.
	Source string
	// Instructions are added to the caller's. They have no text of the document.
	Instructions string
	// Schema is empty for the whole document, which goes with the caller's schema and check.
	// In any other, null means the same as a missing property.
	Schema []byte
	// Check, unless nil, is a further check of an answer that Schema accepts.
	Check func(answer []byte) []schema.Violation
	// Span is the part that is read. It is zero in any other run.
	Span Span
	// Again is set for a part that is read once more, because the joined value was invalid.
	Again bool
}

// A Failure is what can be done about the error of a run.
type Failure int

const (
	// Final ends the reading.
	Final Failure = iota
	// Passing may not happen a second time.
	Passing
	// TooLong calls for smaller parts.
	TooLong
)

// A Reader reads one document.
type Reader struct {
	Document Document
	Schema   *schema.Schema
	// Check, unless nil, is a further check of a whole value that Schema accepts. Its calls
	// do not overlap.
	Check func(value []byte) []schema.Violation
	// Repair has the parts read once more if their joined value is invalid.
	Repair bool

	// Fits reports whether one run can take an input.
	Fits func(input string, images [][]byte) bool
	// Run returns a valid answer. Its calls overlap.
	Run      func(context.Context, Request) ([]byte, error)
	Classify func(error) Failure
}

// InvalidError is a joined value that the schema or the check refuses.
type InvalidError struct {
	Value      []byte
	Violations []schema.Violation
}

func (e *InvalidError) Error() string {
	return "the value that was joined from the parts is invalid: " + schema.Summary(e.Violations)
}

// ErrSchema is wrapped by the error for a schema that has no form for a part.
var ErrSchema = errors.New("the document must be read in parts, and its schema cannot be")

// Read returns the document's valid value, starting from the spans of [Plan]. No run is in
// flight when it returns. The error is that of a run, that of ctx, an [*InvalidError]
// or an [ErrSchema].
func (r *Reader) Read(ctx context.Context, spans []Span) ([]byte, error) {
	if len(spans) == 1 {
		input, images := r.Document.Part(spans[0].From, spans[0].To)
		value, err := r.Run(ctx, Request{Input: input, Images: images, Source: input})
		if err == nil || r.Classify(err) != TooLong || !spans[0].canSplit() {
			return value, err
		}
		spans = spans[0].halves()
	}

	root := shapeOfRoot(r.Schema.Original)
	partSchema := root.doc.complete(root.forPart())
	if _, err := schema.Compile(ctx, partSchema); err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: %w", ErrSchema, err)
	}
	answers, err := r.readParts(ctx, spans, partSchema, nil)
	if err != nil {
		return nil, err
	}
	value, err := r.conclude(ctx, root, answers)
	invalid, isInvalid := errors.AsType[*InvalidError](err)
	if !isInvalid || !r.Repair || invalid.Violations[0].Keyword == schema.Panicked {
		return value, err
	}

	spans = nil
	for _, a := range answers {
		spans = append(spans, a.Span)
	}
	if answers, err = r.readParts(ctx, spans, partSchema, invalid.Violations); err != nil {
		return nil, err
	}
	return r.conclude(ctx, root, answers)
}

// conclude makes one valid value of the parts' answers.
func (r *Reader) conclude(ctx context.Context, root shape, answers []answer) ([]byte, error) {
	value, questions := join(root, answers, nil)
	if len(questions) > 0 {
		return r.settle(ctx, root, answers, questions)
	}
	if err := r.validate(ctx, value); err != nil {
		return nil, err
	}
	return value, nil
}

func (r *Reader) validate(ctx context.Context, value []byte) error {
	violations, err := r.Schema.Validate(ctx, value)
	if err != nil {
		return err
	}
	if len(violations) == 0 && r.Check != nil {
		violations = r.Check(value)
	}
	if len(violations) > 0 {
		return &InvalidError{value, violations}
	}
	return nil
}
