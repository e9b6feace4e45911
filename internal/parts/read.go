package parts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/schema"
)

// parallel is how many parts of one document are read at a time.
const parallel = 4

const (
	partInstructions = "The user's message is one part of a longer document. The other parts are read separately. " +
		"Record only what this part says, and give null for any value that it does not state. " +
		"In a list, record every item that begins in this part, in order, even if it equals another. " +
		"Leave out the rest of an item that began in an earlier part, and do not take a repeated heading " +
		"or a sum that is carried forward for an item."
	repairInstructions = " The message ends with the faults that were found when the parts were first joined. " +
		"They may lie in another part. Read this one again with care, and record only what it says."
)

// An answer is what one part says.
type answer struct {
	Span
	value jsontext.Value
}

type outcome struct {
	answer
	err error
}

// readParts returns answers that cover the spans, in the document's order.
//
// A part that fails for a passing reason waits for the others and then goes alone, since
// their number may have been the cause. After a final failure no part starts, but those in
// flight finish: they are paid for, and only then are their bills exact.
func (r *Reader) readParts(ctx context.Context, spans []Span, partSchema []byte, faults []schema.Violation) ([]answer, error) {
	var (
		answers  []answer
		waiting  = slices.Clone(spans)
		failed   []Span
		retrying bool
		running  int
		final    error
	)
	outcomes := make(chan outcome)
	for {
		if running == 0 && len(waiting) == 0 {
			waiting = failed
			failed = nil
			retrying = true
		}
		for final == nil && len(waiting) > 0 && (running == 0 || running < parallel && !retrying) {
			span := waiting[0]
			waiting = waiting[1:]
			request := r.partRequest(span, partSchema, faults)
			running++
			go func() {
				value, err := r.Run(ctx, request)
				outcomes <- outcome{answer{span, value}, err}
			}()
		}
		if running == 0 {
			break
		}

		o := <-outcomes
		running--
		switch {
		case o.err == nil:
			answers = append(answers, o.answer)
		case r.Classify(o.err) == TooLong && o.canSplit():
			waiting = append(o.halves(), waiting...)
		case r.Classify(o.err) == Passing && !retrying && ctx.Err() == nil:
			failed = append(failed, o.Span)
		case final == nil:
			final = o.err
		}
	}
	slices.SortFunc(answers, func(a, b answer) int { return a.From - b.From })
	return answers, final
}

func (r *Reader) partRequest(span Span, partSchema []byte, faults []schema.Violation) Request {
	input, images := r.Document.Part(span.From, span.To)
	request := Request{Input: input, Images: images, Source: input, Instructions: partInstructions, Schema: partSchema, Span: span}
	switch {
	case span.From == 0:
		request.Instructions += " This is the first part."
	case span.To == r.Document.Sections():
		request.Instructions += " This is the last part."
	}
	if len(faults) > 0 {
		request.Again = true
		request.Instructions += repairInstructions
		request.Input += describeFaults(faults)
	}
	return request
}

// describeFaults words violations for the input. They quote the document, so they have no
// place in the instructions.
func describeFaults(faults []schema.Violation) string {
	const mostFaults = 10
	var text strings.Builder
	text.WriteString("\n\nFaults in the joined value:")
	for _, fault := range faults[:min(len(faults), mostFaults)] {
		fmt.Fprintf(&text, "\n- at %.200q: %s", fault.Pointer, fault.Message)
	}
	return text.String()
}
