package review

import (
	"encoding/json"
	"math"
	"unicode/utf16"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/evidence"
)

// A place is where a value stands on a sheet.
type place struct {
	Sheet int    `json:"sheet"`
	Quote string `json:"quote"`
	Close bool   `json:"close,omitempty"` // the quote is not exactly the value

	// Boxes are left, top, right and bottom, in fractions of the sheet's picture.
	Boxes [][4]float64 `json:"boxes,omitempty"`

	// Start and End are in the sheet's text, and count UTF-16 units as JavaScript does.
	Start int `json:"start,omitempty"`
	End   int `json:"end,omitempty"`
}

// findValues looks for the values again. A record's evidence has no offsets in a text,
// and no entry for a value that was corrected or refused.
func (v *view) findValues(doc document.Document, value, schema []byte) error {
	if len(value) == 0 {
		return nil
	}
	options := []evidence.Option{evidence.WithUnreadPages(doc.HasUnreadImages())}
	if len(schema) > 0 {
		options = append(options, evidence.WithSchema(schema))
	}
	matches, err := evidence.Find(doc.Input, json.RawMessage(value), options...)
	if err != nil {
		return err
	}
	type pageName struct {
		file   string
		number int
	}
	sheets := map[pageName]int{}
	for i, page := range doc.Pages {
		sheets[pageName{page.File, page.Number}] = i
	}

	v.Places = map[string]place{}
	for _, match := range matches {
		if match.Kind == evidence.None {
			v.NotFound = append(v.NotFound, match.Pointer)
		}
		found := doc.Locate(match.Start, match.End)
		if len(found) == 0 {
			continue
		}
		at := place{Sheet: sheets[pageName{found[0].File, found[0].Page}], Quote: match.Quote, Close: match.Kind == evidence.Close}
		for _, box := range found[0].Boxes {
			at.Boxes = append(at.Boxes, [4]float64{rounded(box.Left), rounded(box.Top), rounded(box.Right), rounded(box.Bottom)})
		}
		text := doc.Pages[at.Sheet].Text
		at.Start = utf16Length(text[:found[0].Start])
		at.End = at.Start + utf16Length(text[found[0].Start:found[0].End])
		v.Places[match.Pointer] = at
	}
	return nil
}

func rounded(fraction float64) float64 { return math.Round(fraction*1e4) / 1e4 }

func utf16Length(text string) int {
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return length
}
