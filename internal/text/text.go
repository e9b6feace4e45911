// Package text turns bytes into text. It guesses nothing: a byte order mark
// decides, then the encoding that the file or the user names, and without
// either the bytes must be UTF-8.
//
// An encoding is named as on the web, such as "windows-1252", "latin1",
// "shift_jis" or "utf-16le". The empty name is UTF-8.
package text

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// ErrNotUTF8 is for bytes that are taken as UTF-8 and are not.
	ErrNotUTF8 = errors.New("the text is not UTF-8")

	// ErrUnknownEncoding is for a name that no supported encoding has.
	ErrUnknownEncoding = errors.New("unknown encoding")
)

// Check returns an error if name is not that of a supported encoding.
func Check(name string) error {
	_, err := decoder(name)
	return err
}

// Decode returns data as text, without a byte order mark. Line ends stay as
// they are. Bytes that mean nothing in a marked or named encoding, other than
// unmarked UTF-8, become U+FFFD.
func Decode(data []byte, name string) (string, error) {
	d, err := decoder(name)
	if err != nil {
		return "", err
	}
	decoded, _, err := transform.Bytes(d, data)
	if err != nil || !utf8.Valid(decoded) {
		return "", ErrNotUTF8
	}
	return string(decoded), nil
}

// NewReader is [Decode] for a stream. It passes invalid UTF-8 on, so that the
// caller can refuse one line or row, with [utf8.Valid], and keep the others.
func NewReader(r io.Reader, name string) (io.Reader, error) {
	d, err := decoder(name)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(r, d), nil
}

func decoder(name string) (transform.Transformer, error) {
	if name == "" {
		name = "utf-8"
	}
	named, err := htmlindex.Get(name)
	if err != nil || named == encoding.Replacement {
		return nil, fmt.Errorf("%w %.40q; use a name such as utf-8, windows-1252 or shift_jis", ErrUnknownEncoding, name)
	}
	if named == unicode.UTF8 {
		named = encoding.Nop // the decoder of UTF-8 would replace invalid bytes in silence
	}
	return unicode.BOMOverride(named.NewDecoder()), nil
}
