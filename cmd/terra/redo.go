package main

import (
	"path/filepath"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
)

// A redo is the values of --redo: the records that get another run.
type redo struct {
	all    bool
	review bool
	named  map[string]bool // sources, tables and IDs, and whether an input had that name

	// repeated counts the records that "all" or "review" passed over because they
	// had been redone with these settings.
	repeated int
}

func newRedo(choices []string) *redo {
	r := &redo{named: map[string]bool{}}
	for _, choice := range choices {
		switch choice {
		case "all":
			r.all = true
		case "review":
			r.review = true
		default:
			r.named[choice] = false
		}
	}
	return r
}

// chooses reports whether a record gets another run, whose key would be next.
//
// Only its name chooses a record that a person has reviewed. The same goes for
// one that was already redone with these settings, so that repeating a command
// that was interrupted pays for nothing twice.
func (r *redo) chooses(record output.Record, next output.Key) bool {
	if r.saw(record) {
		return true
	}
	wanted := r.all || r.review && len(record.Review) > 0
	if !wanted || record.Reviewed != "" {
		return false
	}
	if len(record.Earlier) > 0 && record.Key.Settings() == next.Settings() {
		r.repeated++
		return false
	}
	return true
}

// saw reports whether a record was named, and remembers that the name was found.
func (r *redo) saw(record output.Record) bool {
	file, _ := record.SourceFile()
	found := false
	for name := range r.named {
		path := filepath.Clean(name)
		if path == filepath.Clean(record.Source) || path == filepath.Clean(file) || name == record.ID && name != "" {
			r.named[name] = true
			found = true
		}
	}
	return found
}

// unknown returns the names that no input had.
func (r *redo) unknown() []string {
	var names []string
	for name, found := range r.named {
		if !found {
			names = append(names, name)
		}
	}
	return names
}
