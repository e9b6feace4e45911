package document

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Options say how to read a file. The zero value reads all of it.
type Options struct {
	// Pages are numbers and ranges, from 1, such as "1-3, 7, 10-". Empty means all.
	// Pages are read once each, in the file's order. A range may end beyond the
	// last page, but not begin there.
	Pages string

	// Pictures and Password apply to a PDF.
	Pictures Pictures
	Password string
}

// Validate returns the error that any read with these options would.
func (o Options) Validate() error {
	_, err := o.ranges()
	return named(err)
}

// Pictures says which pages of a PDF the model gets a picture of, besides their
// text. As text it is "scans", "all" or "none".
type Pictures int

// The choices.
const (
	// Scans are the pages with no usable text: none, garbled, or a few words
	// beside a large image or drawing, as a scanner's stamp is.
	Scans Pictures = iota
	AllPages
	NoPages
)

var picturesNames = []string{Scans: "scans", AllPages: "all", NoPages: "none"}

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
		return fmt.Errorf("document: pictures are scans, all or none, not %.40q", text)
	}
	*p = Pictures(i)
	return nil
}

// A span is the pages from first to last.
type span struct{ first, last int }

// Word processors turn a hyphen into a dash.
var spanPattern = regexp.MustCompile(`^\s*(\d{1,9})\s*(?:([-–])\s*(\d{1,9})?\s*)?$`)

// ranges checks the options, and returns the pages that they ask for.
func (o Options) ranges() ([]span, error) {
	if !o.Pictures.known() {
		return nil, fmt.Errorf("%v is not Scans, AllPages or NoPages", o.Pictures)
	}
	if strings.TrimSpace(o.Pages) == "" {
		return []span{{1, math.MaxInt}}, nil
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
			if numbers = append(numbers, next); len(numbers) > maxPages {
				return nil, fmt.Errorf("%w: it has %d pages, and %d can be read at once; choose a range", ErrTooLarge, count, maxPages)
			}
		}
	}
	return numbers, nil
}

// list writes rising page numbers as "page 2" or "pages 1-3, 7".
func list(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("page ", numbers[0])
	}
	var parts []string
	for i := 0; i < len(numbers); i++ {
		first := numbers[i]
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		if numbers[i] == first {
			parts = append(parts, strconv.Itoa(first))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", first, numbers[i]))
		}
	}
	return "pages " + strings.Join(parts, ", ")
}
