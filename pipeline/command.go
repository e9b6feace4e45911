package pipeline

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/picture"
)

const (
	// MaxFrame is the size of the longest line or event that Terra reads.
	MaxFrame = 8 << 20

	// MaxResult is the size of the longest result of a tool. Codex would cut a longer
	// one without saying so.
	MaxResult = 864_000

	// frameOverhead is room for what a transport puts around a text and its images.
	frameOverhead = 16 << 10
)

// A Command is a message for the connection, which the final stage sends.
type Command interface{ command() }

// StartTurn spends money. A run is billed once its first has been sent whole.
type StartTurn struct {
	ThreadID string

	// Repair, if set, is the input of a further turn on the same bill. The command
	// then stands in for the [End] of the turn before. Otherwise the input is the policy's.
	Repair string
	// GoesOn says that the thread has the policy's input already.
	GoesOn bool
}

// Reply is the result of a call. Make one with [NewReply] if a caller wrote it.
type Reply struct {
	Call    *Call
	Success bool
	Text    string
	Images  []string // data URLs
}

// Interrupt ends a turn early.
type Interrupt struct{ ThreadID, TurnID string }

// Handshake is embedded by the commands that a dialect sends to its own connection.
type Handshake struct{}

func (StartTurn) command() {}
func (Reply) command()     {}
func (Interrupt) command() {}
func (Handshake) command() {}

// NewReply checks a caller's result. An error says what is wrong with it, or is ctx's.
func NewReply(ctx context.Context, call *Call, success bool, text string, images [][]byte) (Reply, error) {
	switch {
	case len(text) > MaxResult:
		return Reply{}, fmt.Errorf("the result is too large: it has %d bytes, and the limit is %d", len(text), MaxResult)
	case !utf8.ValidString(text):
		return Reply{}, errors.New("the result is not valid UTF-8")
	case roomBeside(text) < len(call.Arguments):
		return Reply{}, fmt.Errorf("the result is too large: with the call's arguments, it may have %d MiB", MaxFrame>>20)
	}
	urls, err := ImageURLs(ctx, images, text, len(call.Arguments))
	return Reply{Call: call, Success: success, Text: text, Images: urls}, err
}

// ImageURLs makes image files ready to go with a text, which must be valid UTF-8.
// Codex echoes them whole, so they must fit one frame together with the text and with
// taken further bytes. An error names the image, or is ctx's.
func ImageURLs(ctx context.Context, files [][]byte, text string, taken int) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	pictures, err := picture.Fit(ctx, files, roomBeside(text)-taken)
	if err != nil {
		return nil, err
	}
	urls := make([]string, len(pictures))
	for i, p := range pictures {
		urls[i] = p.URL()
	}
	return urls, nil
}

func roomBeside(text string) int {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return MaxFrame - frameOverhead - len(quoted)
}
