package fakeserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// StrictProblem returns why OpenAI's strict mode would refuse a schema, or "" if
// nothing is known against it. Both kinds of server fail a turn whose output
// schema has a problem. The rules are those that OpenAI documents and a few that
// its users report; none has been tried against the live service.
func StrictProblem(schema []byte) string {
	var root object
	dec := json.NewDecoder(strings.NewReader(string(schema)))
	dec.UseNumber()
	if dec.Decode(&root) != nil || root["type"] != "object" || root["anyOf"] != nil {
		return "the root must be of type object, and not a union"
	}
	c := strictCheck{root: root}
	c.schema("#", root, 0)
	switch {
	case c.properties > 5000:
		c.refuse("#", "more than 5000 properties")
	case c.values > 1000:
		c.refuse("#", "more than 1000 enum values")
	case c.characters > 120_000:
		c.refuse("#", "more than 120000 characters of names and values")
	}
	return c.problem
}

type strictCheck struct {
	root    object
	problem string // the first

	properties, values, characters int
}

var (
	strictKeywords = strings.Fields(`type title description enum const anyOf $ref $defs definitions
		properties required additionalProperties items minItems maxItems pattern format minLength maxLength
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`)
	strictFormats = strings.Fields("date-time time date duration email hostname ipv4 ipv6 uuid")
	lookaround    = regexp.MustCompile(`(^|[^\\])\(\?<?[=!]`)
)

func (c *strictCheck) refuse(at, problem string) {
	c.problem = cmp.Or(c.problem, "at "+at+": "+problem)
}

func (c *strictCheck) schema(at string, v any, level int) {
	s, _ := v.(object)
	for _, keyword := range slices.Sorted(maps.Keys(s)) {
		if !slices.Contains(strictKeywords, keyword) {
			c.refuse(at, keyword+" is not permitted")
		}
	}
	if s["type"] == nil && s["anyOf"] == nil && s["$ref"] == nil {
		c.refuse(at, "a schema must have a type")
	}
	c.scalars(at, s)
	if ref, ok := s["$ref"].(string); ok {
		c.reference(at, ref, s)
	}
	branches, _ := s["anyOf"].([]any)
	for i, branch := range branches {
		c.schema(fmt.Sprint(at, "/anyOf/", i), branch, level)
	}
	for _, table := range []string{"$defs", "definitions"} {
		c.named(at+"/"+table, s[table], 0)
	}

	types, _ := s["type"].([]any)
	is := func(name string) bool { return s["type"] == name || slices.Contains(types, any(name)) }
	if (is("array") || is("object")) && level == 10 {
		c.refuse(at, "more than 10 levels of nesting")
	}
	if is("array") {
		c.schema(at+"/items", s["items"], level+1)
	}
	if is("object") {
		c.object(at, s, level+1)
	}
}

func (c *strictCheck) scalars(at string, s object) {
	if format, ok := s["format"].(string); ok && !slices.Contains(strictFormats, format) {
		c.refuse(at, format+" is not a valid format")
	}
	if pattern, _ := s["pattern"].(string); lookaround.MatchString(pattern) {
		c.refuse(at, "a pattern has a lookaround")
	}
	values, _ := s["enum"].([]any)
	size := 0
	for _, value := range append(slices.Clip(values), s["const"]) {
		text, _ := value.(string)
		size += utf8.RuneCountInString(text)
	}
	if len(values) > 250 && size > 15_000 {
		c.refuse(at, "an enum of over 250 values has more than 15000 characters")
	}
	c.values += len(values)
	c.characters += size
}

func (c *strictCheck) reference(at, ref string, s object) {
	table, name, _ := strings.Cut(strings.TrimPrefix(ref, "#/"), "/")
	definitions, _ := c.root[table].(object)
	if ref != "#" && (definitions[name] == nil || table == "properties") {
		c.refuse(at, "a reference must name the root or one of its definitions")
	}
	if len(s) > 1 {
		c.refuse(at, "$ref cannot have keywords beside it")
	}
}

func (c *strictCheck) object(at string, s object, level int) {
	if s["additionalProperties"] != false {
		c.refuse(at, "additionalProperties must be false")
	}
	names := c.named(at+"/properties", s["properties"], level)
	required, _ := s["required"].([]any)
	if len(required) != len(names) || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(required, any(name)) }) {
		c.refuse(at, "required must list every property, and nothing else")
	}
	c.properties += len(names)
}

// named checks a table of schemas, and returns their names.
func (c *strictCheck) named(at string, v any, level int) []string {
	table, _ := v.(object)
	names := slices.Sorted(maps.Keys(table))
	for _, name := range names {
		c.characters += utf8.RuneCountInString(name)
		c.schema(at+"/"+name, table[name], level)
	}
	return names
}
