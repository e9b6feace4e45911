package ooxml

import (
	"iter"
	"strconv"
	"strings"
)

// Node is an XML element. Names have no namespace, so the strict and the usual
// form of the standard read alike. Only an attribute that refers to another part
// keeps a prefix, as in "r:id". Every method takes a nil Node as an empty one.
type Node struct {
	name     string
	text     string
	attrs    []attr
	children []*Node
}

type attr struct{ name, value string }

// Name returns the element's name.
func (n *Node) Name() string {
	if n == nil {
		return ""
	}
	return n.name
}

// Text returns the characters in an element that has no children.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// Children returns the elements directly within n.
func (n *Node) Children() []*Node {
	if n == nil {
		return nil
	}
	return n.children
}

// Attr returns an attribute's value, or "".
func (n *Node) Attr(name string) string {
	if n == nil {
		return ""
	}
	for _, a := range n.attrs {
		if a.name == name {
			return a.value
		}
	}
	return ""
}

// Int returns an attribute as a number, or 0.
func (n *Node) Int(name string) int {
	value, _ := strconv.ParseInt(n.Attr(name), 10, 32)
	return int(value)
}

// Is reports whether an attribute is true.
func (n *Node) Is(name string) bool {
	value := n.Attr(name)
	return value == "1" || value == "true" || value == "on"
}

// On reports whether an element that is a switch is there, and not turned off.
func (n *Node) On() bool { return n != nil && (n.Attr("val") == "" || n.Is("val")) }

// Child follows a path of names, taking the first child of each name.
func (n *Node) Child(path ...string) *Node {
	for _, name := range path {
		children := n.Children()
		n = nil
		for _, child := range children {
			if child.name == name {
				n = child
				break
			}
		}
	}
	return n
}

// All yields the elements of this name within n, however deep, but not those
// within one another.
func (n *Node) All(name string) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.each(name, yield) }
}

func (n *Node) each(name string, yield func(*Node) bool) bool {
	for _, child := range n.Children() {
		if child.name == name {
			if !yield(child) {
				return false
			}
		} else if !child.each(name, yield) {
			return false
		}
	}
	return true
}

// Find returns the first element of this name within n, however deep.
func (n *Node) Find(name string) *Node {
	for found := range n.All(name) {
		return found
	}
	return nil
}

// Words returns all the text within n, with no regard to its form.
func (n *Node) Words() string {
	var out strings.Builder
	for t := range n.All("t") {
		out.WriteString(t.text)
	}
	return out.String()
}
