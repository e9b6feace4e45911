package parts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/evidence"
	"github.com/codex-terra/terra/internal/schema"
)

const settleInstructions = "A long document was read in parts. The user's message lists the values that this left open, " +
	"each with what the parts gave and where, and then shows some of those pages. " +
	"Record the value that is right for the document as a whole. " +
	"Where each part could give only its share, as of a count or a summary, combine them. " +
	"Where no part found a value, give the one that says so, such as false, 0 or an empty string, and invent nothing."

// settle has one run answer the questions, and returns the whole value with those answers.
func (r *Reader) settle(ctx context.Context, root shape, answers []answer, questions []question) ([]byte, error) {
	list, sections := r.describe(questions)
	request := Request{
		Instructions: settleInstructions,
		Schema:       root.doc.complete(root.forQuestions(questions, 0)),
	}
	retried := false
	for {
		var shown int
		request.Input, request.Images, shown = r.withSections(list, sections)
		request.Source = request.Input

		// The whole is checked within the run, which can then choose again.
		refused := make(chan *InvalidError, 1)
		request.Check = func(settled []byte) []schema.Violation {
			value, _ := join(root, answers, settled)
			invalid, ok := errors.AsType[*InvalidError](r.validate(ctx, value))
			if !ok {
				return nil
			}
			select {
			case refused <- invalid:
			default:
			}
			return invalid.Violations
		}
		settled, err := r.Run(ctx, request)
		switch {
		case err == nil:
			value, _ := join(root, answers, settled)
			return value, r.validate(ctx, value)
		case r.Classify(err) == TooLong && shown > 0:
			sections = sections[:shown/2]
		case r.Classify(err) == Passing && len(refused) > 0:
			return nil, <-refused
		case r.Classify(err) == Passing && !retried:
			retried = true
		default:
			return nil, err
		}
	}
}

// describe lists the questions with their candidates. It returns the sections that bear on
// them too, the most telling first.
func (r *Reader) describe(questions []question) (list string, sections []int) {
	found := r.locate(questions)
	var text strings.Builder
	var guesses []int
	for _, q := range questions {
		var pointer jsontext.Pointer
		for _, name := range q.path {
			pointer = pointer.AppendToken(name)
		}
		fmt.Fprintf(&text, "The value at %q:\n", pointer)
		if len(q.candidates) == 0 {
			text.WriteString("- no part found it\n")
		}
		for _, c := range q.candidates {
			where := "from " + r.Document.PartName(c.From, c.To)
			at := found[claim{c.Span, string(c.value)}]
			if len(at) == 0 {
				guesses = append(guesses, c.From, c.To-1)
			} else {
				// A value's first and last places are where a heading and a total stand.
				sections = append(sections, at[0], at[len(at)-1])
				where += ", where it stands on " + r.Document.PartName(at[0], at[0]+1)
			}
			fmt.Fprintf(&text, "- %s %s\n", c.value, where)
		}
	}
	var distinct []int
	for _, section := range append(sections, guesses...) {
		if !slices.Contains(distinct, section) {
			distinct = append(distinct, section)
		}
	}
	return text.String(), distinct
}

// A claim is a value that a part gave.
type claim struct {
	Span
	value string
}

// locate returns the sections in which each candidate stands.
func (r *Reader) locate(questions []question) map[claim][]int {
	bySpan := map[Span][]jsontext.Value{}
	for _, q := range questions {
		for _, c := range q.candidates {
			if kind := c.value.Kind(); kind == '"' || kind == '0' {
				bySpan[c.Span] = appendNew(bySpan[c.Span], c.value)
			}
		}
	}
	found := map[claim][]int{}
	for span, values := range bySpan {
		for section := span.From; section < span.To; section++ {
			input, _ := r.Document.Part(section, section+1)
			matches, _ := evidence.Find(input, []byte(encode(values))) // none, if it cannot search
			for i, m := range matches {
				if m.Quote != "" {
					c := claim{span, string(values[i])}
					found[c] = append(found[c], section)
				}
			}
		}
	}
	return found
}

// withSections adds as many of the sections as fit, and returns how many that is.
func (r *Reader) withSections(list string, sections []int) (input string, images [][]byte, shown int) {
	input = list
	for _, section := range sections {
		text, pictures := r.Document.Part(section, section+1)
		heading := "\nThis is " + r.Document.PartName(section, section+1)
		if len(pictures) > 0 {
			heading += fmt.Sprintf(". Its first image is number %d of this message", len(images)+1)
		}
		moreInput := input + heading + ":\n" + text + "\n"
		moreImages := slices.Concat(images, pictures)
		if !r.Fits(moreInput, moreImages) {
			break
		}
		input = moreInput
		images = moreImages
		shown++
	}
	return input, images, shown
}
