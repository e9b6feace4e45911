package schema

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// compilePattern is the library's regular expression engine.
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
		return nil, fmt.Errorf("%w (patterns are RE2: no lookahead, lookbehind or backreference, and \\x{e9} for \\u00e9)", err)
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
	p.v.spend(1)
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
