package html

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// screenPixels is the width of the window that a page is read in.
const screenPixels = 1280

var widthQuery = regexp.MustCompile(`(min|max)-(?:device-)?width\s*:\s*([\d.]+)(r?em)?`)

// onScreen reports whether a media query holds on a desktop screen with light colours.
func onScreen(queries string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(queries), ","), func(query string) bool {
		widths := widthQuery.FindAllStringSubmatch(query, -1)
		holds := !strings.Contains(query, "print") && !strings.Contains(query, "speech") && len(widths) == strings.Count(query, "(")
		for _, match := range widths {
			width, _ := strconv.ParseFloat(match[2], 64)
			if match[3] != "" {
				width *= rootPixels
			}
			holds = holds && (match[1] == "min") == (width <= screenPixels)
		}
		return holds != strings.HasPrefix(strings.TrimSpace(query), "not ")
	})
}
