package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// The limits keep the validator, which has none, from panicking or taking
// unbounded time and memory. docs/schemas.md lists them for users.
const (
	maxSchemaBytes  = 256 << 10
	maxSubschemas   = 5000 // compiling is quadratic in these
	maxDepth        = 128
	maxPathBytes    = 4096    // of the names that lead to a value; errors and subschemas each copy them
	maxIDBytes      = 4096    // of nested $ids together; every inner one copies them
	maxSummedDepth  = 200_000 // see summedDepth
	maxComparisons  = 100_000 // see comparisons
	maxNumberLength = 256
	maxExponent     = 1000
	maxPatternBytes = 4096
	maxPatternSize  = 100_000   // instructions, of all patterns together
	maxSteps        = 1_000_000 // of one validation; each may keep an error

	maxMatchTime         = 100 * time.Millisecond // regexp2's clock may add twice that
	maxBacktrackingTime  = 2 * time.Second        // of one validation
	maxBacktrackingStack = 1 << 20                // words
)

// MaxViolations is the most that are reported of one value.
const MaxViolations = 100

// A flaw is a place in a JSON text that is broken or past a limit.
type flaw struct {
	offset  int
	pointer string
	cause   string
}

// extent is the size of a JSON value.
type extent struct {
	depth      int
	subschemas int // objects and booleans, which are what can be one
}

// guard checks that data is one JSON value within the limits, and measures it.
func guard(data []byte) (size extent, _ *flaw) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	here := func(format string, args ...any) *flaw {
		return &flaw{int(dec.InputOffset()), Shorten(string(dec.StackPointer())), fmt.Sprintf(format, args...)}
	}
	var path [maxDepth + 1]int // bytes, at each depth
	for {
		token, err := dec.ReadToken()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return size, &flaw{int(syntax.ByteOffset), Shorten(string(syntax.JSONPointer)), syntax.Err.Error()}
		}
		kind := token.Kind()
		depth := dec.StackDepth()
		parent, index := dec.StackIndex(depth)
		switch {
		case err != nil:
			return size, here("no JSON value")
		case depth > maxDepth:
			return size, here("nested more than %d levels deep", maxDepth)
		case kind == '0' && !isWithinLimits(token.String()):
			return size, here("a number has more than %d characters or an exponent beyond ±%d", maxNumberLength, maxExponent)
		case kind == '{', kind == '[':
			path[depth] = path[depth-1]
			size.depth = max(size.depth, depth)
		case parent == '{' && index%2 == 1:
			path[depth] = path[depth-1] + len(token.String())
			if path[depth] > maxPathBytes {
				return size, here("the names that lead here have more than %d bytes", maxPathBytes)
			}
		}
		if kind == '{' || kind == 't' || kind == 'f' {
			size.subschemas++
		}
		if depth == 0 {
			break
		}
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return size, here("more text after the JSON value")
	}
	return size, nil
}

func isWithinLimits(number string) bool {
	if len(number) > maxNumberLength {
		return false
	}
	e := strings.IndexAny(number, "eE")
	if e < 0 {
		return true
	}
	exponent, err := strconv.Atoi(number[e+1:])
	return err == nil && -maxExponent <= exponent && exponent <= maxExponent
}

// in returns the flaw as an error that gives its line and column in data.
func (f *flaw) in(data []byte) error {
	before := data[:min(f.offset, len(data))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	err := fmt.Errorf("line %d, column %d (at %q): %s", line, column, f.pointer, f.cause)
	if !utf8.Valid(data) {
		return fmt.Errorf("%w; save it as UTF-8", err)
	}
	return err
}
