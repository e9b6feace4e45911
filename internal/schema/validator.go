package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// base is the schema's own address. Under a "urn:" one, a dangling relative
// reference would resolve to the schema itself.
const base = "mem:///schema"

// A validator is a compiled schema whose work can be stopped. The library takes
// no context, so hooks inside it panic, and watching turns that into an error.
type validator struct {
	schema     *jsonschema.Schema
	subschemas []*jsonschema.Schema // those with a hook
	ruleChecks []*ruleCheck

	namesDraft       bool
	requiresEvidence bool

	interrupted func() error // the Err of the current context
	usage

	patterns    map[string]jsonschema.Regexp // nil once the schema is compiled
	patternSize int
}

// usage is the work of one validation.
type usage struct {
	steps, maxSteps int
	backtracked     time.Duration
}

// stop is the value of a hook's panic.
type stop struct{ err error }

func newValidator(ctx context.Context, doc map[string]any, hooked bool) (*validator, error) {
	v := &validator{namesDraft: doc["$schema"] != nil, patterns: map[string]jsonschema.Regexp{}}
	return v, explain(ctx, v.watching(ctx, func() error { return v.compile(doc, hooked) }))
}

func (v *validator) compile(doc map[string]any, hooked bool) (err error) {
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads files
	c.UseRegexpEngine(v.compilePattern)
	if hooked {
		c.RegisterVocabulary(&jsonschema.Vocabulary{URL: base + "/hook", Compile: v.hook})
		c.AssertVocabs()
	}
	if err := c.AddResource(base, doc); err != nil {
		return err
	}
	if v.schema, err = c.Compile(base); err != nil {
		return err
	}
	v.patterns = nil
	return v.compileRules()
}

func (v *validator) watching(ctx context.Context, work func() error) (err error) {
	v.interrupted = ctx.Err
	defer func() {
		v.interrupted = nil
		r := recover()
		if stopped, ok := r.(stop); ok {
			err = stopped.err
		} else if r != nil {
			err = fmt.Errorf("the validator panicked: %.200v", r)
		}
	}()
	return work()
}

func (v *validator) checkpoint() {
	if err := v.interrupted(); err != nil {
		panic(stop{err})
	}
}

// spend is a checkpoint that counts toward the limit of a validation. The limit
// bounds the errors that the library keeps, and the depth of its stack.
func (v *validator) spend(steps int) {
	v.checkpoint()
	v.steps += steps
	if v.steps > v.maxSteps {
		panic(stop{fmt.Errorf("checking this value takes more than %d steps", v.maxSteps)})
	}
}

// explain rewords a compile error for someone who wrote only the schema.
func explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if e, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("$ref or $schema names %.200q, which is neither in this schema nor a supported draft "+
			"(4, 6, 7, 2019-09, 2020-12); nothing is ever fetched", strings.TrimPrefix(e.URL, "mem:///"))
	}
	if e, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](e.Err); ok {
			v := slices.MaxFunc(violations(context.WithoutCancel(ctx), invalid), func(a, b Violation) int {
				return strings.Count(a.Pointer, "/") - strings.Count(b.Pointer, "/")
			})
			if strings.HasSuffix(v.Pointer, "/items") && strings.HasPrefix(v.Message, "got array") {
				v.Message += ` (use "prefixItems", or name an earlier draft in "$schema")`
			}
			return fmt.Errorf("at %q: %s", Shorten(place(e.URL)+v.Pointer), v.Message)
		}
	}
	return errors.New(Shorten(strings.ReplaceAll(err.Error(), base, "")))
}

// place returns the pointer in the address of a subschema.
func place(address string) string { return strings.TrimPrefix(address, base+"#") }
