package main

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/tree"
	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/evidence"
)

// namedMisses is how many values with the same doubt get a reason of their own.
const namedMisses = 5

// examine looks for each leaf of a value in its document. It returns the
// evidence, and the reasons why a person should review the value.
func examine(doc document.Document, value jsontext.Value, schema []byte) (map[string]output.Evidence, []string) {
	matches, err := evidence.Find(doc.Input, []byte(value), evidence.WithSchema(schema))
	if err != nil {
		return nil, []string{"its values could not be looked for in the source"}
	}
	found := make(map[string]output.Evidence, len(matches))
	root, _ := tree.Parse(value) // Find has read it
	var missing, unsigned []string
	for _, m := range matches {
		if lostItsMinus(root, m) {
			unsigned = append(unsigned, m.Pointer)
		}
		if m.Kind == evidence.None {
			missing = append(missing, m.Pointer)
			if doc.HasUnreadImages() {
				m.Kind = evidence.Unchecked
			}
		}
		found[m.Pointer] = evidenceOf(doc, m)
	}

	var reasons []string
	if doc.HasUnreadImages() && len(missing) > 0 {
		reasons = append(reasons, count(len(missing), "value")+" may come from a picture and could not be checked")
	} else {
		reasons = reasonsAbout(missing, "not found in the source")
	}
	reasons = append(reasons, reasonsAbout(unsigned, "negative in the source")...)
	if isEmpty(value) {
		reasons = append(reasons, "every value is empty")
	}
	if len(doc.Warnings) > 0 {
		reasons = append(reasons, "the model was not shown all of the source")
	}
	return found, reasons
}

// lostItsMinus reports whether a positive number stands in the source only with a minus,
// as a credit does. The other way round is no doubt: a debit column has no signs.
func lostItsMinus(root tree.Node, m evidence.Match) bool {
	if m.Kind != evidence.Close || !strings.ContainsFunc(m.Quote, unicode.IsDigit) {
		return false
	}
	number, err := decimal.NewFromString(root.At(m.Pointer).Text)
	return err == nil && number.IsPositive()
}

func reasonsAbout(pointers []string, what string) []string {
	var reasons []string
	for _, pointer := range pointers[:min(len(pointers), namedMisses)] {
		reasons = append(reasons, pointer+": "+what)
	}
	if more := len(pointers) - namedMisses; more > 0 {
		reasons = append(reasons, fmt.Sprintf("%d more %s", more, what))
	}
	return reasons
}

func evidenceOf(doc document.Document, m evidence.Match) output.Evidence {
	e := output.Evidence{Match: string(m.Kind), Quote: m.Quote}
	places := doc.Locate(m.Start, m.End)
	if m.Quote == "" || len(places) == 0 {
		return e
	}
	e.File = places[0].File
	e.Page = places[0].Page
	for _, box := range places[0].Boxes {
		e.Boxes = append(e.Boxes, [4]float64{rounded(box.Left), rounded(box.Top), rounded(box.Right), rounded(box.Bottom)})
	}
	return e
}

// rounded keeps a fraction of a page to a tenth of a millimetre or better.
func rounded(fraction float64) float64 { return math.Round(fraction*1e4) / 1e4 }

// isEmpty reports whether a valid value holds nothing but null and "".
func isEmpty(value jsontext.Value) bool {
	d := jsontext.NewDecoder(bytes.NewBuffer(value))
	for {
		token, err := d.ReadToken()
		if err != nil {
			return true
		}
		container, length := d.StackIndex(d.StackDepth())
		isName := container == '{' && length%2 == 1
		switch token.Kind() {
		case '0', 't', 'f':
			return false
		case '"':
			if !isName && token.String() != "" {
				return false
			}
		default: // null, or a bracket
		}
	}
}
