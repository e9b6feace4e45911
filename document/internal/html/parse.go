package html

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/plain"
)

// maxNodes limits the elements, attributes and texts of a page.
const maxNodes = 2_000_000

// Declared returns the encoding that a page names for itself, if any.
func Declared(file []byte) string {
	tokens := html.NewTokenizer(bytes.NewReader(file[:min(len(file), 1<<20)]))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		if token.Data != "meta" {
			continue
		}
		meta := &html.Node{Attr: token.Attr}
		_, parameters, _ := mime.ParseMediaType(attr(meta, "content"))
		name := strings.ToLower(cmp.Or(attr(meta, "charset"), parameters["charset"]))
		if strings.HasPrefix(name, "utf-16") || name == "unicode" {
			return "utf-8" // the tag was legible byte by byte, so the file is not what it says
		}
		if name != "" {
			return name
		}
	}
	return plain.Declared(file)
}

// parse returns the tree that a browser would make of a page, or nil.
func parse(c *compose.Composer, page string) *html.Node {
	if tooManyNodes(page) {
		c.Fail(fmt.Errorf("%w: HTML may have %d elements, attributes and texts; split it", content.ErrTooLarge, maxNodes))
		return nil
	}
	root, err := html.Parse(c.Stoppable(strings.NewReader(page)))
	if err != nil {
		c.Fail(fmt.Errorf("%w: the HTML is nested too deep", content.ErrTooLarge)) // the parser takes all else
	}
	return root
}

// reopened are the elements that a parser opens again in each later paragraph, as
// long as they are not closed.
var reopened = strings.Fields("a b big code em font i nobr s small strike strong tt u")

// tooManyNodes estimates the size of a page's tree before there is one.
func tooManyNodes(page string) bool {
	const mostAlike = 3 // equal tags that are opened again
	nodes := 0
	open := map[string][]string{} // the unclosed tags of each name
	openNodes := 0
	weight := func(tag string) int { return 1 + strings.Count(tag, "=") }
	tokens := html.NewTokenizer(strings.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken && nodes <= maxNodes; kind = tokens.Next() {
		if kind == html.TextToken || kind == html.CommentToken {
			nodes++
			continue
		}
		tag := string(tokens.Raw())
		rawName, _ := tokens.TagName()
		name := string(rawName)
		tags := open[name]
		switch {
		case !slices.Contains(reopened, name):
			nodes += openNodes
		case kind == html.EndTagToken && len(tags) > 0:
			openNodes -= weight(tags[len(tags)-1])
			open[name] = tags[:len(tags)-1]
		case kind != html.EndTagToken && (len(tags) < mostAlike || tags[len(tags)-mostAlike] != tag):
			openNodes += weight(tag)
			open[name] = append(tags, tag)
		}
		if kind != html.EndTagToken {
			nodes += weight(tag)
		}
	}
	return nodes > maxNodes
}

func attr(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func has(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

// words returns all the text within n, with no regard to its form.
func words(n *html.Node) string {
	var out strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			out.WriteString(d.Data)
		}
	}
	return out.String()
}
