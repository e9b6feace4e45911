package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

const (
	maxBits      = 8192 // of a fraction's two parts together
	bytesPerStep = 64
)

// An evaluation is one check of one rule.
type evaluation struct {
	object  map[string]any
	item    any // see compiler.item
	spend   func(steps int)
	figures []figure
	err     error // the first
}

// A figure is a value that explains the result.
type figure struct {
	text  string
	value any
}

func (f figure) String() string { return f.text + " is " + format(f.value) }

func (e *evaluation) value(t term) any {
	if e.err != nil {
		return nil
	}
	e.spend(1)
	return t.value(e)
}

func (e *evaluation) fail(err error) any {
	if e.err == nil {
		e.err = err
	}
	return nil
}

// boolean returns true, false or nil.
func (e *evaluation) boolean(t term) any {
	v := e.value(t)
	if _, ok := v.(bool); !ok && v != nil {
		return e.fail(fmt.Errorf("%s is %s, not true or false", t.text, format(v)))
	}
	return v
}

func (e *evaluation) number(t term) *big.Rat {
	v := e.value(t)
	number := e.asNumber(v)
	if number == nil && v != nil {
		e.fail(fmt.Errorf("%s is %s, not a plain number", t.text, format(v)))
	}
	return number
}

// asNumber returns nil for a value that is no number and spells none.
func (e *evaluation) asNumber(v any) (number *big.Rat) {
	switch v := v.(type) {
	case *big.Rat:
		return v
	case json.Number:
		number = parseNumber(string(v))
	case string:
		number = parseNumber(v)
	}
	if number != nil {
		e.bounded(number)
	}
	return number
}

// numeral leaves out 007, which is a name.
var numeral = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,255})(\.[0-9]{1,256})?([eE][+-]?0*[0-9]{1,3})?$`)

func parseNumber(text string) *big.Rat {
	if len(text) > 256 || !numeral.MatchString(text) {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

// bounded charges for a number by its size, and refuses one that keeps growing.
func (e *evaluation) bounded(number *big.Rat) any {
	bits := number.Num().BitLen() + number.Denom().BitLen()
	if bits > maxBits {
		return e.fail(errors.New("a number in it has too many digits"))
	}
	e.spend(bits / 32)
	return number
}

// compare returns -1, 0 or 1, and whether the two have an order. Those that have none are
// equal only if they are the same boolean. Strings count as numbers only if kinds allow it:
// the codes "1.1" and "1.10" differ.
func (e *evaluation) compare(x, y any, kinds Kinds) (order int, ok bool) {
	e.spend(1)
	if a, b := e.asNumber(x), e.asNumber(y); a != nil && b != nil && kinds&Number != 0 {
		return a.Cmp(b), true
	}
	a, isText := x.(string)
	b, isTextToo := y.(string)
	if isText && isTextToo {
		e.spend(min(len(a), len(b)) / bytesPerStep)
		return compareTexts(a, b), true
	}
	if truth, isBoolean := x.(bool); isBoolean && y == truth {
		return 0, false
	}
	return 1, false
}

// compareTexts puts ISO dates in order as they are. Times need their offsets read.
func compareTexts(a, b string) int {
	var first, second time.Time
	if len(a) < 40 && len(b) < 40 && first.UnmarshalText([]byte(a)) == nil && second.UnmarshalText([]byte(b)) == nil {
		return first.Compare(second)
	}
	return strings.Compare(a, b)
}

// eachItem makes each item of a list the current one, until visit returns false. Only the
// figures of that last visit are kept. It reports whether the list is known.
func (e *evaluation) eachItem(list term, visit func(i int) bool) (known bool) {
	items, known := e.value(list).([]any)
	outer := e.item
	for i, item := range items {
		e.item = item
		kept := len(e.figures)
		if !visit(i) || e.err != nil {
			break
		}
		e.figures = e.figures[:kept]
	}
	e.item = outer
	return known
}

// show notes a value as a figure, unless it has parts, and returns it.
func (e *evaluation) show(text string, value any) any {
	switch value.(type) {
	case []any, map[string]any:
		return value
	}
	e.figures = append(e.figures, figure{text, value})
	return value
}

// nameItem puts the current item's name into the figures from first on.
func (e *evaluation) nameItem(first int, name string) {
	for i := first; i < len(e.figures); i++ {
		text := e.figures[i].text
		if strings.HasPrefix(text, ".") && !strings.Contains(text, " ") {
			e.figures[i].text = name + text
		}
	}
}

func format(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		if parseNumber(v) != nil {
			return v
		}
		return fmt.Sprintf("%.60q", v)
	case *big.Rat:
		places, isExact := v.FloatPrec()
		if !isExact {
			return "about " + v.FloatString(6)
		}
		return v.FloatString(places)
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return fmt.Sprint(value)
}
