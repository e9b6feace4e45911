package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The limits keep the validator, which has none, from panicking or taking
// unbounded time and memory. docs/schemas.md lists them for users.
const (
	maxSchemaBytes  = 256 << 10
	maxSubschemas   = 5000 // compiling is quadratic in these
	maxDepth        = 128
	maxNumberLength = 256
	maxExponent     = 1000
	maxPatternBytes = 4096
	maxPatternSize  = 100_000   // instructions, of all patterns together
	maxSteps        = 5_000_000 // subschemas applied in one validation; each may keep an error
	maxViolations   = 100
)

// A flaw is a place in a JSON text that is broken or past a limit.
type flaw struct {
	offset  int
	pointer string
	cause   string
}

// guard checks that data is one JSON value within the limits. It counts the
// objects and booleans, which are what can be a subschema.
func guard(data []byte) (subschemas int, _ *flaw) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	here := func(format string, args ...any) *flaw {
		return &flaw{int(dec.InputOffset()), string(dec.StackPointer()), fmt.Sprintf(format, args...)}
	}
	for {
		token, err := dec.ReadToken()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return 0, &flaw{int(syntax.ByteOffset), string(syntax.JSONPointer), syntax.Err.Error()}
		}
		switch kind := token.Kind(); {
		case err != nil:
			return 0, here("no JSON value")
		case dec.StackDepth() > maxDepth:
			return 0, here("nested more than %d levels deep", maxDepth)
		case kind == '0' && !modest(token.String()):
			return 0, here("a number has more than %d characters or an exponent beyond ±%d", maxNumberLength, maxExponent)
		case kind == '{', kind == 't', kind == 'f':
			subschemas++
		}
		if dec.StackDepth() == 0 {
			break
		}
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return 0, here("more text after the JSON value")
	}
	return subschemas, nil
}

func modest(number string) bool {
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
	column := len(before) - bytes.LastIndexByte(before, '\n')
	return fmt.Errorf("line %d, column %d (at %.200q): %s", line, column, f.pointer, f.cause)
}
