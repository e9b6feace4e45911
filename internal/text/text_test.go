package text_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/codex-terra/terra/internal/text"
)

func TestDecode(t *testing.T) {
	t.Parallel()
	late := strings.Repeat("a", 5000) + "é"
	for name, c := range map[string]struct {
		data, encoding, want string
		err                  error
	}{
		"UTF-8":                  {data: "5 €\r\n", want: "5 €\r\n"},
		"a late accent":          {data: late, want: late},
		"a UTF-8 mark":           {data: "\ufeffé", want: "é"},
		"a UTF-16 mark":          {data: "\xff\xfe\xe9\x00", want: "é"},
		"a named encoding":       {data: "5 \x80", encoding: "CP1252", want: "5 €"},
		"a mark outranks a name": {data: "\ufeffé", encoding: "latin1", want: "é"},
		"nothing is guessed":     {data: "caf\xe9", err: text.ErrNotUTF8},
		"named UTF-8 is checked": {data: "caf\xe9", encoding: "utf-8", err: text.ErrNotUTF8},
		"an unknown name":        {data: "a", encoding: "klingon", err: text.ErrUnknownEncoding},
		"a name with no decoder": {data: "a", encoding: "iso-2022-kr", err: text.ErrUnknownEncoding},
	} {
		got, err := text.Decode([]byte(c.data), c.encoding)
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q and %v, want %q and %v", name, got, err, c.want, c.err)
		}
	}
}

func TestAStreamKeepsInvalidBytesForItsCaller(t *testing.T) {
	t.Parallel()
	for encoding, want := range map[string]string{"": "caf\xe9\nok", "latin1": "café\nok"} {
		r, err := text.NewReader(iotest.OneByteReader(strings.NewReader("caf\xe9\nok")), encoding)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(r)
		if string(got) != want || err != nil {
			t.Errorf("%q: got %q and %v, want %q", encoding, got, err, want)
		}
	}
}
