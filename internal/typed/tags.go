package typed

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

// A tag is one item of a jsonschema struct tag.
type tag struct {
	key, value string
	bare       bool // it has no "="
}

func (t tag) String() string {
	if t.bare {
		return t.key
	}
	return t.key + "=" + t.value
}

type tags []tag

func (all tags) flag(key string) bool {
	return slices.ContainsFunc(all, func(t tag) bool { return t.key == key && (t.bare || t.value == "true") })
}

var (
	schemaKeys  = []string{"jsonschema", "jsonschema_description", "jsonschema_extras"}
	jsonOptions = []string{"", "omitempty", "omitzero", "string"}

	quotedText = regexp.MustCompile(`"(\\.|[^"\\])*"`)
	ourKey     = regexp.MustCompile(`(?i)\bjson(_?s[ch]\w*)?\b`)
	word       = regexp.MustCompile(`^\w+$`)
)

// readTags returns the items of f's jsonschema tag, and notes whatever in its
// tags would not be read at all.
func (d *deriver) readTags(f field) tags {
	for _, key := range ourKey.FindAllString(quotedText.ReplaceAllString(string(f.Tag), `""`), -1) {
		if _, readable := f.Tag.Lookup(key); !readable {
			d.note(f, fmt.Errorf(`the %s tag is malformed: write key:"value", with spaces between tags and every backslash doubled`, key))
		} else if key != "json" && !slices.Contains(schemaKeys, key) {
			d.note(f, fmt.Errorf("unknown tag %q", key))
		}
	}
	for _, option := range f.options {
		if !slices.Contains(jsonOptions, option) && !strings.HasPrefix(option, "case:") {
			d.note(f, fmt.Errorf("unknown json option %q", option))
		}
	}

	var all tags
	for piece := range strings.SplitSeq(f.Tag.Get("jsonschema"), ",") {
		key, value, found := strings.Cut(piece, "=")
		next := tag{strings.TrimSpace(key), value, !found}
		last := len(all) - 1
		switch {
		case last >= 0 && strings.HasSuffix(all[last].value, `\`):
			all[last].value = strings.TrimSuffix(all[last].value, `\`) + "," + piece
		case last >= 0 && all[last].goesOn(piece, next):
			if found && keywords[next.key].set != nil && isProse(all[last].key) {
				d.note(f, fmt.Errorf(`%q could be a rule or more text: drop the space before it, or write the comma as \\,`, next))
			}
			all[last].value += "," + piece
		case next.key != "" || found:
			all = append(all, next)
		}
	}
	return all
}

func isProse(key string) bool {
	return key == "description" || key == "title" || key == "example" || key == "default"
}

// goesOn reports whether the comma before piece is part of t's value. Otherwise
// piece is the item next.
func (t tag) goesOn(piece string, next tag) bool {
	switch {
	case t.key == "pattern":
		return isOpen(t.value) || piece != "" && !word.MatchString(next.key)
	case t.key == "rule":
		return isOpenRule(t.value)
	case isProse(t.key):
		isItem := strings.HasPrefix(piece, next.key) && word.MatchString(next.key) && (!next.bare || keywords[next.key].flag)
		return piece != "" && !isItem
	}
	return false
}

var (
	escaped = regexp.MustCompile(`\\.`)
	class   = regexp.MustCompile(`\[[^\]]*\]`)
	repeat  = regexp.MustCompile(`\{\d+$`)
)

// isOpen reports whether a pattern ends within a class, a group or a count.
func isOpen(pattern string) bool {
	rest := class.ReplaceAllString(escaped.ReplaceAllString(pattern, "x"), "x")
	return strings.Contains(rest, "[") || strings.Count(rest, "(") > strings.Count(rest, ")") || repeat.MatchString(rest)
}

var ruleString = regexp.MustCompile(`'(\\.|[^'\\])*'|"(\\.|[^"\\])*"`)

// isOpenRule reports whether a rule ends within a string or within brackets.
func isOpenRule(rule string) bool {
	rest := ruleString.ReplaceAllString(rule, "x")
	opened := strings.Count(rest, "(") + strings.Count(rest, "[")
	closed := strings.Count(rest, ")") + strings.Count(rest, "]")
	return opened > closed || strings.ContainsAny(rest, `'"`)
}

// applyTags gives the property p the rules of f's tags.
func (d *deriver) applyTags(f field, all tags, p, parent *jsonschema.Schema) {
	p = d.withoutNull(p)
	if text := f.Tag.Get("jsonschema_description"); text != "" {
		p.Description = text
	}
	// A "type" decides which rules apply, wherever it stands.
	d.applyEach(f, all, false, p, parent)
	if f.has("string") {
		d.quote(f, p)
	}
	d.applyEach(f, all, true, p, parent)

	if text := f.Tag.Get("jsonschema_extras"); text != "" {
		d.addExtras(f, text, p)
	}
}

// applyEach applies the tags that are for certain JSON types, or else the others.
func (d *deriver) applyEach(f field, all tags, typed bool, p, parent *jsonschema.Schema) {
	at := &site{d: d, name: f.name, parent: parent}
	for _, t := range all {
		k := keywords[t.key]
		if isTyped := k.types != ""; isTyped != typed {
			continue
		}
		var err error
		switch {
		case k.set == nil && t.bare:
			err = errors.New("it is unknown; a description is written description=TEXT")
		case k.set == nil:
			err = errors.New("it is unknown")
		case t.bare && !k.flag:
			err = errors.New("it needs a value")
		default:
			if at.Schema, err = d.target(p, k); err == nil {
				err = k.set(at, t)
			}
		}
		if err != nil {
			d.note(f, fmt.Errorf("tag %q: %w", t, err))
		}
	}
}

// addExtras has the library read its own tag, whose values it types by guessing.
func (d *deriver) addExtras(f field, text string, p *jsonschema.Schema) {
	holder := reflect.StructOf([]reflect.StructField{{
		Name: "F", Type: reflect.TypeFor[any](), Tag: reflect.StructTag(fmt.Sprintf("jsonschema_extras:%q", text)),
	}})
	extras := jsonschema.ReflectFromType(holder).Properties.Value("F").Extras
	if len(extras) == 0 {
		d.note(f, errors.New("jsonschema_extras needs key=value"))
	}
	// These have fields, which may be set already; a key must not come twice.
	for key, into := range map[string]*string{"description": &p.Description, "format": &p.Format, "pattern": &p.Pattern} {
		if value, ok := extras[key].(string); ok {
			*into = value
			delete(extras, key)
		}
	}
	for key, value := range extras {
		setExtra(p, key, value)
	}
}
