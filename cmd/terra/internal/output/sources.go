package output

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/document"
)

// Why [Results.Inputs] has no data for a record.
var (
	ErrSourceGone    = errors.New("its source cannot be found")
	ErrSourceChanged = errors.New("its source has changed since it was read")
)

var rowSource = regexp.MustCompile(`(?s)^(.+):\d+$`)

// SourceFile returns the file that a record's source is in, and whether the
// source is a row of it.
func (r Record) SourceFile() (path string, isRow bool) {
	row := rowSource.FindStringSubmatch(r.Source)
	if row == nil || r.Settings != nil && !r.Settings.Rows {
		return r.Source, false
	}
	return row[1], true
}

// Inputs reads the records' sources again. It yields each record's index once,
// with the input that the record was made from. The input has an Err if it is
// gone or has changed. Each file is read once, so rows come file by file.
func (r *Results) Inputs() iter.Seq2[int, input.Input] {
	return func(yield func(int, input.Input) bool) {
		for _, group := range r.groups() {
			if !r.readGroup(group, yield) {
				return
			}
		}
	}
}

// groups returns the indexes of the records that one reading of a file gives.
func (r *Results) groups() [][]int {
	var groups [][]int
	positions := map[string]int{}
	for i, record := range r.Records {
		path, _ := record.SourceFile()
		name := fmt.Sprintf("%#v", setOf(record, path))
		if _, ok := positions[name]; !ok {
			positions[name] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[name]] = append(groups[positions[name]], i)
	}
	return groups
}

// setOf returns the set that reads a record's file, at path, as its batch did.
func setOf(record Record, path string) input.Set {
	set := input.Set{Paths: []string{path}, MaxBytes: document.MaxBytes}
	_, set.Rows = record.SourceFile()
	if s := record.Settings; s != nil {
		set.Columns = s.Columns
		set.IDColumn = s.ID
		set.Encoding = s.Encoding
	}
	return set
}

func (r *Results) readGroup(group []int, yield func(int, input.Input) bool) bool {
	waiting := map[string][]int{}
	for _, i := range group {
		name := waitingName(r.Records[i])
		waiting[name] = append(waiting[name], i)
	}
	first := r.Records[group[0]]
	name, _ := first.SourceFile()
	missing := ErrSourceGone
	for _, path := range candidates(r.Path, name, first.Settings) {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || len(waiting) == 0 {
			continue
		}
		missing = ErrSourceChanged
		for in := range setOf(first, path).All() {
			if in.Err != nil {
				continue
			}
			for _, i := range take(waiting, in) {
				if !yield(i, in) {
					return false
				}
			}
		}
	}
	left := slices.Concat(slices.Collect(maps.Values(waiting))...)
	slices.Sort(left)
	for _, i := range left {
		if !yield(i, input.Input{Path: name, Err: missing}) {
			return false
		}
	}
	return true
}

// waitingName says which input a record waits for. That is the digest of its
// content, since rows may have shifted. A record without a key takes its source as
// it is now. So does a row without settings, whose columns are unknown.
func waitingName(r Record) string {
	path, isRow := r.SourceFile()
	if isRow && r.Settings == nil {
		return "line " + r.Source[len(path)+1:]
	}
	return cmp.Or(r.Key.Input(), "line 0")
}

// take removes the records that wait for an input, and returns them.
func take(waiting map[string][]int, in input.Input) []int {
	var found []int
	names := []string{inputDigest("", in.Data), fmt.Sprint("line ", in.Line)}
	if in.ID != "" {
		names = append(names, inputDigest(in.ID, in.Data)) // a record of the first format keeps this when it is redone
	}
	for _, name := range names {
		found = append(found, waiting[name]...)
		delete(waiting, name)
	}
	return found
}
