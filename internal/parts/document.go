package parts

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A schemaDocument is the caller's schema, from which others are made.
type schemaDocument struct {
	root    jsontext.Value
	targets map[string]jsontext.Value // by reference
}

// resolve returns the subschema that a reference points to, or nil.
func (d *schemaDocument) resolve(ref string) jsontext.Value {
	if target, ok := d.targets[ref]; ok {
		return target
	}
	fragment, isLocal := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(fragment)
	if !isLocal || err != nil || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	target := d.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		items := itemsOf(target)
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(items) {
			target = items[i]
		} else {
			target = objectOf(target).get(token)
		}
	}
	d.targets[ref] = target
	return target
}

// reference matches a "$ref" in compact JSON. Within a string, its quotes would be escaped.
var reference = regexp.MustCompile(`[{,]"\$ref":"(\\.|[^"\\])*"`)

// complete makes a schema of pieces of the caller's. Their references point into the
// caller's, so each target becomes a definition of the new one.
func (d *schemaDocument) complete(pieces jsontext.Value) []byte {
	var refs []string
	names := map[string]string{}
	redirect := func(match []byte) []byte {
		start := len(`{"$ref":`)
		ref := decode[string](match[start:])
		if d.resolve(ref) == nil {
			return match
		}
		if names[ref] == "" {
			refs = append(refs, ref)
			names[ref] = "d" + strconv.Itoa(len(refs))
		}
		return append(match[:start:start], encode("#/$defs/"+names[ref])...)
	}
	ownDefinitions := []string{"$schema", "$id", "$defs", "definitions"}
	top := objectOf(reference.ReplaceAllFunc(objectOf(pieces).without(ownDefinitions...).encode(), redirect))
	var definitions object
	for len(definitions.names) < len(refs) { // each may add more
		ref := refs[len(definitions.names)]
		target := d.resolve(ref)
		if target.Kind() == '{' {
			target = objectOf(target).without(ownDefinitions...).encode()
		}
		definitions.set(names[ref], reference.ReplaceAllFunc(target, redirect))
	}
	if len(refs) > 0 {
		top.set("$defs", definitions.encode())
	}
	top.set("$schema", objectOf(d.root).get("$schema"))
	return top.encode()
}
