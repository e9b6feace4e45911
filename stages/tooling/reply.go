package tooling

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// echoOverhead is room for what Codex puts around a result when it echoes it.
const echoOverhead = 4 << 10

var errTooLarge = errors.New("the result is too large: Codex echoes it with the arguments, and a line may have 8 MiB")

// Reply returns the line that gives a consumer's result for call, or why Codex
// could not take it.
func Reply(call *pipeline.Call, success bool, text string) ([]byte, error) {
	room := codex.MaxLine - echoOverhead - len(call.Arguments)
	if len(text) > room {
		return nil, errTooLarge
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("the result is not valid UTF-8")
	}
	line := reply(call, success, text).Line
	if len(line) > room {
		return nil, errTooLarge
	}
	return line, nil
}

// ReplyWithImages is [Reply] for a result that may have image files.
func ReplyWithImages(ctx context.Context, call *pipeline.Call, success bool, text string, images [][]byte) ([]byte, error) {
	line, err := Reply(call, success, text)
	if err != nil || len(images) == 0 {
		return line, err
	}
	urls, err := codex.ImageURLs(ctx, images, text, len(call.Arguments))
	if err != nil {
		return nil, err
	}
	return codex.Reply(call.RequestID, success, text, urls...), nil
}

func reply(call *pipeline.Call, success bool, text string) pipeline.Write {
	return pipeline.Write{Line: codex.Reply(call.RequestID, success, text)}
}

const (
	repairCall    = "The call was rejected and does not count. Call the tool again with these corrected:"
	repairMessage = "That answer was rejected and does not count. Give the whole answer again, with these corrected:"
)

// repairRequest is all that the model learns of a failure: Codex does not pass
// the success flag on. root is where the value was in what the model wrote.
func repairRequest(opening string, violations []schema.Violation, root string) string {
	var b strings.Builder
	b.WriteString(opening)
	for _, v := range violations {
		fmt.Fprintf(&b, "\n- at %q: %s", root+v.Pointer, v.Message)
	}
	return b.String()
}
