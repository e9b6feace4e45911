package mail

import (
	"net/url"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/html"
)

// Message is a mail, in whatever form it was stored.
type Message struct {
	From, To, Cc, Bcc, ReplyTo, Date, Subject string

	Bodies     []Body
	Enclosures []Enclosure
}

// Body is a piece of a message's text.
type Body struct {
	Text string
	HTML bool
}

// Enclosure is a file that a message carries: an attachment, or a picture in its text.
type Enclosure struct {
	content.Attachment
	ID       string // that the text refers to with "cid:"
	Location string // or the address that it has in a saved web page
	Resource bool   // it only serves the text, and no mail program lists it
}

// File returns the message as a mail program shows it: as one page, with attachments.
func (m Message) File(c *compose.Composer) (content.File, error) {
	var drafts []string
	for _, field := range [][2]string{
		{"From", m.From}, {"To", m.To}, {"Cc", m.Cc}, {"Bcc", m.Bcc}, {"Reply-To", m.ReplyTo}, {"Date", m.Date}, {"Subject", m.Subject},
	} {
		if value := strings.Join(strings.Fields(compose.Clean(field[1])), " "); value != "" {
			drafts = append(drafts, field[0]+": "+value)
		}
	}
	head := compose.Join(drafts...)

	byAddress := map[string]int{}
	for i, e := range m.Enclosures {
		byAddress["cid:"+strings.Trim(e.ID, "<> ")] = i
		byAddress[e.Location] = i
	}
	shown := map[int]bool{}
	enclosed := func(address string) (string, bool) {
		if unescaped, err := url.PathUnescape(address); err == nil && strings.HasPrefix(address, "cid:") {
			address = unescaped
		}
		i, ok := byAddress[address]
		if !ok || address == "" || address == "cid:" || !isImage(m.Enclosures[i].Data) {
			return "", false
		}
		shown[i] = true
		return c.Named(address, compose.Margins{}, func() []byte { return m.Enclosures[i].Data }), true
	}

	drafts = nil
	for _, body := range m.Bodies {
		if body.HTML {
			drafts = append(drafts, html.Draft(c, body.Text, enclosed))
		} else {
			drafts = append(drafts, strings.TrimRight(compose.Clean(body.Text), " \t\n"))
		}
	}
	for i, e := range m.Enclosures {
		if !shown[i] && !e.Resource {
			c.Attach(e.Attachment)
		}
	}
	return c.Whole(head + "\n\n" + compose.Join(drafts...))
}

func isImage(file []byte) bool {
	return strings.HasPrefix(mimetype.Detect(file).String(), "image/")
}
