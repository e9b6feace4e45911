package wire

import "github.com/go-json-experiment/json/jsontext"

// A Span is the place of a value in the JSON text that is being decoded. It saves
// a copy of arguments, which can be most of an 8 MiB line.
type Span struct{ start, end int64 }

// UnmarshalJSONFrom notes where the next value is.
func (s *Span) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	s.end = dec.InputOffset()
	s.start = s.end - int64(len(value))
	return err
}

// In returns the value.
func (s *Span) In(text []byte) []byte { return text[s.start:s.end:s.end] }
