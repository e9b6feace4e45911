package schema

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// spellNullable turns OpenAPI's "nullable": true into JSON Schema, which would ignore it.
// The model would then have to invent a value where the author allowed none.
// The schema is compact, and has passed the guard.
func spellNullable(schema []byte) []byte {
	if !bytes.Contains(schema, []byte(`"nullable":true`)) {
		return schema
	}
	return rewriteNullable(jsontext.NewDecoder(bytes.NewBuffer(schema)), false)
}

// rewriteNullable copies one value. In a table, names are the author's and not keywords.
func rewriteNullable(dec *jsontext.Decoder, isTable bool) []byte {
	kind := dec.PeekKind()
	if kind != '{' && kind != '[' {
		value, _ := dec.ReadValue()
		return value.Clone()
	}
	_, _ = dec.ReadToken()
	var members [][]byte
	nullable := false
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		if kind == '[' {
			members = append(members, rewriteNullable(dec, false))
			continue
		}
		quoted, _ := dec.ReadValue()
		name := string(quoted)
		var value []byte
		if !isTable && slices.Contains([]string{`"const"`, `"enum"`, `"default"`, `"examples"`}, name) {
			value, _ = dec.ReadValue() // data, not a subschema
		} else {
			value = rewriteNullable(dec, !isTable && slices.Contains([]string{`"properties"`, `"$defs"`, `"definitions"`}, name))
		}
		if !isTable && name == `"nullable"` && string(value) == "true" && dec.StackDepth() > 1 {
			nullable = true
		} else {
			members = append(members, slices.Concat([]byte(name+":"), value))
		}
	}
	end, _ := dec.ReadToken()
	value := slices.Concat([]byte{byte(kind)}, bytes.Join(members, []byte(",")), []byte{byte(end.Kind())})
	if nullable {
		return slices.Concat([]byte(`{"anyOf":[`), value, []byte(`,{"type":"null"}]}`))
	}
	return value
}
