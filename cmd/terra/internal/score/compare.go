package score

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/codex-terra/terra/cmd/terra/internal/tree"
)

// canonical returns a text that two values share if, and only if, they count as
// the same. It is empty for all the ways to say nothing: null, a member left out,
// blank text, an empty list, and an object of such members.
func canonical(value tree.Node) string {
	switch value.Kind {
	case tree.Number:
		return canonicalNumber(value)
	case tree.String:
		return canonicalText(value.Text)
	case tree.Object:
		var members []string
		for _, member := range value.Children {
			if text := canonical(member); text != "" {
				members = append(members, strconv.Quote(member.Name)+":"+text)
			}
		}
		return sortedWithin("{", members, "}")
	case tree.Array:
		var items []string
		for _, item := range value.Children {
			items = append(items, canonical(item))
		}
		return sortedWithin("[", items, "]")
	}
	return value.Text
}

func canonicalNumber(number tree.Node) string {
	digits, power := number.Digits()
	if digits != "" && strings.HasPrefix(number.Text, "-") {
		digits = "-" + digits
	}
	return digits + "e" + strconv.Itoa(power)
}

func canonicalText(text string) string {
	words := strings.Fields(norm.NFC.String(text))
	if len(words) == 0 {
		return ""
	}
	return strconv.Quote(strings.Join(words, " "))
}

func sortedWithin(opening string, parts []string, closing string) string {
	if len(parts) == 0 {
		return ""
	}
	slices.Sort(parts)
	return opening + strings.Join(parts, ",") + closing
}

// fields counts the right and wrong values of each field.
type fields struct {
	names  []string // in the order in which they were met
	counts map[string]Count
}

func (f *fields) count(path string, right bool) {
	name := strings.TrimPrefix(path, ".")
	if name == "" {
		name = "value"
	}
	count, known := f.counts[name]
	if !known {
		f.names = append(f.names, name)
	}
	count.add(right)
	f.counts[name] = count
}

// compare counts every value that is in the truth, and every one that the answer
// has besides.
func (f *fields) compare(path string, truth, answer tree.Node) {
	switch {
	case isNested(truth) && truth.Kind == answer.Kind:
		f.compareChildren(path, truth, answer)
	case isNested(truth) || isNested(answer):
		f.compareUnlike(path, truth, answer)
	case truth.Kind != tree.Absent || canonical(answer) != "":
		f.count(path, canonical(truth) == canonical(answer))
	}
}

// compareUnlike is for a list or an object that stands against something else,
// most often null.
func (f *fields) compareUnlike(path string, truth, answer tree.Node) {
	if canonical(truth) != "" {
		f.miss(path, truth)
	} else if canonical(answer) != "" {
		f.miss(path, answer)
	}
}

func (f *fields) compareChildren(path string, truth, answer tree.Node) {
	for _, member := range truth.Members() {
		f.compare(path+"."+member.Name, member, answer.Member(member.Name))
	}
	for _, member := range answer.Members() {
		if truth.Member(member.Name).Kind == tree.Absent {
			f.compare(path+"."+member.Name, tree.Node{}, member)
		}
	}
	for _, pair := range pairItems(truth.Items(), answer.Items()) {
		switch {
		case pair.answer.Kind == tree.Absent:
			f.miss(path+"[]", pair.truth)
		case pair.truth.Kind == tree.Absent:
			f.miss(path+"[]", pair.answer)
		default:
			f.compare(path+"[]", pair.truth, pair.answer)
		}
	}
}

// miss counts every field of a value as wrong.
func (f *fields) miss(path string, value tree.Node) {
	eachLeaf(path, value, func(path string, _ tree.Node) { f.count(path, false) })
}

func eachLeaf(path string, value tree.Node, visit func(path string, leaf tree.Node)) {
	for _, member := range value.Members() {
		eachLeaf(path+"."+member.Name, member, visit)
	}
	for _, item := range value.Items() {
		eachLeaf(path+"[]", item, visit)
	}
	if !isNested(value) {
		visit(path, value)
	}
}

func isNested(value tree.Node) bool { return value.Kind == tree.Object || value.Kind == tree.Array }
