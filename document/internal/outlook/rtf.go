package outlook

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
)

// dictionaryStart is what MS-OXRTFCP puts in the dictionary before the first byte.
const dictionaryStart = `{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript \fdecor ` +
	`MS Sans SerifSymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0` + "\r\n" + `\par \pard\plain\f0\fs20\b\i\u\tab\tx`

// decompress returns the RTF in a message's compressed body.
func decompress(c *compose.Composer, data []byte) []byte {
	const headerBytes, window = 16, 4096
	if len(data) < headerBytes {
		return nil
	}
	if string(data[8:12]) == "MELA" { // stored as it is
		return data[headerBytes:]
	}
	out := []byte(dictionaryStart)
	data = data[headerBytes:]
	for len(data) > 0 && len(out) <= content.MaxTextBytes {
		references := data[0] // a bit for each of the next eight items
		data = data[1:]
		for bit := 0; bit < 8 && len(data) > 0; bit++ {
			if references&(1<<bit) == 0 || len(data) == 1 {
				out = append(out, data[0])
				data = data[1:]
				continue
			}
			reference := int(binary.BigEndian.Uint16(data))
			data = data[2:]
			distance := (len(out) - reference>>4) & (window - 1)
			if distance == 0 || distance > len(out) { // the end
				data = nil
				break
			}
			for range reference&15 + 2 {
				out = append(out, out[len(out)-distance])
			}
		}
	}
	c.Fail(c.Budget.Unpack(len(out)))
	if len(out) > content.MaxTextBytes {
		c.Fail(content.ErrTooMuchText)
	}
	return out[len(dictionaryStart):]
}

// rtfToken matches a control word with its number, an escaped byte, a control
// symbol, a brace, line ends, or text.
var rtfToken = regexp.MustCompile(`^(?s:\\([a-z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.?)|([{}])|[\r\n]+|[^\\{}\r\n]+)`)

// rtfSigns are the control words that stand for text.
var rtfSigns = map[string]string{
	"par": "\n", "line": "\n", "tab": "\t", "lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”",
	"bullet": "•", "endash": "–", "emdash": "—",
}

// fontCodePages are the code pages of the character sets that a font may have.
var fontCodePages = map[int]uint64{128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}

// A group is the state between a pair of braces.
type group struct {
	skipped  bool // a table of fonts or the like
	rtfOnly  bool // what only a reader of RTF is to show
	font     int
	fallback int // how many characters follow each Unicode one, for older readers
}

type unwrapper struct {
	c *compose.Composer
	group
	outer []group

	encoding string
	fonts    map[int]string // their own encodings
	toSkip   int

	out   strings.Builder
	bytes []byte   // not yet decoded
	units []uint16 // of UTF-16, not yet decoded
}

// unwrap returns the HTML that RTF was made from, as MS-OXRTFEX describes.
func unwrap(c *compose.Composer, rtf []byte) string {
	const maxDepth = 1000
	u := unwrapper{c: c, group: group{fallback: 1}, fonts: map[int]string{}}
	for len(rtf) > 0 && !c.Stopped() {
		match := rtfToken.FindSubmatch(rtf)
		rtf = rtf[len(match[0]):]
		word := string(match[1])
		escaped := string(match[3])
		symbol := string(match[4])
		brace := string(match[5])
		switch {
		case word != "":
			u.control(word, string(match[2]))
		case escaped != "":
			code, _ := strconv.ParseUint(escaped, 16, 8)
			u.text([]byte{byte(code)})
		case symbol == "*":
			u.skipped = u.skipped || !bytes.HasPrefix(rtf, []byte(`\htmltag`))
		case symbol == `\` || symbol == "{" || symbol == "}":
			u.text(match[4])
		case symbol == "~":
			u.text([]byte(" "))
		case brace == "{" && len(u.outer) == maxDepth:
			c.Fail(errDamaged)
		case brace == "{":
			u.outer = append(u.outer, u.group)
		case brace == "}" && len(u.outer) > 0:
			u.flush()
			u.group = u.outer[len(u.outer)-1]
			u.outer = u.outer[:len(u.outer)-1]
		case !bytes.ContainsAny(match[0], "\\}\r\n"):
			u.text(match[0])
		}
	}
	u.flush()
	return u.out.String()
}

func (u *unwrapper) control(word, parameter string) {
	number, _ := strconv.Atoi(parameter)
	if word != "u" {
		u.flush()
	}
	switch word {
	case "fonttbl", "colortbl", "stylesheet", "pict":
		u.skipped = true
	case "htmlrtf":
		u.rtfOnly = parameter != "0"
	case "ansicpg":
		u.encoding = codePage(uint64(number))
	case "f":
		u.font = number
	case "fcharset":
		u.fonts[u.font] = codePage(fontCodePages[number])
	case "uc":
		u.fallback = number
	case "u":
		if len(u.bytes) > 0 {
			u.flush()
		}
		if !u.skipped && !u.rtfOnly {
			u.units = append(u.units, uint16(number))
		}
		u.toSkip = max(0, u.fallback)
	default:
		if !u.skipped && !u.rtfOnly {
			u.out.WriteString(rtfSigns[word])
		}
	}
}

func (u *unwrapper) text(data []byte) {
	skipped := min(u.toSkip, len(data))
	u.toSkip -= skipped
	if !u.skipped && !u.rtfOnly {
		u.bytes = append(u.bytes, data[skipped:]...)
	}
}

func (u *unwrapper) flush() {
	u.out.WriteString(string(utf16.Decode(u.units)))
	if len(u.bytes) > 0 {
		u.out.WriteString(u.c.Decode(u.bytes, cmp.Or(u.fonts[u.font], u.encoding, "windows-1252")))
	}
	u.units = u.units[:0]
	u.bytes = u.bytes[:0]
}
