package docx

import (
	"fmt"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/ooxml"
)

// notes are a document's footnotes, endnotes and comments.
type notes struct {
	byKey   map[noteKey]*note
	counts  map[string]int // by kind
	pending []*note        // referred to, and not yet written
}

type noteKey struct{ kind, id string }

type note struct {
	node  *ooxml.Node
	part  string
	label string // empty until the first reference
}

func newNotes(p *ooxml.Package) *notes {
	n := &notes{byKey: map[noteKey]*note{}, counts: map[string]int{}}
	for _, kind := range []string{"footnote", "endnote", "comment"} {
		part := p.Related(p.Main, kind+"s")
		for node := range p.XML(part).All(kind) {
			n.byKey[noteKey{kind, node.Attr("id")}] = &note{node: node, part: part}
		}
	}
	return n
}

// refer returns the label that stands in the text for a reference to a note.
func (n *notes) refer(reference *ooxml.Node) string {
	kind := strings.TrimSuffix(reference.Name(), "Reference")
	found := n.byKey[noteKey{kind, reference.Attr("id")}]
	if found == nil {
		return ""
	}
	if found.label == "" {
		n.counts[kind]++
		found.label = fmt.Sprintf("[%s %d]", kind, n.counts[kind])
		n.pending = append(n.pending, found)
	}
	return found.label
}

// pendingNotes returns the notes that were referred to since the last call.
func (r *reader) pendingNotes() string {
	var drafts []string
	for len(r.notes.pending) > 0 {
		next := r.notes.pending[0]
		r.notes.pending = r.notes.pending[1:]
		label := next.label
		if author := compose.Clean(next.node.Attr("author")); author != "" {
			label += " by " + author
		}
		drafts = append(drafts, label+": "+r.blocks(next.node, scope{part: next.part, fill: compose.White}, false))
	}
	return compose.Join(drafts...)
}
