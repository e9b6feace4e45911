package strict

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
)

func set(names string) map[string]bool {
	s := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		s[name] = true
	}
	return s
}

var (
	// inexpressible keywords hold subschemas or depend on which properties are there.
	// Words could not stand in for them, since a form has every property.
	inexpressible = set(`not if then else dependencies dependentRequired dependentSchemas
		patternProperties propertyNames minProperties maxProperties unevaluatedProperties
		prefixItems contains unevaluatedItems $dynamicRef $recursiveRef`)

	choosing = set(`$ref anyOf oneOf allOf`)
	shaping  = set(`properties required additionalProperties items`)

	// unspoken keywords mean nothing to a model.
	unspoken = set(`$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment $defs definitions discriminator`)

	formats = set(`date-time time date duration email hostname ipv4 ipv6 uuid`)

	// bounds are the keywords with a number that strict mode enforces, and their type.
	bounds = map[string]string{
		"minLength": "string", "maxLength": "string", "minItems": "array", "maxItems": "array",
		"minimum": "number", "maximum": "number", "exclusiveMinimum": "number", "exclusiveMaximum": "number", "multipleOf": "number",
	}
)

// describe keeps the rules that strict mode enforces. The model is told the others
// in the description, and validation holds it to them.
func (n *node) describe(keywords []member) {
	var told []string
	for _, k := range keywords {
		switch {
		case k.name == "description", k.name == "type", unspoken[k.name], choosing[k.name], shaping[k.name]:
		case strings.HasPrefix(k.name, "x-terra-"): // the description of a Go type has it in words
		case n.enum != nil && (k.name == "enum" || k.name == "const"):
		case n.takes(k):
			n.rules = append(n.rules, k)
		default:
			told = append(told, fmt.Sprintf("%s: %s", k.name, k.value))
		}
	}
	n.description = text(find(keywords, "description"))
	if told != nil {
		n.description = strings.TrimSpace(n.description + " (" + strings.Join(told, "; ") + ")")
	}
}

func (n *node) takes(k member) bool {
	switch k.name {
	case "title":
		return !n.isRef
	case "format":
		return n.has("string") && formats[text(k.value)]
	case "pattern":
		// The provider refuses lookaround and backreferences, and so does this parser.
		_, err := syntax.Parse(text(k.value), syntax.Perl)
		return n.has("string") && err == nil
	default:
		return n.has(bounds[k.name]) && k.value.Kind() == '0' // draft 4 has booleans among them
	}
}

// has reports whether some values of a type are of one of n's own.
func (n *node) has(kind string) bool {
	return slices.Contains(n.types, kind) || kind == "number" && slices.Contains(n.types, "integer")
}

// isLiteral reports whether s can be a name or an allowed value. The provider is
// reported to refuse those that JSON must escape.
func isLiteral(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' })
}
