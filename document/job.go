package document

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/pdf"
)

// A job is the reading of one file, with all the files within it.
type job struct {
	engine  *pdf.Engine
	options Options
	spans   []span
	budget  content.Budget

	pages    []filePage
	warnings []string
}

// A filePage is a page, with what its heading says of its file.
type filePage struct {
	content.Page
	kind  Kind
	file  string // as in Place
	count int    // of the file's pages
}

func (j *job) document(ctx context.Context, data []byte) (Document, error) {
	kind, file, err := j.read(ctx, content.Attachment{Data: data}, j.spans)
	if err != nil {
		return Document{}, err
	}
	if j.options.Pages != "" && slices.Contains([]Kind{DOCX, HTML, Mail}, kind) {
		file.Warnings = append(file.Warnings, "this format stores no pages, so the whole file is read")
	}
	if len(file.Attachments) > 0 && leavesOut(j.spans, file.PageCount) {
		file.Warnings = append(file.Warnings, "attached files are not read, because only some pages were chosen")
		file.Attachments = nil
	}
	if err := j.add(ctx, kind, file, "", 0); err != nil {
		return Document{}, err
	}
	if !slices.ContainsFunc(j.pages, filePage.legible) {
		return Document{}, fmt.Errorf("%w: %s", ErrEmpty, strings.Join(append([]string{"the file has no text and no picture"}, j.warnings...), "; "))
	}

	doc := Document{Kind: kind, PageCount: file.PageCount, Warnings: j.warnings, layout: newLayout(j.pages)}
	doc.Input = doc.layout.input
	doc.Images = slices.Clone(doc.layout.images)
	for _, page := range j.pages {
		if page.Number == 0 {
			continue // it stands for an attachment that was not read
		}
		out := Page{File: page.file, Number: page.Number, Text: page.Text}
		if len(page.Images) > 0 {
			out.Image = page.Images[0]
		}
		doc.Pages = append(doc.Pages, out)
	}
	return doc, nil
}

func leavesOut(spans []span, count int) bool {
	chosen, _ := choose(spans, count) // the reader has had any error
	return len(chosen) < count
}

func (p filePage) legible() bool {
	return strings.TrimSpace(p.Text) != "" || len(p.Images) > 0 || len(p.Figures) > 0
}

// add takes in a file that was read, and reads its attachments.
func (j *job) add(ctx context.Context, kind Kind, file content.File, name string, depth int) error {
	for _, warning := range file.Warnings {
		if name != "" {
			warning = fmt.Sprintf("attachment %q: %s", name, warning)
		}
		j.warnings = append(j.warnings, warning)
	}
	for _, page := range file.Pages {
		if err := j.budget.Keep(page); err != nil {
			return err
		}
		j.pages = append(j.pages, filePage{Page: page, kind: kind, file: name, count: file.PageCount})
	}
	for i, own := range attachmentNames(file.Attachments) {
		if err := j.attach(ctx, file.Attachments[i], path.Join(name, own), depth+1); err != nil {
			return err
		}
	}
	return nil
}

// attach reads an attachment. One that cannot be read does not spoil the file
// around it, unless it passes a limit.
func (j *job) attach(ctx context.Context, attachment content.Attachment, name string, depth int) error {
	if err := j.budget.Attach(len(attachment.Data), depth); err != nil {
		return err
	}
	kind, file, err := j.read(ctx, attachment, allPages())
	if err == nil {
		return j.add(ctx, kind, file, name, depth)
	}
	unreadable := errors.Is(err, ErrUnsupported) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrEncrypted) || errors.Is(err, ErrEmpty)
	if !unreadable || errors.Is(err, ErrTooLarge) || ctx.Err() != nil {
		return fmt.Errorf("attachment %q: %w", name, err)
	}
	j.warnings = append(j.warnings, fmt.Sprintf("attachment %q is not read: %v", name, err))
	j.pages = append(j.pages, filePage{Page: content.Page{Note: "not read"}, file: name})
	return nil
}

// attachmentNames returns a different name for each attachment, which is safe to
// print and has no slash.
func attachmentNames(attachments []content.Attachment) []string {
	printable := func(r rune) rune {
		if r == '/' || r == '\\' || !unicode.IsGraphic(r) {
			return '_'
		}
		return r
	}
	var names []string
	uses := map[string]int{}
	for _, attachment := range attachments {
		base := strings.Trim(fmt.Sprintf("%.100s", strings.Map(printable, attachment.Name)), ". ")
		if base == "" {
			base = "unnamed"
		}
		name := base
		for uses[name] > 0 {
			uses[base]++
			name = fmt.Sprintf("%s (%d)", base, uses[base])
		}
		uses[name]++
		names = append(names, name)
	}
	return names
}
