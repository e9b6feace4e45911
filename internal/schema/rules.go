package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/codex-terra/terra/internal/rules"
)

const (
	// RulesKeyword lists conditions on an object, in the language of package rules.
	RulesKeyword = "x-terra-rules"
	// EvidenceKeyword is "required" or "derived". Package evidence reads it.
	EvidenceKeyword = "x-terra-evidence"
)

var ownKeywords = []string{RulesKeyword, EvidenceKeyword, FormatKeyword, NumberKeyword}

// checkOwnKeywords refuses a keyword of Terra's that would otherwise have no effect.
func checkOwnKeywords(keywords map[string]any) error {
	for name := range keywords {
		if strings.HasPrefix(name, "x-terra") && !slices.Contains(ownKeywords, name) {
			return fmt.Errorf("%.100q is unknown; Terra's keywords are %s", name, strings.Join(ownKeywords, ", "))
		}
	}
	if mark, ok := keywords[EvidenceKeyword]; ok && mark != "required" && mark != "derived" {
		return fmt.Errorf(`%s must be "required" or "derived"`, EvidenceKeyword)
	}
	return nil
}

// A ruleCheck applies the rules of one subschema.
type ruleCheck struct {
	v      *validator
	schema *jsonschema.Schema
	texts  []string
	rules  []*rules.Rule
}

// addRules notes the rules of s. They are compiled once all subschemas are.
func (v *validator) addRules(s *jsonschema.Schema, keywords map[string]any) error {
	given, ok := keywords[RulesKeyword]
	if !ok {
		return nil
	}
	if s.Ref != nil && s.DraftVersion < 2019 {
		return errors.New(`this draft ignores what stands beside "$ref"; put the reference in an "allOf"`)
	}
	check := &ruleCheck{v: v, schema: s}
	list, isList := given.([]any)
	for _, item := range list {
		if text, ok := item.(string); ok {
			check.texts = append(check.texts, text)
		}
	}
	if !isList || len(check.texts) < len(list) {
		return fmt.Errorf("%s must be a list of strings", RulesKeyword)
	}
	s.Extensions = append(s.Extensions, check)
	v.ruleChecks = append(v.ruleChecks, check)
	return nil
}

func (v *validator) compileRules() error {
	if len(v.ruleChecks) == 0 {
		return nil
	}
	// A rule in an "allOf" or a "then" also sees the properties of the subschema around it.
	around := map[*jsonschema.Schema]*jsonschema.Schema{}
	for _, s := range v.subschemas {
		for _, inner := range sameValue(s) {
			if inner != nil && inner != s.Ref {
				around[inner] = s
			}
		}
	}
	for _, check := range v.ruleChecks {
		var schemas []*jsonschema.Schema
		for s := check.schema; s != nil; s = around[s] {
			schemas = append(schemas, s)
		}
		if err := check.compile(v.shapeOf(schemas)); err != nil {
			return fmt.Errorf("at %q: %w", place(check.schema.Location), err)
		}
	}
	return nil
}

func (r *ruleCheck) compile(object rules.Shape) error {
	if object.Kinds()&rules.Object == 0 {
		return fmt.Errorf("%s must stand on an object, such as the one that has this field", RulesKeyword)
	}
	for _, text := range r.texts {
		rule, err := rules.Compile(text, object)
		if err != nil {
			return fmt.Errorf("the rule %.100q cannot run: %w", text, err)
		}
		r.rules = append(r.rules, rule)
	}
	return nil
}

func (r *ruleCheck) Validate(c *jsonschema.ValidatorContext, value any) {
	object, ok := value.(map[string]any)
	if !ok {
		return
	}
	for _, rule := range r.rules {
		if err := rule.Check(object, r.v.spend); err != nil {
			c.AddError(&ownError{"rule", err.Error()})
		}
	}
}
