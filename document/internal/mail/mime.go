// Package mail reads a mail in the form of the internet, as in an .eml file, and
// writes a message of any form as a page.
package mail

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	netmail "net/mail"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/html"
)

const (
	maxParts      = 1000
	maxMultiparts = 100       // each level of them scans all that it holds
	maxLines      = 2_000_000 // any of them may be a header, which takes far more memory than its bytes
)

// nextMessage is the line that begins another message in a mailbox file.
var nextMessage = regexp.MustCompile(`\nFrom \S+ +\w{3} \w{3} [^\n]*\d:\d\d[^\n]*\n[\w-]+:`)

// Read returns a mail as one page. A forwarded mail is one of its attachments.
func Read(c *compose.Composer, file []byte) (content.File, error) {
	file = asSent(c, file)
	if bytes.HasPrefix(file, []byte("From ")) && !bytes.HasPrefix(file, []byte("From :")) {
		if nextMessage.Match(file) {
			return content.File{}, fmt.Errorf("%w: it is a mailbox (.mbox) of several mails; save each as .eml", content.ErrUnsupported)
		}
		_, file, _ = bytes.Cut(file, []byte("\n"))
	}
	if bytes.Count(file, []byte("\n")) > maxLines || bytes.Count(bytes.ToLower(file), []byte("multipart/")) > maxMultiparts {
		return content.File{}, fmt.Errorf("%w: a mail may have %d lines, and %d parts that hold other parts", content.ErrTooLarge, maxLines, maxMultiparts)
	}
	// The parts stay raw, since the library would guess the encoding of a text.
	parser := enmime.NewParser(enmime.RawContent(true), enmime.MaxMIMEParts(maxParts), enmime.MaxStoredPartErrors(1), enmime.MultipartWOBoundaryAsSinglePart(true))
	root, err := parser.ReadParts(c.Stoppable(bytes.NewReader(file)))
	if _, ok := errors.AsType[*enmime.TooManyPartsError](err); ok {
		return content.File{}, fmt.Errorf("%w: a mail may have %d parts", content.ErrTooLarge, maxParts)
	}
	if err != nil {
		return content.File{}, fmt.Errorf("%w: the mail's parts do not decode; it may be cut short", content.ErrDamaged)
	}

	r := reader{c: c}
	r.From = r.header(root, "From")
	r.To = r.header(root, "To")
	r.Cc = r.header(root, "Cc")
	r.Bcc = r.header(root, "Bcc")
	r.ReplyTo = r.header(root, "Reply-To")
	r.Subject = r.header(root, "Subject")
	r.Date = isoDate(r.header(root, "Date"))
	r.add(root)
	return r.File(c)
}

// zoneName matches a time whose zone has only a name. Go knows the offset of no
// name but its own machine's.
var zoneName = regexp.MustCompile(`:\d\d\s+([A-Z]{3,5})\s*$`)

func isoDate(header string) string {
	date, err := netmail.ParseDate(header)
	if err != nil {
		return header
	}
	if zone := zoneName.FindStringSubmatch(header); zone != nil && zone[1] != "GMT" && zone[1] != "UTC" {
		return date.Format("2006-01-02T15:04:05 ") + zone[1]
	}
	return date.Format(time.RFC3339)
}

// asSent undoes what editors and scripts do to a mail that they save.
func asSent(c *compose.Composer, file []byte) []byte {
	if len(file) > 0 && file[0] >= utf8.RuneSelf { // a byte order mark
		file = []byte(c.Decode(file, ""))
	}
	file = bytes.TrimLeft(file, " \t\r\n")
	first := file[max(0, bytes.IndexAny(file, "\r\n")):] // from the end of the first line
	switch {
	case bytes.HasPrefix(first, []byte("\r\r\n")):
		return bytes.ReplaceAll(file, []byte("\r\r\n"), []byte("\n"))
	case bytes.HasPrefix(first, []byte("\r")) && !bytes.HasPrefix(first, []byte("\r\n")):
		return bytes.ReplaceAll(file, []byte("\r"), []byte("\n"))
	default:
		return file
	}
}

