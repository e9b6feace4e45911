package mail

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"io"
	"mime/quotedprintable"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jhillyerd/enmime/v2"
)

// bytes undoes the encoding in which a part travelled.
func (r *reader) bytes(part *enmime.Part) []byte {
	var data []byte
	var err error
	switch strings.ToLower(strings.TrimSpace(part.Header.Get("Content-Transfer-Encoding"))) {
	case "base64":
		data, err = fromBase64(part.Content)
	case "quoted-printable":
		lines := bufio.NewReaderSize(bytes.NewReader(part.Content), max(4096, len(part.Content)+1)) // of any length
		data, err = io.ReadAll(quotedprintable.NewReader(lines))
	case "", "7bit", "8bit", "binary", "7-bit", "8-bit":
		data = part.Content
	default:
		r.c.Warn("a part of the mail is in an unknown transfer encoding, and is left out")
	}
	if err != nil {
		r.c.Warn("a part of the mail is damaged, so its end may be missing")
	}
	return data
}

// fromBase64 also takes what mail servers make of it: stray signs, which the
// standard says to pass over, and pieces that are padded each by itself, or not at all.
func fromBase64(encoded []byte) (data []byte, err error) {
	encoded = bytes.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '+' || r == '/' || r == '=') {
			return r
		}
		return -1
	}, encoded)
	for piece := range bytes.SplitSeq(encoded, []byte("=")) {
		data, err = base64.RawStdEncoding.AppendDecode(data, piece)
		if err != nil {
			break
		}
	}
	return data, err
}
