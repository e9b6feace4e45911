package document

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/pdf"
	"github.com/codex-terra/terra/internal/text"
)

// Options say how to read a file. The zero value reads all of it.
type Options struct {
	// Pages are numbers and ranges, from 1, such as "1-3, 7, 10-". Empty means all.
	// Pages are read once each, in the file's order. A range may end beyond the
	// last page, but not begin there. Sheets and slides count as pages. If a page
	// is left out, so are the attachments.
	Pages string

	Pictures Pictures

	// Password opens a PDF, also one that is attached.
	Password string

	// Encoding is that of a text that declares none, such as "windows-1252" or
	// "shift_jis". Empty means UTF-8.
	Encoding string
}

// Validate returns the error that any read with these options would.
func (o Options) Validate() error {
	_, err := o.ranges()
	return named(err)
}

// Pictures says which pages of a PDF the model gets a picture of, besides their
// text. As text it is "auto", "scans", "all" or "none".
type Pictures int

// The choices.
const (
	// Auto is every page but those whose text is shown to be all there is to see.
	Auto Pictures = iota

	// Scans are the pages with no usable text: none, garbled, or a few words
	// beside a large image or drawing, as a scanner's stamp is.
	Scans

	// AllPages is every page.
	AllPages

	// NoPages is no page. It also leaves out the pictures that stand in the text
	// of other formats. An image file is still read.
	NoPages
)

var (
	picturesNames = []string{Auto: "auto", Scans: "scans", AllPages: "all", NoPages: "none"}
	pdfPictures   = []pdf.Pictures{Auto: pdf.Auto, Scans: pdf.Scans, AllPages: pdf.AllPages, NoPages: pdf.NoPages}
)

func (p Pictures) known() bool { return p >= 0 && int(p) < len(picturesNames) }

func (p Pictures) String() string {
	if !p.known() {
		return fmt.Sprintf("Pictures(%d)", int(p))
	}
	return picturesNames[p]
}

// MarshalText implements [encoding.TextMarshaler].
func (p Pictures) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pictures) UnmarshalText(text []byte) error {
	i := slices.Index(picturesNames, strings.ToLower(strings.TrimSpace(string(text))))
	if i < 0 {
		return fmt.Errorf("document: pictures are auto, scans, all or none, not %.40q", text)
	}
	*p = Pictures(i)
	return nil
}

// A span is the pages from first to last.
type span struct{ first, last int }

func allPages() []span { return []span{{1, math.MaxInt}} }

// Word processors turn a hyphen into a dash.
var spanPattern = regexp.MustCompile(`^\s*(\d{1,9})\s*(?:([-–])\s*(\d{1,9})?\s*)?$`)

// ranges checks the options, and returns the pages that they ask for.
func (o Options) ranges() ([]span, error) {
	if !o.Pictures.known() {
		return nil, fmt.Errorf("%v is not Auto, Scans, AllPages or NoPages", o.Pictures)
	}
	if err := text.Check(o.Encoding); err != nil {
		return nil, err
	}
	if strings.TrimSpace(o.Pages) == "" {
		return allPages(), nil
	}
	var spans []span
	for part := range strings.SplitSeq(o.Pages, ",") {
		var s span
		if m := spanPattern.FindStringSubmatch(part); m != nil {
			s.first, _ = strconv.Atoi(m[1]) // the pattern admits only numbers that fit
			switch {
			case m[2] == "":
				s.last = s.first
			case m[3] == "":
				s.last = math.MaxInt
			default:
				s.last, _ = strconv.Atoi(m[3])
			}
		}
		if s.first < 1 || s.last < s.first {
			return nil, fmt.Errorf(`%w: %.40q is not a page or a rising range; write them from 1, as in "1-3,7,10-"`, ErrPages, part)
		}
		spans = append(spans, s)
	}
	return spans, nil
}

// choose returns the numbers of the pages in spans, for a file of count pages.
func choose(spans []span, count int) ([]int, error) {
	slices.SortFunc(spans, func(a, b span) int { return a.first - b.first })
	var numbers []int
	next := 1
	for _, s := range spans {
		if s.first > count {
			return nil, fmt.Errorf("%w: there is no page %d; the last is %d", ErrPages, s.first, count)
		}
		for next = max(next, s.first); next <= min(s.last, count); next++ {
			numbers = append(numbers, next)
			if len(numbers) > content.MaxPages {
				return nil, fmt.Errorf("%w: it has %d pages, and %d can be read at once; choose a range", ErrTooLarge, count, content.MaxPages)
			}
		}
	}
	return numbers, nil
}
