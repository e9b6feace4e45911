package schema

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// base is the schema's own address. Under a "urn:" one, a dangling relative
// reference would resolve to the schema itself.
const base = "mem:///schema"

// A validator is a compiled schema whose work can be stopped. The library takes
// no context, so hooks inside it panic, and watching turns that into an error.
type validator struct {
	schema *jsonschema.Schema

	interrupted func() error // the Err of the current context
	steps       int

	patterns    map[string]*pattern // nil once the schema is compiled
	patternSize int
}

// stop is the value of a hook's panic.
type stop struct{ err error }

func newValidator(ctx context.Context, doc map[string]any, hooked bool) (*validator, error) {
	v := &validator{patterns: map[string]*pattern{}}
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads files
	c.UseRegexpEngine(v.compilePattern)
	if hooked {
		c.RegisterVocabulary(&jsonschema.Vocabulary{URL: base + "/hook", Compile: v.hook})
		c.AssertVocabs()
	}
	err := v.watching(ctx, func() (err error) {
		if err = c.AddResource(base, doc); err == nil {
			v.schema, err = c.Compile(base)
		}
		return explain(err)
	})
	v.patterns = nil
	return v, err
}

func (v *validator) watching(ctx context.Context, work func() error) (err error) {
	v.interrupted, v.steps = ctx.Err, 0
	defer func() {
		v.interrupted = nil
		switch r := recover().(type) {
		case nil:
		case stop:
			err = r.err
		default:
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

// hook makes a subschema count a step whenever it is applied. It poses as the
// subschema's format, which is checked before any descent; an extension would
// run after it, and not on every path.
func (v *validator) hook(c *jsonschema.CompilerContext, _ map[string]any) (jsonschema.SchemaExt, error) {
	v.checkpoint()
	s := c.Enqueue(nil)
	format := jsonschema.Format{Validate: func(any) error { return nil }}
	if s.Format != nil {
		format = *s.Format
	}
	s.Format = &jsonschema.Format{Name: format.Name, Validate: func(value any) error {
		v.checkpoint()
		if v.steps++; v.steps > maxSteps {
			panic(stop{fmt.Errorf("checking this value takes more than %d steps", maxSteps)})
		}
		return format.Validate(value)
	}}
	return nil, nil
}

func (v *validator) compilePattern(expr string) (jsonschema.Regexp, error) {
	v.checkpoint()
	if p := v.patterns[expr]; p != nil {
		return p, nil
	}
	if len(expr) > maxPatternBytes {
		return nil, fmt.Errorf("a pattern may have %d bytes at most", maxPatternBytes)
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("%w (patterns are RE2: no lookahead, lookbehind or backreference)", err)
	}
	if v.patterns == nil {
		return nil, nil // a value with the format "regex", which is only parsed
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	if v.patternSize += len(program.Inst); v.patternSize > maxPatternSize {
		panic(stop{fmt.Errorf("its patterns compile to more than %d instructions; use smaller repeat counts", maxPatternSize)})
	}
	re, err := regexp.Compile(expr)
	v.patterns[expr] = &pattern{re, v}
	return v.patterns[expr], err
}

// A pattern reads its text through a checkpoint: matching takes the product of
// the two sizes, which can be minutes.
type pattern struct {
	*regexp.Regexp
	v *validator
}

func (p *pattern) MatchString(s string) bool {
	return p.MatchReader(watchedReader{strings.NewReader(s), p.v})
}

type watchedReader struct {
	text *strings.Reader
	v    *validator
}

func (r watchedReader) ReadRune() (rune, int, error) {
	r.v.checkpoint()
	return r.text.ReadRune()
}

// explain rewords a compile error for someone who wrote only the schema.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("$ref or $schema names %.200q, which is neither in this schema nor a supported draft "+
			"(4, 6, 7, 2019-09, 2020-12); nothing is ever fetched", strings.TrimPrefix(e.URL, "mem:///"))
	}
	if e, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](e.Err); ok {
			v := violations(invalid)[0]
			if strings.HasSuffix(v.Pointer, "/items") && strings.HasPrefix(v.Message, "got array") {
				v.Message += ` (use "prefixItems", or name an earlier draft in "$schema")`
			}
			return fmt.Errorf("at %.200q: %s", v.Pointer, v.Message)
		}
	}
	return fmt.Errorf("%.500s", strings.ReplaceAll(err.Error(), base, ""))
}
