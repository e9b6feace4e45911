package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A leaf is one string, number, boolean or null of the value.
type leaf struct {
	pointer string
	name    string // of its field, or of the list that it is in
	text    string
	record  *record

	isString bool
	checked  bool
	required bool
	verbatim bool // its format allows no letter to differ

	places []place // in the source's order
	chosen *place
}

// A record is the leaves of one object, or one leaf of a list.
type record struct {
	leaves   []*leaf
	inList   bool
	previous *record // the item before it in its list
}

// A node is a JSON value that keeps the order of its members.
type node struct {
	kind    jsontext.Kind
	name    string // in its parent: a property, or an index
	text    string // of a scalar
	members []*node
}

func leavesOf(value any, schema []byte) ([]*leaf, error) {
	root, err := parseValue(value)
	if err != nil {
		return nil, fmt.Errorf("the value is not JSON: %w", err)
	}
	applied, err := parseSchema(schema)
	if err != nil {
		return nil, fmt.Errorf("the schema is not a JSON object: %w", err)
	}
	var c collector
	c.collect(root, leaf{record: &record{}}, applied.expand(root))
	return c.leaves, nil
}

func parseValue(value any) (*node, error) {
	if raw, ok := value.([]byte); ok {
		value = json.RawMessage(raw)
	}
	data, err := json.Marshal(value)
	if marshaler, ok := errors.AsType[*json.MarshalerError](err); ok {
		return nil, marshaler.Err
	}
	if err != nil {
		return nil, err
	}
	return readNode(jsontext.NewDecoder(bytes.NewBuffer(data)))
}

func readNode(dec *jsontext.Decoder) (*node, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	n := &node{kind: token.Kind()}
	if n.isScalar() {
		n.text = token.String()
		return n, nil
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		name := strconv.Itoa(len(n.members))
		if n.kind == '{' {
			if token, err = dec.ReadToken(); err != nil {
				return nil, err
			}
			name = token.String()
		}
		member, err := readNode(dec)
		if err != nil {
			return nil, err
		}
		member.name = name
		n.members = append(n.members, member)
	}
	_, err = dec.ReadToken()
	return n, err
}

func (n *node) isScalar() bool { return n.kind != '{' && n.kind != '[' }

type collector struct{ leaves []*leaf }

// collect adds the leaves of n. Each starts as a copy of at, which says where n is.
func (c *collector) collect(n *node, at leaf, applied subschemas) {
	if n.isScalar() {
		at.text = n.text
		at.isString = n.kind == '"'
		hasText := (n.kind == '"' || n.kind == '0') && strings.TrimSpace(n.text) != ""
		at.checked = hasText && applied.expectsInSource(n)
		at.required = at.checked && applied.demand == required
		at.verbatim = applied.hasFormat("email", "hostname", "uri", "uuid", "ipv6")
		at.record.leaves = append(at.record.leaves, &at)
		c.leaves = append(c.leaves, &at)
		return
	}
	var previous *record
	for _, member := range n.members {
		inner := at
		inner.pointer = at.pointer + string(jsontext.Pointer("").AppendToken(member.name))
		if n.kind == '[' {
			inner.record = &record{inList: true, previous: previous}
			previous = inner.record
		} else {
			inner.name = member.name
			// An object within an item belongs to that item's row.
			if member.kind == '{' && !at.record.inList {
				inner.record = &record{}
			}
		}
		c.collect(member, inner, applied.of(n, member))
	}
}
