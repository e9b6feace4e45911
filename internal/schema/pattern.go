package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// compilePattern is the library's regular expression engine. A pattern that RE2
// can read runs there, in linear time; only the others need backtracking.
func (v *validator) compilePattern(expr string) (jsonschema.Regexp, error) {
	v.checkpoint()
	if p := v.patterns[expr]; p != nil {
		return p, nil
	}
	if len(expr) > maxPatternBytes {
		return nil, fmt.Errorf("a pattern may have %d bytes at most", maxPatternBytes)
	}
	var p jsonschema.Regexp
	re2 := forRE2(expr)
	tree, err := syntax.Parse(re2, syntax.Perl)
	switch {
	case err != nil:
		p, err = v.compileBacktracking(expr)
	case v.patterns != nil:
		p, err = v.compileLinear(expr, re2, tree)
	}
	if err == nil && v.patterns != nil { // nil for a value with the format "regex", which is only parsed
		v.patterns[expr] = p
	}
	return p, err
}

// What ECMA-262 means by \s, \S and the dot, in RE2's syntax.
const (
	space    = `\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`
	notSpace = `\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
	dot = `[^\n\r\x{2028}\x{2029}]`
)

var (
	atom    = regexp.MustCompile(`(?s)\\Q.*?(\\E|$)|\\.|\[\^?\]?(\[:\^?\w+:\]|\\.|[^\]])*\]|\.`)
	inClass = strings.NewReplacer(`\\`, `\\`, `\s`, space+`\t-\t`, `\S`, notSpace) // a range last, so that a "-" after it is itself
	dotAll  = regexp.MustCompile(`\(\?[imU]*s`)
)

// forRE2 spells out the three things that both dialects have, and read differently.
func forRE2(expr string) string {
	keepDot := dotAll.MatchString(expr)
	return atom.ReplaceAllStringFunc(expr, func(a string) string {
		switch {
		case a == `\s`, a == `\S`:
			return "[" + inClass.Replace(a) + "]"
		case a[0] == '[':
			return inClass.Replace(a)
		case a == "." && !keepDot:
			return dot
		}
		return a
	})
}

func (v *validator) compileLinear(expr, re2 string, tree *syntax.Regexp) (jsonschema.Regexp, error) {
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	v.patternSize += len(program.Inst)
	if v.patternSize > maxPatternSize {
		panic(stop{fmt.Errorf("its patterns compile to more than %d instructions; use smaller repeat counts", maxPatternSize)})
	}
	re, err := regexp.Compile(re2)
	return &linear{expr, re, v}, err
}

// A linear pattern reads its text through a checkpoint: matching takes the
// product of the two sizes, which can be minutes.
type linear struct {
	expr string
	re   *regexp.Regexp
	v    *validator
}

func (p *linear) String() string { return p.expr }

func (p *linear) MatchString(s string) bool {
	p.v.spend(1)
	return p.re.MatchReader(watchedReader{strings.NewReader(s), p.v})
}

type watchedReader struct {
	text *strings.Reader
	v    *validator
}

func (r watchedReader) ReadRune() (rune, int, error) {
	r.v.checkpoint()
	return r.text.ReadRune()
}

func (v *validator) compileBacktracking(expr string) (jsonschema.Regexp, error) {
	stack := regexp2.OptionMaxBacktrackingStackSize(maxBacktrackingStack)
	re, err := regexp2.Compile(expr, regexp2.ECMAScript|regexp2.Unicode, stack)
	if err != nil {
		// Authors also write what the flag "u" forbids: \_ in JavaScript, (?P<name> in Python.
		re, _ = regexp2.Compile(expr, regexp2.RE2, stack)
	}
	if re == nil {
		return nil, err
	}
	re.MatchTimeout = maxMatchTime
	return &backtracking{re, v}, nil
}

// A backtracking pattern has no checkpoint within a match, so each is kept short.
type backtracking struct {
	*regexp2.Regexp
	v *validator
}

func (p *backtracking) MatchString(s string) bool {
	start := time.Now()
	p.v.spend(1)
	matched, err := p.Regexp.MatchString(s)
	if errors.Is(err, regexp2.ErrMatchTimeout) { // a busy machine can stall any match once
		p.v.checkpoint()
		matched, err = p.Regexp.MatchString(s)
	}
	// A match that does not finish must not count as a mismatch, which "not" would turn into a pass.
	p.v.backtracked += time.Since(start)
	if err != nil || p.v.backtracked > maxBacktrackingTime {
		panic(stop{fmt.Errorf("matching the pattern %.200q takes too much time or memory", p.String())})
	}
	return matched
}
