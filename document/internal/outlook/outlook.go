// Package outlook reads the .msg files that Outlook saves. They are compound files,
// as the office formats before 2007 are, so it also refuses those by name.
package outlook

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/html"
	"github.com/codex-terra/terra/document/internal/mail"
)

// The IDs of the properties that are read, from MS-OXPROPS.
const (
	messageClass     = 0x001A
	subject          = 0x0037
	submitTime       = 0x0039
	recipientType    = 0x0C15
	senderName       = 0x0C1A
	senderAddress    = 0x0C1F
	displayCc        = 0x0E03
	displayTo        = 0x0E04
	deliveryTime     = 0x0E06
	plainBody        = 0x1000
	richBody         = 0x1009
	htmlBody         = 0x1013
	displayName      = 0x3001
	emailAddress     = 0x3003
	attachData       = 0x3701
	attachShortName  = 0x3704
	attachLongName   = 0x3707
	attachContentID  = 0x3712
	smtpAddress      = 0x39FE
	internetCodePage = 0x3FDE
	messageCodePage  = 0x3FFD
	senderSMTP       = 0x5D01
)

// Read returns a message as one page, with its attachments.
func Read(c *compose.Composer, file []byte) (content.File, error) {
	root, err := open(file)
	if err != nil {
		return content.File{}, err
	}
	switch has := func(name string) bool { return root.streams[name] != nil }; {
	case has(propertyStream):
		return read(c, root, outerHeader, 0)
	case has("EncryptedPackage"):
		return content.File{}, fmt.Errorf("%w: it is an office document with a password; save it without one", content.ErrEncrypted)
	case has("WordDocument"):
		return content.File{}, fmt.Errorf("%w: it is an old Word document (.doc); save it as DOCX or PDF", content.ErrUnsupported)
	case has("Workbook") || has("Book"):
		return content.File{}, fmt.Errorf("%w: it is an old Excel workbook (.xls); save it as XLSX", content.ErrUnsupported)
	case has("PowerPoint Document"):
		return content.File{}, fmt.Errorf("%w: it is an old PowerPoint file (.ppt); save it as PPTX or PDF", content.ErrUnsupported)
	default:
		return content.File{}, fmt.Errorf("%w: it is an OLE object of another program; open it there, and save it as PDF", content.ErrUnsupported)
	}
}

type reader struct {
	c        *compose.Composer
	encoding string // of the texts that are not Unicode
}

func read(c *compose.Composer, s *storage, header, depth int) (content.File, error) {
	if depth > content.MaxNesting {
		return content.File{}, c.Budget.Attach(0, depth)
	}
	numbers := s.numbers(c, header)
	r := reader{c: c, encoding: codePage(cmp.Or(numbers[messageCodePage], numbers[internetCodePage]))}
	m := mail.Message{
		From:    address(r.text(s, senderName), r.text(s, senderSMTP), r.text(s, senderAddress)),
		Subject: r.text(s, subject),
		Date:    date(cmp.Or(numbers[submitTime], numbers[deliveryTime])),
		Bodies:  []mail.Body{r.body(s, codePage(numbers[internetCodePage]))},
	}
	if class := r.text(s, messageClass); class != "" && !strings.HasPrefix(class, "IPM.Note") {
		c.Warn("it is an Outlook item other than a mail, and fields such as a meeting's time are left out")
	}

	const to, cc, bcc = 1, 2, 3
	recipients := map[uint64][]string{}
	for _, recipient := range s.list("__recip_version1.0_") {
		kind := recipient.numbers(c, otherHeader)[recipientType] & 3
		recipients[kind] = append(recipients[kind], address(r.text(recipient, displayName), r.text(recipient, smtpAddress), r.text(recipient, emailAddress)))
	}
	m.To = cmp.Or(strings.Join(recipients[to], ", "), r.text(s, displayTo))
	m.Cc = cmp.Or(strings.Join(recipients[cc], ", "), r.text(s, displayCc))
	m.Bcc = strings.Join(recipients[bcc], ", ")

	for _, attachment := range s.list("__attach_version1.0_") {
		m.Enclosures = append(m.Enclosures, r.enclosure(attachment, depth))
	}
	return m.File(c)
}

