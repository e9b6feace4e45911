package evidence

import (
	"regexp"
	"strings"
)

// Package document writes headings such as "[Page 2 of 3, shown in image 1]" into its text.
var (
	heading  = regexp.MustCompile(`\[(Page|Sheet|Slide|Attachment|Picture|Shown)\b[^\n\]]*\]`)
	counters = regexp.MustCompile(`(?i)(page|sheet|slide) \d+ of \d+|shown in images? \d+(-\d+)?`)
)

// withoutCounters blanks the numbers of those headings, which the document itself does not
// have. Offsets stay as they are.
func withoutCounters(source string) string {
	return heading.ReplaceAllStringFunc(source, func(found string) string {
		return counters.ReplaceAllStringFunc(found, func(counter string) string { return strings.Repeat(" ", len(counter)) })
	})
}
