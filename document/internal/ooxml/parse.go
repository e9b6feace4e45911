package ooxml

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/internal/text"
)

const (
	maxDepth      = 256
	maxHeld       = 3_000_000 // elements and attributes in memory
	maxTokenBytes = 8 << 20   // one tag, or one run of characters
)

// XML returns the root element of a part. It returns nil for the empty name.
func (p *Package) XML(name string) *Node { return p.Stream(name, "", nil) }

// Forget says that the caller is done with the XML that it has had, so that it no
// longer counts against the limit on memory.
func (p *Package) Forget() { p.held = 0 }

// Stream is XML for a part that may be long. It hands each element with the name
// item to use, and leaves it out of the result.
func (p *Package) Stream(name, item string, use func(*Node)) *Node {
	stream := p.open(name)
	if stream == nil {
		return nil
	}
	defer func() { _ = stream.Close() }()
	decoded, _ := text.NewReader(stream, "") // the standard allows UTF-8, and UTF-16 with its mark
	source := &tokenSource{Reader: p.Stoppable(decoded), p: p}
	decoder := xml.NewDecoder(source)
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }

	t := tree{p: p, item: item, use: use, open: []*Node{{}}, names: map[string]string{}}
	for {
		source.count = 0
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(t.open[0].children) > 0 {
			return t.open[0].children[0]
		}
		if err != nil {
			p.damaged()
			return nil
		}
		if err := t.add(token); err != nil {
			p.Fail(err)
			return nil
		}
	}
}

// A tokenSource stops the decoder when one token is too long.
type tokenSource struct {
	io.Reader
	p     *Package
	count int
}

func (s *tokenSource) Read(buffer []byte) (int, error) {
	if s.count > maxTokenBytes {
		s.p.Fail(fmt.Errorf("%w: one piece of XML may have %d MiB", content.ErrTooLarge, maxTokenBytes>>20))
	}
	n, err := s.Reader.Read(buffer)
	s.count += n
	return n, err
}

// A tree is built from tokens.
type tree struct {
	p    *Package
	item string
	use  func(*Node)

	open       []*Node // from a holder of the root down to the current element
	characters []byte
	heldBefore int               // the current item
	names      map[string]string // so that equal names share their memory
}

func (t *tree) add(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		return t.start(token)
	case xml.CharData:
		t.characters = append(t.characters, token...)
		if len(t.characters) > maxTokenBytes {
			return fmt.Errorf("%w: one piece of XML may have %d MiB", content.ErrTooLarge, maxTokenBytes>>20)
		}
	case xml.EndElement:
		t.end()
	}
	return nil
}

func (t *tree) start(token xml.StartElement) error {
	if token.Name.Local == t.item {
		t.heldBefore = t.p.held
	}
	t.p.held += 1 + len(token.Attr)
	if t.p.held > maxHeld || len(t.open) > maxDepth {
		return fmt.Errorf("%w: a document's XML may have %d elements and attributes, nested %d deep; split the file", content.ErrTooLarge, maxHeld, maxDepth)
	}
	node := &Node{name: t.shared(token.Name.Local), attrs: make([]attr, 0, len(token.Attr))}
	for _, a := range token.Attr {
		name := a.Name.Local
		if strings.HasSuffix(a.Name.Space, "/relationships") {
			name = "r:" + name
		}
		if a.Name.Space != "xmlns" && !strings.HasPrefix(name, "rsid") { // Word's marks of editing sessions
			node.attrs = append(node.attrs, attr{t.shared(name), a.Value})
		}
	}
	t.open = append(t.open, node)
	t.characters = t.characters[:0]
	return nil
}

func (t *tree) shared(name string) string {
	const most = 1000
	if known, ok := t.names[name]; ok {
		return known
	}
	if len(t.names) < most {
		t.names[name] = name
	}
	return name
}

func (t *tree) end() {
	node := t.open[len(t.open)-1]
	t.open = t.open[:len(t.open)-1]
	parent := t.open[len(t.open)-1]
	if len(node.children) == 0 {
		node.text = string(t.characters)
	}
	t.characters = t.characters[:0]
	switch node.name {
	case t.item:
		t.use(node)
		t.p.held = t.heldBefore
	case "AlternateContent":
		parent.children = append(parent.children, alternative(node).Children()...)
	default:
		parent.children = append(parent.children, node)
	}
}

// understood are the extensions whose form of an element is read in place of the
// form for older programs: shapes and groups in Word, and equations in shapes.
var understood = []string{"wps", "wpg", "wpc", "a14"}

// alternative picks one of the forms in which a file stores the same thing.
func alternative(n *Node) *Node {
	choice := n.Child("Choice")
	fallback := n.Child("Fallback")
	if len(fallback.Children()) == 0 || slices.Contains(understood, choice.Attr("Requires")) {
		return choice
	}
	return fallback
}
