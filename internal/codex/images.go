package codex

import (
	"context"

	"github.com/codex-terra/terra/internal/picture"
)

// imageEchoOverhead is room for what Codex puts around a text and its images.
const imageEchoOverhead = 16 << 10

// ImageURLs makes files ready to go with text, which must be valid UTF-8, in a
// user's message or a tool's result. Codex echoes a message on three lines and
// a result on two, each time whole, so they must fit one line together with the
// taken bytes of a call's arguments. An error names the image, or is ctx's.
func ImageURLs(ctx context.Context, files [][]byte, text string, taken int) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	pictures, err := picture.Fit(ctx, files, MaxLine-imageEchoOverhead-taken-len(line(text)))
	if err != nil {
		return nil, err
	}
	urls := make([]string, len(pictures))
	for i, p := range pictures {
		urls[i] = p.URL()
	}
	return urls, nil
}

// content is a part of a message or of a result. The two spell it differently.
type content struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitzero"`
	URL      string  `json:"url,omitzero"`
	ImageURL string  `json:"imageUrl,omitzero"`
}

func messageContent(text string, imageURLs []string) []content {
	parts := []content{{Type: "text", Text: &text}}
	for _, url := range imageURLs {
		parts = append(parts, content{Type: "image", URL: url})
	}
	return parts
}

func resultContent(text string, imageURLs []string) []content {
	parts := []content{{Type: "inputText", Text: &text}}
	for _, url := range imageURLs {
		parts = append(parts, content{Type: "inputImage", ImageURL: url})
	}
	return parts
}
