package plain

import (
	"encoding/base64"
	"html"
	"regexp"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
)

var (
	// embeddedFile matches the tag and the base64 of a file within an e-invoice, in
	// either syntax of EN 16931: UBL, and the Cross Industry Invoice.
	embeddedFile = regexp.MustCompile(`(<(?:\w+:)?(?:EmbeddedDocument|Attachment)BinaryObject\b[^>]*>)([^<]+)`)
	fileName     = regexp.MustCompile(`filename\s*=\s*["']([^"']*)`)
)

// detach takes the files out of an e-invoice's XML, and makes them attachments.
// As text they would cost much, and tell the model nothing.
func detach(c *compose.Composer, text string) string {
	if !strings.Contains(text, "BinaryObject") {
		return text
	}
	var out strings.Builder
	done := 0
	for _, match := range embeddedFile.FindAllStringSubmatchIndex(text, content.MaxAttachments+1) {
		tag := text[match[2]:match[3]]
		encoded := strings.Join(strings.Fields(html.UnescapeString(text[match[4]:match[5]])), "")
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(data) == 0 {
			continue
		}
		attachment := content.Attachment{Data: data}
		if name := fileName.FindStringSubmatch(tag); name != nil {
			attachment.Name = html.UnescapeString(name[1])
		}
		c.Attach(attachment)
		out.WriteString(text[done:match[4]])
		out.WriteString("[attached below]")
		done = match[5]
	}
	return out.String() + text[done:]
}
