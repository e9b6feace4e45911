package agent

import (
	"strings"

	"github.com/codex-terra/terra/internal/history"
)

// Text returns the partial answers among items and the last final one, as paragraphs.
func Text(items []history.Item) string {
	var parts, final []string
	for _, item := range items {
		if !isAnswer(item) {
			continue
		}
		if item.Phase == history.PartialAnswer {
			parts = append(parts, item.Text)
		} else {
			final = []string{item.Text}
		}
	}
	return strings.Join(append(parts, final...), "\n\n")
}

func isAnswer(item history.Item) bool {
	return item.Kind == history.Assistant && !item.Discarded && item.Phase != history.Commentary && strings.TrimSpace(item.Text) != ""
}
