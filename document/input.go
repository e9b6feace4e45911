package document

import (
	"fmt"
	"strings"
)

// An inputWriter writes sections as the Input and Images of one run.
type inputWriter struct {
	input    strings.Builder
	images   [][]byte
	excerpts []excerpt

	// figures has the image numbers of each picture so far, by its first byte, so
	// that a logo on every slide is sent once.
	figures map[*byte]string
}

// An excerpt says that the input has, from offset at, the Text[start:end] of a page.
type excerpt struct{ at, page, start, end int }

func (l *layout) write(from, to int) *inputWriter {
	w := &inputWriter{figures: map[*byte]string{}}
	for i, s := range l.sections[from:to] {
		page := l.pages[s.page]
		if s.first || i == 0 || len(s.images) > 0 {
			w.heading(page, s)
		}
		start := s.start
		for _, figure := range s.figures {
			w.text(page, s.page, start, figure.At)
			w.figure(figure.Images)
			start = figure.At
		}
		w.text(page, s.page, start, s.end)
	}
	if from < to {
		last := l.pages[l.sections[to-1].page]
		if last.kind != "" && (last.kind != Text || last.file != "") { // a text file goes as it is
			w.endLine()
		}
	}
	return w
}

// heading says where the text that follows is from.
func (w *inputWriter) heading(page filePage, s section) {
	var facts []string
	if page.file != "" {
		facts = append(facts, fmt.Sprintf("attachment %q", page.file))
	}
	if page.numbered() {
		facts = append(facts, fmt.Sprintf("%s %d of %d", page.unit(), page.Number, page.count))
	}
	if page.Title != "" {
		facts = append(facts, fmt.Sprintf("named %.100q", page.Title))
	}
	if !s.first {
		facts = append(facts, "continued")
	}
	if len(s.images) > 0 {
		numbers := w.add(s.images)
		if len(facts) > 0 || (page.kind == Image && len(s.images) > 1) {
			facts = append(facts, "shown in "+numbers)
		}
	} else if page.Note != "" {
		facts = append(facts, page.Note)
	}
	if len(facts) == 0 {
		return
	}

	if w.input.Len() > 0 {
		w.endLine()
		w.input.WriteString("\n")
	}
	heading := strings.Join(facts, ", ")
	fmt.Fprintf(&w.input, "[%s%s]\n", strings.ToUpper(heading[:1]), heading[1:])
	if table, ok := tableAt(page.Tables, s.start); ok && !s.first {
		// The label keeps the row from being listed twice where a table has no real header.
		w.input.WriteString("[The next row is repeated from an earlier part, only to name the columns]\n")
		w.input.WriteString(page.Text[table.Start:table.Body])
	}
}

func (w *inputWriter) text(page filePage, index, start, end int) {
	if start == end {
		return
	}
	w.excerpts = append(w.excerpts, excerpt{at: w.input.Len(), page: index, start: start, end: end})
	w.input.WriteString(page.Text[start:end])
}

func (w *inputWriter) figure(images [][]byte) {
	key := &images[0][0]
	if w.figures[key] == "" {
		w.figures[key] = w.add(images)
	}
	fmt.Fprintf(&w.input, "[Picture, shown in %s]", w.figures[key])
}

// add appends the images of one picture, and returns their numbers in words.
func (w *inputWriter) add(images [][]byte) string {
	first := len(w.images) + 1
	w.images = append(w.images, images...)
	if len(images) == 1 {
		return fmt.Sprint("image ", first)
	}
	return fmt.Sprintf("images %d-%d, which are strips that overlap", first, len(w.images))
}

func (w *inputWriter) endLine() {
	if w.input.Len() > 0 && !strings.HasSuffix(w.input.String(), "\n") {
		w.input.WriteString("\n")
	}
}