func (r reader) text(s *storage, id uint16) string {
	if data := s.read(r.c, streamName(id, typeUnicode)); data != nil {
		return strings.TrimRight(r.c.Decode(data, "utf-16le"), "\x00")
	}
	return strings.TrimRight(r.c.Decode(s.read(r.c, streamName(id, typeString8)), r.encoding), "\x00")
}

// body prefers the HTML, since the plain text has lost the tables and shows what
// is hidden. Outlook most often keeps it wrapped in RTF.
func (r reader) body(s *storage, encoding string) mail.Body {
	if data := bytes.TrimRight(s.read(r.c, streamName(htmlBody, typeBytes)), "\x00"); len(data) > 0 {
		return mail.Body{HTML: true, Text: r.c.Decode(data, cmp.Or(encoding, html.Declared(data)))}
	}
	if text := r.text(s, htmlBody); text != "" {
		return mail.Body{HTML: true, Text: text}
	}
	rtf := decompress(r.c, s.read(r.c, streamName(richBody, typeBytes)))
	head := rtf[:min(len(rtf), 200)]
	if bytes.Contains(head, []byte(`\fromhtml`)) {
		return mail.Body{HTML: true, Text: unwrap(r.c, rtf)}
	}
	if len(rtf) > 0 && !bytes.Contains(head, []byte(`\fromtext`)) {
		r.c.Warn("the mail is in rich text, and is read as plain text, without its tables' lines and its pictures")
	}
	return mail.Body{Text: r.text(s, plainBody)}
}

func (r reader) enclosure(s *storage, depth int) mail.Enclosure {
	e := mail.Enclosure{ID: r.text(s, attachContentID)}
	e.Name = cmp.Or(r.text(s, attachLongName), r.text(s, attachShortName), r.text(s, displayName))
	e.Data = s.read(r.c, streamName(attachData, typeBytes))
	if inner := s.storages[streamName(attachData, typeStorage)]; inner != nil && inner.streams[propertyStream] != nil {
		message, err := read(r.c.Within(), inner, embeddedHeader, depth+1)
		r.c.Fail(err)
		e.Mail = &message
	}
	return e
}

// address writes a name with the first of the addresses that is one of the
// internet. Within a company, Exchange stores a path in its directory instead.
func address(name string, addresses ...string) string {
	for _, a := range addresses {
		if strings.Contains(a, "@") && strings.Trim(name, "'") != a {
			return strings.TrimSpace(name + " <" + a + ">")
		}
	}
	return name
}

// date writes a time that counts tenths of microseconds from 1601.
func date(ticks uint64) string {
	const secondsTo1970 = 11_644_473_600
	if ticks == 0 {
		return ""
	}
	return time.Unix(int64(ticks/1e7)-secondsTo1970, 0).UTC().Format(time.RFC3339)
}

var codePages = map[uint64]string{
	0: "", 866: "ibm866", 932: "shift_jis", 936: "gbk", 949: "euc-kr", 950: "big5", 1200: "", 10000: "macintosh", 20127: "us-ascii",
	20866: "koi8-r", 21866: "koi8-u", 50220: "iso-2022-jp", 50221: "iso-2022-jp", 51932: "euc-jp", 51949: "euc-kr", 54936: "gb18030", 65001: "utf-8",
}

// codePage names the encoding that Windows knows by a number.
func codePage(number uint64) string {
	const iso8859 = 28590
	if name, ok := codePages[number]; ok {
		return name
	}
	if number > iso8859 && number <= iso8859+16 {
		return fmt.Sprint("iso-8859-", number-iso8859)
	}
	return fmt.Sprint("windows-", number)
}
