// Package schema compiles a caller's JSON Schema, validates untrusted values
// against it within bounds, and works out what Codex can show the model of it.
package schema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	// Original is the caller's schema without insignificant space, and with "nullable" spelled out.
	Original []byte
	// Shown is Original in the subset that Codex passes on and does not mistype.
	Shown []byte
	// Parameters is what to give Codex: Shown as a plain object. It goes with
	// [Schema.Note] and [Schema.Unwrap].
	Parameters []byte
	// Lossy reports that Shown tells the model less than Original would.
	Lossy bool
	// RequiresEvidence reports that [EvidenceKeyword] is "required" somewhere.
	RequiresEvidence bool

	doc     map[string]any
	forms   sync.Map // see Strict
	wrapped bool     // Parameters has the envelope
	orders  []string // see declaredOrders

	// A validator serves one validation at a time, so that it can watch that
	// one's context. There are as many as have ever been busy at once.
	mu   sync.Mutex
	idle []*validator
}

// Compile checks and compiles a schema. It never reads a file or the network.
// If ctx ends first, the error is ctx's.
func Compile(ctx context.Context, raw []byte) (*Schema, error) {
	raw = bytes.TrimPrefix(raw, []byte("\uFEFF"))
	if len(raw) > maxSchemaBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(raw), maxSchemaBytes)
	}
	size, flaw := guard(raw)
	if flaw != nil {
		return nil, flaw.in(raw)
	}
	if size.subschemas > maxSubschemas {
		return nil, fmt.Errorf("it has %d objects and booleans, and the limit is %d", size.subschemas, maxSubschemas)
	}
	original := jsontext.Value(bytes.Clone(raw))
	if err := original.Compact(); err != nil {
		return nil, err
	}
	if plain := spellNullable(original); !bytes.Equal(plain, original) {
		return Compile(ctx, plain)
	}
	parsed, err := Parse(raw)
	if err != nil {
		return nil, err
	}
	doc, ok := parsed.(map[string]any)
	if !ok {
		return nil, errors.New("it must be a JSON object")
	}
	if err := checkCost(doc); err != nil {
		return nil, err
	}

	// The hook that makes a validator stoppable also weakens the check against
	// the metaschema, so that check gets a compilation of its own.
	if _, err := newValidator(ctx, doc, false); err != nil {
		return nil, err
	}
	v, err := newValidator(ctx, doc, true)
	if err != nil {
		return nil, err
	}
	if err := checkCycles(v.subschemas); err != nil {
		return nil, err
	}
	s := &Schema{Original: original, RequiresEvidence: v.requiresEvidence, doc: doc, orders: declaredOrders(original), idle: []*validator{v}}
	return s, s.show()
}

// Validate returns the ways in which a JSON value breaks the schema, at most
// 100 of them. A value past a limit is a violation too. The only error is that
// of ctx.
func (s *Schema) Validate(ctx context.Context, data []byte) ([]Violation, error) {
	size, flaw := guard(data)
	if flaw != nil {
		return []Violation{{Pointer: flaw.pointer, Message: flaw.cause}}, nil
	}
	value, err := Parse(data)
	if err == nil {
		// Each error that the validator keeps has a copy of its whole path.
		err = s.validate(ctx, value, maxSteps/(1+size.depth/16))
	}
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return violations(ctx, invalid), ctx.Err()
	}
	if err != nil && ctx.Err() == nil {
		return []Violation{{Message: err.Error()}}, nil
	}
	return nil, ctx.Err()
}

func (s *Schema) validate(ctx context.Context, value any, steps int) (err error) {
	var v *validator
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		v = s.idle[last]
		s.idle = s.idle[:last]
	}
	s.mu.Unlock()
	if v == nil {
		if v, err = newValidator(ctx, s.doc, true); err != nil {
			return err
		}
	}
	v.usage = usage{maxSteps: steps}
	err = v.watching(ctx, func() error { return v.schema.Validate(value) })

	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, v)
	return err
}
