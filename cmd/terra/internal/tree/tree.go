// Package tree holds the values of records in the form that review, export and
// eval walk: members keep their order, and numbers keep their digits.
package tree

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Kind is a type of JSON, by the name that JSON Schema gives it.
type Kind string

// The kinds.
const (
	Absent  Kind = "" // a member that an object does not have
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Object  Kind = "object"
	Array   Kind = "array"
)

// A Node is a JSON value. The zero Node is absent.
type Node struct {
	Name     string `json:"name,omitempty"` // of a member of an object
	Kind     Kind   `json:"kind,omitempty"`
	Text     string `json:"text,omitempty"` // a string's content, or a number or boolean as it was written
	Children []Node `json:"children,omitempty"`

	quoted bool // a number that its JSON has as a string
}

// Parse returns the tree of a value. An empty value is absent.
func Parse(value []byte) (Node, error) {
	if len(value) == 0 {
		return Node{}, nil
	}
	return parse(jsontext.NewDecoder(bytes.NewBuffer(value)))
}

func parse(d *jsontext.Decoder) (Node, error) {
	token, err := d.ReadToken()
	if err != nil {
		return Node{}, err
	}
	switch token.Kind() {
	case '{':
		return parseChildren(d, Object, '}')
	case '[':
		return parseChildren(d, Array, ']')
	case '"':
		return Node{Kind: String, Text: token.String()}, nil
	case '0':
		return Node{Kind: Number, Text: token.String()}, nil
	case 't', 'f':
		return Node{Kind: Boolean, Text: token.String()}, nil
	}
	return Node{Kind: Null}, nil
}

func parseChildren(d *jsontext.Decoder, kind Kind, end jsontext.Kind) (Node, error) {
	parent := Node{Kind: kind}
	for d.PeekKind() != end {
		var name string
		if kind == Object {
			token, err := d.ReadToken()
			if err != nil {
				return Node{}, err
			}
			name = token.String()
		}
		child, err := parse(d)
		if err != nil {
			return Node{}, err
		}
		child.Name = name
		parent.Children = append(parent.Children, child)
	}
	_, err := d.ReadToken()
	return parent, err
}

// Members returns the members of an object. Other values have none.
func (n Node) Members() []Node {
	if n.Kind != Object {
		return nil
	}
	return n.Children
}

// Items returns the items of an array. Other values have none.
func (n Node) Items() []Node {
	if n.Kind != Array {
		return nil
	}
	return n.Children
}

// Member returns the member of that name, which may be absent.
func (n Node) Member(name string) Node {
	for _, member := range n.Members() {
		if member.Name == name {
			return member
		}
	}
	return Node{}
}

// At returns the value that a JSON Pointer names, which may be absent.
func (n Node) At(pointer string) Node {
	for name := range jsontext.Pointer(pointer).Tokens() {
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(n.Items()) {
			n = n.Children[i]
		} else {
			n = n.Member(name)
		}
	}
	return n
}

// JSON returns the value as compact JSON.
func (n Node) JSON() string { return string(n.appendJSON(nil)) }

func (n Node) appendJSON(out []byte) []byte {
	if n.quoted {
		return appendQuoted(out, n.Text)
	}
	switch n.Kind {
	case Absent, Null:
		return append(out, "null"...)
	case String:
		return appendQuoted(out, n.Text)
	case Object:
		return append(n.appendChildren(append(out, '{')), '}')
	case Array:
		return append(n.appendChildren(append(out, '[')), ']')
	}
	return append(out, n.Text...)
}

func (n Node) appendChildren(out []byte) []byte {
	present := slices.DeleteFunc(slices.Clone(n.Children), func(child Node) bool { return child.Kind == Absent })
	for i, child := range present {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Object {
			out = append(appendQuoted(out, child.Name), ':')
		}
		out = child.appendJSON(out)
	}
	return out
}

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Parse lets no invalid UTF-8 in
	return out
}

// Digits returns a number's significant digits, and the power of ten of the last
// one: -19.90 is "199" and -1. Zero has no digits. It does no arithmetic on the
// digits, so 1e999999999 is as cheap as any other number.
func (n Node) Digits() (digits string, power int) {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(n.Text), "e")
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(mantissa, "-"), ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits = strings.TrimRight(padded, "0")
	if digits == "" {
		return "", 0
	}
	written, _ := strconv.ParseInt(exponent, 10, 32) // zero if there is none, and the nearest if it is out of range
	return digits, int(written) - len(fraction) + len(padded) - len(digits)
}
