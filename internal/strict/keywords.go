package strict

import (
	"fmt"
	"regexp"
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
		if n.hasElsewhere(k.name) {
			continue
		}
		switch {
		case k.name == "x-terra-rules":
			for _, rule := range split(k.value) {
				told = append(told, "it must hold that "+text(rule.value))
			}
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

// hasElsewhere reports whether the form has a keyword in another way, or needs none.
func (n *node) hasElsewhere(name string) bool {
	inWords := strings.HasPrefix(name, "x-terra-") && name != "x-terra-rules" // in a Go type's description
	inEnum := n.enum != nil && (name == "enum" || name == "const")
	return name == "description" || name == "type" || unspoken[name] || choosing[name] || shaping[name] || inWords || inEnum
}

func (n *node) takes(k member) bool {
	switch k.name {
	case "title":
		return !n.isRef
	case "format":
		return n.has("string") && formats[text(k.value)]
	case "pattern":
		return n.has("string") && isPortable(text(k.value))
	default:
		return n.has(bounds[k.name]) && k.value.Kind() == '0' // draft 4 has booleans among them
	}
}

// unportable matches the escapes, classes and groups that Go reads and Python's re does not.
var unportable = regexp.MustCompile(`\\[pPzQEC]|\\x\{|\[:|\(\?[^:]`)

// isPortable reports whether the provider takes a pattern. It is reported to refuse what
// Python's re does, and also lookaround and backreferences, as Go's parser does.
func isPortable(pattern string) bool {
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && !unportable.MatchString(strings.ReplaceAll(pattern, `\\`, ""))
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
