package document

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"github.com/codex-terra/terra/internal/text"
)

// The media types that detect returns for the formats that are read.
const (
	pdfType      = "application/pdf"
	tiffType     = "image/tiff"
	textType     = "text/plain"
	htmlType     = "text/html"
	mailType     = "message/rfc822"
	zipType      = "application/zip"           // holds DOCX, XLSX and PPTX
	compoundType = "application/x-ole-storage" // holds Outlook's mail
)

// headBytes is how much of a text decides its format.
const headBytes = 64 << 10

// detect returns a file's media type, from its bytes.
func detect(file []byte) string {
	detected := mimetype.Detect(file)
	mediaType, _, _ := strings.Cut(detected.String(), ";")
	for parent := detected; parent != nil; parent = parent.Parent() {
		// What a container holds need not show in its first bytes, so its reader decides.
		if (parent.Is(zipType) || parent.Is(compoundType)) && refusals[mediaType] == "" {
			return parent.String()
		}
	}
	head, isText := textHead(file)
	asText := detectText(head)
	switch {
	case isMail(head):
		return mailType
	case mediaType == pdfType && isPDF(file):
		return pdfType
	case !isText && (bytes.HasPrefix(file, []byte("II+\x00")) || bytes.HasPrefix(file, []byte("MM\x00+"))):
		return "image/x-bigtiff"
	case isText, asText != textType: // a web page with a stray control character is still one
		return asText
	case mediaType == "application/octet-stream" && looksLikeUTF16(file):
		return textType
	case strings.HasPrefix(mediaType, "text/") && refusals[mediaType] == "":
		return textType // its reader says what is wrong with it
	default:
		return mediaType
	}
}

// isPDF tells a PDF from a text about one. The signature need not come first, but
// a PDF has objects.
func isPDF(file []byte) bool {
	signed := bytes.Contains(file[:min(len(file), 1024)], []byte("%PDF-"))
	return bytes.HasPrefix(file, []byte("%PDF-")) || (signed && bytes.Contains(file, []byte("endobj")))
}

// textHead returns the start of a file, legible as far as it is ASCII, and whether
// the file is text. Signatures cannot tell that: "BMW" begins as a bitmap does.
func textHead(file []byte) (string, bool) {
	head, _ := text.Decode(file[:min(len(file), headBytes)], "windows-1252")
	binary := func(r rune) bool {
		return r < ' ' && !strings.ContainsRune("\t\n\v\f\r\a\b\x1a\x1b\x1c\x1d\x1e\x1f", r)
	}
	return head, !strings.ContainsFunc(head, binary)
}

// looksLikeUTF16 is only for the message that asks for an encoding's name.
func looksLikeUTF16(file []byte) bool {
	head := file[:min(len(file), 256)]
	return bytes.Count(head, []byte{0}) > len(head)/4 && !bytes.Contains(head, []byte{0, 0, 0})
}

var (
	firstHeader  = regexp.MustCompile(`^(?:From |[!-9;-~]+[ \t]*:)`)
	lineEnds     = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	personHeader = regexp.MustCompile(`(?im)^(?:from|to|subject|date)[ \t]*:|^content-type:\s*multipart/`)

	// A person who types "From:" and "Subject:" above a note writes none of these,
	// and that note is right as it is.
	machineHeader = regexp.MustCompile(`(?im)^(?:mime-version:\s*1|content-type:\s*\w+/|content-transfer-encoding:|message-id:\s*<)|=\?[\w-]+\?[bq]\?`)
)

func isMail(head string) bool {
	head = lineEnds.Replace(strings.TrimSpace(head))
	if !firstHeader.MatchString(head) {
		return false
	}
	headers, _, _ := strings.Cut(head, "\n\n")
	return personHeader.MatchString(headers) && machineHeader.MatchString(headers)
}

// prolog is what may stand before the first element of a page.
const prolog = `(?is)^(?:\s|<\?xml[^>]*>|<!--.*?-->)*`

// textFormats are the formats that are text, but not as a person would read it.
var textFormats = []struct {
	mediaType string
	pattern   *regexp.Regexp
}{
	{"text/rtf", regexp.MustCompile(`^\s*\{\\rtf`)},
	{"application/postscript", regexp.MustCompile(`^%!PS`)},
	{"image/svg+xml", regexp.MustCompile(prolog + `<(?:!doctype\s+)?svg[\s>]`)},
	{"application/x-office-xml", regexp.MustCompile(prolog + `<(?:\?mso-application|office:document\s|w:wordDocument\s|Workbook\s[^>]*office:spreadsheet)`)},
	{htmlType, regexp.MustCompile(prolog + `<(?:!doctype\s+html|html)[\s>]`)},
	{textType, regexp.MustCompile(`^\s*<\?xml`)},
	{htmlType, regexp.MustCompile(prolog + `<(?:body|meta|style|script|table|div|span|p|h[1-6]|br|hr|ul|ol|img|font|center|pre)[\s/>]`)},
	{htmlType, regexp.MustCompile(prolog + `<(?:head|title|link|a|b|i|strong|header|main|nav|section|article|form)[\s/>].*<(?:/div|/p|/td|/li|/body|br)\b`)},
}

func detectText(head string) string {
	for _, format := range textFormats {
		if format.pattern.MatchString(head) {
			return format.mediaType
		}
	}
	return textType
}

// refusals name the formats that offices have and Terra does not read, with a cure.
var refusals = map[string]string{
	"text/rtf":                                "Rich Text (.rtf); save it as DOCX or PDF",
	"application/postscript":                  "PostScript; save it as PDF",
	"application/x-office-xml":                "an office document in one XML file; save it as DOCX, XLSX or PDF",
	"application/vnd.oasis.opendocument.text": "OpenDocument text (.odt); save it as DOCX or PDF",

	"application/vnd.oasis.opendocument.spreadsheet":  "an OpenDocument spreadsheet (.ods); save it as XLSX",
	"application/vnd.oasis.opendocument.presentation": "an OpenDocument presentation (.odp); save it as PPTX or PDF",

	"application/epub+zip":         "an e-book (.epub); save it as PDF",
	"application/vnd.ms-tnef":      "Outlook's winmail.dat; open the mail in Outlook and save it as .msg",
	"application/gzip":             "a gzip archive; unpack it first",
	"application/x-tar":            "a tar archive; unpack it first",
	"application/x-7z-compressed":  "a 7z archive; unpack it first",
	"application/vnd.rar":          "a RAR archive; unpack it first",
	"application/x-rar-compressed": "a RAR archive; unpack it first",
	"image/svg+xml":                "an SVG drawing; save it as PNG or PDF",
	"image/heic":                   "a HEIC photo; save it as JPEG",
	"image/heif":                   "a HEIF photo; save it as JPEG",
	"image/avif":                   "an AVIF image; save it as JPEG or PNG",
	"image/x-bigtiff":              "a BigTIFF; save it as TIFF or PDF",
	"image/bmp":                    "a BMP image; save it as PNG",
}

func refuse(mediaType string) error {
	if refusal := refusals[mediaType]; refusal != "" {
		return fmt.Errorf("%w: it is %s", ErrUnsupported, refusal)
	}
	return fmt.Errorf("%w: it looks like %s; save it as PDF, DOCX, XLSX, PPTX, PNG, JPEG, or text in UTF-8", ErrUnsupported, mediaType)
}
