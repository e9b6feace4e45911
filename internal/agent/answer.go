package agent

import (
	"context"
	"reflect"
	"strings"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
	"github.com/codex-terra/terra/internal/typed"
	"github.com/codex-terra/terra/pipeline"
)

// Text returns the partial answers among items and the last final one, as paragraphs.
func Text(items []history.Item) string {
	var parts, final []string
	for _, item := range items {
		switch {
		case item.Kind != history.Assistant || item.Discarded || item.Phase == history.Commentary:
		case item.Phase == history.PartialAnswer:
			parts = append(parts, item.Text)
		default:
			final = []string{item.Text}
		}
	}
	return strings.Join(append(parts, final...), "\n\n")
}

// refusals returns a stage that fails a turn whose last message never ends. That is
// how a refusal shows: Codex begins the message, cannot read it, and completes the turn.
func refusals() pipeline.Stage {
	open := false
	return func(m pipeline.Msg, emit func(pipeline.Msg)) {
		switch m := m.(type) {
		case flow.MessageStart:
			open = true
		case flow.MessageEnd, pipeline.Retry:
			open = false
		case pipeline.End:
			if open && m.Completed {
				emit(pipeline.Failf(fault.Refusal, "the model refused to answer"))
			}
		}
		emit(m)
	}
}

// Answer is a value that the turn's last message must fill.
type Answer struct {
	form  *strict.Form
	parse func(context.Context, []byte) ([]schema.Violation, error)
}

// AnswerInto returns the answer that fills value.
func AnswerInto[T any](value *T) (*Answer, error) {
	shape, err := typed.StrictShapeOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	form, err := strict.Of(shape.Schema, strict.Options{NullIsAbsent: true})
	return &Answer{form: form, parse: func(ctx context.Context, answer []byte) ([]schema.Violation, error) {
		return shape.Parse(ctx, answer, value)
	}}, err
}

// stage checks the answer within the chain, so that the bill has the verdict.
func (a *Answer) stage(ctx context.Context, p *flow.Policy) pipeline.Stage {
	var text pipeline.Answer
	return func(m pipeline.Msg, emit func(pipeline.Msg)) {
		switch m := m.(type) {
		case pipeline.Answer:
			text = m
		case pipeline.End:
			if !m.Completed {
				break
			}
			if failure := a.check(ctx, p, a.form.Restore([]byte(text))); failure != nil {
				emit(failure)
			}
		}
		emit(m)
	}
}

func (a *Answer) check(ctx context.Context, p *flow.Policy, answer []byte) *pipeline.Failure {
	var violations []schema.Violation
	var parseErr error
	// If the context has ended, that is the verdict already.
	if err := p.Callers.Do(ctx, func() { violations, parseErr = a.parse(ctx, answer) }); err != nil {
		return pipeline.Failf(fault.Internal, "decoding the answer did not return: %v", err)
	}
	if parseErr != nil {
		return pipeline.Failf(fault.InvalidSchema, "the answer's type: %v", parseErr)
	}
	if len(violations) == 0 {
		return nil
	}
	failure := pipeline.Failf(fault.InvalidArguments, "the answer does not fit its type, at %.200q", violations[0].Pointer)
	failure.Call = &pipeline.Call{Arguments: answer, Violations: violations}
	return failure
}

// withoutAnswer cuts items after the last result, so that the model answers afresh.
func withoutAnswer(items []history.Item) []history.Item {
	for len(items) > 0 && items[len(items)-1].Kind != history.Result {
		items = items[:len(items)-1]
	}
	return items
}
