package process

import (
	"regexp"
	"strings"
)

const tailSize = 2048

// tail is a writer that keeps the last tailSize bytes.
type tail struct{ kept []byte }

func (t *tail) Write(b []byte) (int, error) {
	t.kept = append(t.kept, b[max(0, len(b)-tailSize):]...)
	if extra := len(t.kept) - tailSize; extra > 0 {
		t.kept = append(t.kept[:0], t.kept[extra:]...)
	}
	return len(b), nil
}

// terminalControl matches an ANSI sequence, or a control character other than
// tab and newline.
var terminalControl = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]`)

func (t *tail) String() string {
	text := strings.ToValidUTF8(string(t.kept), "")
	return strings.TrimSpace(terminalControl.ReplaceAllString(text, ""))
}
