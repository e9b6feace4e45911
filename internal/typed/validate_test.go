package typed_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

type (
	even  int
	lower string

	Stamp struct {
		Year int `json:"year,omitempty"`
	}
	bill struct {
		*Stamp
		Lines []even          `json:"lines,omitempty"`
		Total int             `json:"total,omitempty"`
		Tax   *even           `json:"tax,omitempty"`
		Tip   sql.Null[even]  `json:"tip,omitempty"`
		Code  lower           `json:"code,omitempty"`
		Rates map[lower]*even `json:"rates,omitempty"`
		Sums  map[int]even    `json:"sums,omitempty"`
	}
	inherits     struct{ *Stamp }
	hasty[T any] struct{ *Stamp }
	private      struct{ Code lower }
	masking      struct{ private }
	noisy        struct{ N int }
	knot         struct {
		Self *knot `json:",omitempty"`
		N    even
	}
)

func (n *even) Validate() error {
	if *n%2 != 0 {
		return fmt.Errorf("%d is odd", *n)
	}
	return nil
}

func (s lower) Validate() error {
	if s == "" || strings.ToLower(string(s)) != string(s) {
		return errors.New("use small letters")
	}
	return nil
}

func (s Stamp) Validate() error {
	if s.Year < 2000 {
		return errors.New("too early")
	}
	return nil
}

func (b bill) Validate() error {
	sum := 0
	for _, line := range b.Lines {
		sum += int(line)
	}
	if sum != b.Total {
		return errors.Join(fmt.Errorf("the lines add up to %d", sum), errors.New("check the total"))
	}
	return nil
}

func (h hasty[T]) Validate() error { return errors.New(fmt.Sprint(h.Year)) }
func (private) Validate() error    { return errors.New("from within") }
func (masking) Validate() error    { return nil }

func (n noisy) Validate() error { return errors.New(strings.Repeat("x", 1000/n.N)) }

func (k *knot) UnmarshalJSON(data []byte) error {
	type plain knot
	k.Self = k
	return json.Unmarshal(data, (*plain)(k))
}

func TestValidateMethods(t *testing.T) {
	for _, c := range []struct{ name, arguments, want string }{
		{"a valid value", `{"year":2026,"lines":[2,4],"total":6,"tax":2,"tip":2,"code":"a"}`, `[]`},
		{"what is null or left out is not asked", `{"tax":null,"tip":null}`, `[]`},
		{"a zero that was given is", `{"code":""}`, `[{/code validate use small letters}]`},
		{"each line of the error counts", `{"lines":[2],"total":4}`, `[{ validate the lines add up to 2} { validate check the total}]`},
		{"the parts come first, and all of them", `{"lines":[1,2,3],"tax":5,"tip":7}`, `[{/lines/0 validate 1 is odd} {/lines/2 validate 3 is odd} {/tax validate 5 is odd} {/tip validate 7 is odd}]`},
		{"keys and values", `{"rates":{"b/":1,"A":2},"sums":{"-1":3}}`, `[{/rates/A validate use small letters} {/rates/b~1 validate 1 is odd} {/sums/-1 validate 3 is odd}]`},
		{"an embedded method that is hidden", `{"year":1999,"total":1}`, `[{ validate too early}]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, got := extract[bill](t, c.arguments); fmt.Sprint(got) != c.want {
				t.Errorf("got  %v\nwant %s", got, c.want)
			}
		})
	}
	t.Run("a wrapped root", rejects[even](`{"value":1}`, "/value validate 1 is odd}]"))
	t.Run("a promoted method is heard once", rejects[inherits](`{"year":1}`, " validate too early}]"))
	t.Run("and not through nil", accepts(`{}`, inherits{}))
	t.Run("a type's own method is asked all the same", rejects[hasty[int]](`{}`, " panic"))
	t.Run("an unexported embedded struct", rejects[masking](`{"Code":"a"}`, " validate from within}]"))
	t.Run("a value that points to itself", rejects[*knot](`{"N":1}`, "/N validate 1 is odd}]"))
	t.Run("a panic", rejects[box[noisy]](`{"V":{"N":0}}`, " panic decoding or validating a typed_test.box"))
	t.Run("violations are few and short", func(t *testing.T) {
		if _, got := extract[[]noisy](t, `{"value":[`+strings.Repeat(`{"N":1},`, 200)+`{"N":1}]}`); len(got) != 100 || len(got[0].Message) > 403 {
			t.Errorf("%d violations, the first being %v", len(got), got[0])
		}
	})
}
