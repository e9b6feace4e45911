// Package ooxml opens the zip archives that hold DOCX, XLSX and PPTX files, and
// reads what the three share: pictures, charts, diagrams and the text of shapes.
package ooxml

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
)

const (
	maxParts     = 50_000
	maxPartBytes = 64 << 20 // of a part that is not XML
)

// Package is an open archive. Its methods report errors to its Composer, and then
// return nothing.
type Package struct {
	*compose.Composer

	// Main is the name of the part that the others hang from.
	Main string

	parts     map[string]*zip.File // by key
	relations map[string]relations // by the part that has them
	attached  map[string]bool
	held      int // XML elements and attributes in memory
}

// Open opens a zip archive, and refuses one that is no office document.
func Open(c *compose.Composer, file []byte) (*Package, error) {
	if bytes.Count(file, []byte("PK\x01\x02")) > maxParts {
		return nil, fmt.Errorf("%w: an archive may have %d parts", content.ErrTooLarge, maxParts)
	}
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is used as a path
		return nil, fmt.Errorf("%w: it begins as a zip archive or an office document, and is cut short or broken", content.ErrDamaged)
	}
	p := &Package{Composer: c, parts: map[string]*zip.File{}, relations: map[string]relations{}, attached: map[string]bool{}}
	for _, part := range archive.File {
		p.parts[key(part.Name)] = part
	}
	p.Main = p.Related("", "officeDocument")
	switch {
	case p.Stopped():
		return nil, p.Err()
	case p.Main == "":
		return nil, fmt.Errorf("%w: it is a zip archive, and no DOCX, XLSX or PPTX; unpack it, or save the document as PDF", content.ErrUnsupported)
	case path.Ext(p.Main) == ".bin":
		return nil, fmt.Errorf("%w: it is a binary Excel workbook (.xlsb); save it as XLSX", content.ErrUnsupported)
	default:
		return p, nil
	}
}

// key is a part's name without what programs write in different ways.
func key(name string) string {
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}

// Has reports whether the archive has this part.
func (p *Package) Has(name string) bool { return p.parts[name] != nil }

// open returns a part's bytes as a stream, or nil. Package zip refuses a part that
// is longer than it claims, so the claim is what counts against the limit.
func (p *Package) open(name string) io.ReadCloser {
	if name == "" || p.Stopped() {
		return nil
	}
	part := p.parts[name]
	if part == nil {
		p.Fail(fmt.Errorf("%w: a part of the document is missing", content.ErrDamaged))
		return nil
	}
	p.Fail(p.Budget.Unpack(int(min(part.UncompressedSize64, content.MaxUnpackedBytes+1))))
	if p.Stopped() {
		return nil
	}
	stream, err := part.Open()
	if err != nil {
		p.damaged()
		return nil
	}
	return stream
}

// damaged does not pass the cause on, since a parser's message quotes the file.
func (p *Package) damaged() {
	p.Fail(fmt.Errorf("%w: a part of the document does not decode", content.ErrDamaged))
}

// Bytes returns a part. It returns nil for one that is missing.
func (p *Package) Bytes(name string) []byte {
	if !p.Has(name) {
		return nil
	}
	size := p.parts[name].UncompressedSize64
	if size > maxPartBytes {
		p.Fail(fmt.Errorf("%w: a file within a document may have %d MiB", content.ErrTooLarge, maxPartBytes>>20))
	}
	stream := p.open(name)
	if stream == nil {
		return nil
	}
	defer func() { _ = stream.Close() }()
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := data.ReadFrom(stream); err != nil {
		p.damaged()
		return nil
	}
	return data.Bytes()
}

// relations are the parts that one part refers to. What lies outside the archive
// has the empty name.
type relations struct {
	byID   map[string]string
	byKind map[string]string // the first of each kind that the archive has
}

func (p *Package) relationsOf(part string) relations {
	found, known := p.relations[part]
	if known {
		return found
	}
	found = relations{byID: map[string]string{}, byKind: map[string]string{}}
	p.relations[part] = found
	folder, file := path.Split(part)
	name := folder + "_rels/" + file + ".rels"
	if !p.Has(name) {
		return found
	}
	for relation := range p.XML(name).All("Relationship") {
		if relation.Attr("TargetMode") == "External" {
			continue
		}
		target := relation.Attr("Target")
		if !strings.HasPrefix(target, "/") {
			target = path.Join("/", folder, target)
		}
		target = key(target)
		found.byID[relation.Attr("Id")] = target
		if kind := path.Base(relation.Attr("Type")); found.byKind[kind] == "" && p.Has(target) {
			found.byKind[kind] = target
		}
	}
	return found
}

// Target returns the name of the part that a part refers to by id. It is empty
// for a link to something outside the archive.
func (p *Package) Target(part, id string) string { return p.relationsOf(part).byID[id] }

// Related returns the name of the part that serves a part as, say, its "styles".
// It is empty if there is none.
func (p *Package) Related(part, kind string) string { return p.relationsOf(part).byKind[kind] }

// Required is Target for a part without which content would be lost.
func (p *Package) Required(part, id string) string {
	target := p.Target(part, id)
	if target == "" {
		p.Fail(fmt.Errorf("%w: a part of the document is missing", content.ErrDamaged))
	}
	return target
}