type reader struct {
	Message
	c *compose.Composer
}

func (r *reader) header(root *enmime.Part, name string) string {
	value := strings.Join(root.Header.Values(name), ", ")
	if !utf8.ValidString(value) { // old programs write headers in the encoding of the text
		declaring := root.DepthMatchFirst(func(p *enmime.Part) bool { return p.Charset != "" })
		value = r.c.Decode([]byte(value), cmp.Or(declaring, root).Charset)
	}
	return enmime.DecodeRFC2047(value)
}

var signatures = []string{"application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature"}

// add takes in a part, and those within it.
func (r *reader) add(part *enmime.Part) {
	kind := part.ContentType
	if kind == "" { // the library then reads no other header
		disposition, parameters, _, _ := mediatype.Parse(part.Header.Get("Content-Disposition"))
		part.Disposition = disposition
		part.FileName = enmime.DecodeRFC2047(parameters["filename"])
		part.ContentID = part.Header.Get("Content-ID")
	}
	switch {
	case kind == "multipart/encrypted" || strings.HasSuffix(kind, "pkcs7-mime"):
		r.c.Fail(fmt.Errorf("%w: the mail is sealed with S/MIME or PGP; open it in a mail program, and save it and its attachments from there", content.ErrEncrypted))
	case kind == "multipart/alternative" && part.FirstChild != nil:
		r.addAlternatives(part)
	case part.FirstChild != nil:
		for child := part.FirstChild; child != nil; child = child.NextSibling {
			r.add(child)
		}
	case strings.HasPrefix(kind, "multipart/"):
		r.c.Fail(fmt.Errorf("%w: the mail says that it has parts, and none is found", content.ErrDamaged))
	case isBody(part):
		r.addBody(part)
	case !slices.Contains(signatures, kind):
		r.addEnclosure(part)
	}
}

func isBody(part *enmime.Part) bool {
	text := part.ContentType == "" || part.ContentType == "text/plain" || part.ContentType == "text/html"
	return text && part.Disposition != "attachment" && part.FileName == ""
}

// addAlternatives takes the last form of a text that says anything, as a mail
// program does. The others are not seen, and may say something else.
func (r *reader) addAlternatives(part *enmime.Part) {
	var best *enmime.Part
	for child := part.FirstChild; child != nil; child = child.NextSibling {
		switch {
		case child.FirstChild != nil || (isBody(child) && len(bytes.TrimSpace(child.Content)) > 0):
			best = child
		case !isBody(child) && (child.FileName != "" || child.ContentType == "text/calendar"):
			r.addEnclosure(child)
		}
	}
	if best != nil {
		r.add(best)
	}
}

func (r *reader) addBody(part *enmime.Part) {
	data := r.bytes(part)
	body := Body{HTML: part.ContentType == "text/html"}
	declared := part.Charset
	if body.HTML && declared == "" {
		declared = html.Declared(data)
	}
	body.Text = r.c.Decode(data, declared)
	_, parameters, _, _ := mediatype.Parse(part.Header.Get("Content-Type"))
	if strings.EqualFold(parameters["format"], "flowed") && strings.EqualFold(parameters["delsp"], "yes") {
		body.Text = softBreak.ReplaceAllString(body.Text, "$1")
	}
	r.Bodies = append(r.Bodies, body)
}

// softBreak matches where a program has broken a line for its journey, perhaps
// within a word, and the marks of a quote after it. A signature's line is kept.
var softBreak = regexp.MustCompile(`(?m)(^-- \n)| \n>* ?`)

func (r *reader) addEnclosure(part *enmime.Part) {
	name := part.FileName
	if name == "" && part.ContentType == "message/rfc822" {
		name = "forwarded.eml"
	}
	location := part.Header.Get("Content-Location")
	r.Enclosures = append(r.Enclosures, Enclosure{
		Attachment: content.Attachment{Name: name, Data: r.bytes(part), Encoding: part.Charset},
		ID:         part.ContentID,
		Location:   location,
		Resource:   location != "" && name == "",
	})
}
