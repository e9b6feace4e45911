package tooling

import "github.com/go-json-experiment/json/jsontext"

// A span is the place of a value in the JSON text that is being decoded. It saves
// a copy of arguments, which can be most of an 8 MiB line.
type span struct{ start, end int64 }

// UnmarshalJSONFrom notes where the next value is.
func (s *span) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	s.end = dec.InputOffset()
	s.start = s.end - int64(len(value))
	return err
}

func (s *span) in(text []byte) []byte { return text[s.start:s.end:s.end] }
