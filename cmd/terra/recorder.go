package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/cmd/terra/internal/review"
)

// A recorder decides which inputs need a run, and writes the records. An input
// needs none if an earlier batch has its value, or if an identical input gets one.
type recorder struct {
	task     *task
	redo     *redo
	store    *output.Store
	write    func(output.Record, output.Origin) error // also adds to the store
	progress *progress
	skipped  func(source, why string) // hears of each input that needs no run

	mu sync.Mutex
	// waiting has an entry for each key whose run is in flight, with the identical
	// inputs that will copy its record.
	waiting map[output.Key][]job
}

// start returns an input's job, and whether that needs a run.
func (r *recorder) start(in *input.Input, position int) (j job, needed bool, err error) {
	j = job{input: in, position: position, record: r.task.newRecord(in)}
	if in.Err != nil {
		return j, true, nil // it gets its error as a record
	}
	earlier, err := r.claim(j)
	if err != nil {
		return j, false, fmt.Errorf("cannot tell what is done: %w", err)
	}
	if earlier != nil && !r.redo.chooses(*earlier, j.record.Key) {
		return j, false, r.keep(*earlier, j)
	}
	r.redo.saw(j.record)
	j.replaces = earlier
	r.progress.begin()

	r.mu.Lock()
	defer r.mu.Unlock()
	key := j.record.Key
	if others, inFlight := r.waiting[key]; inFlight {
		in.Data = nil
		r.waiting[key] = append(others, j)
		return j, false, nil
	}
	// Under the same settings, an earlier twin is no better than the record that is redone.
	twin, err := r.store.Twin(key, earlier != nil && earlier.Key.Settings() == key.Settings())
	if err != nil {
		return j, false, fmt.Errorf("cannot tell what is done: %w", err)
	}
	if twin != nil {
		return j, false, r.add(j, copyOf(*twin, j), true)
	}
	r.waiting[key] = nil
	return j, true, nil
}

// claim returns the value that an earlier batch has for a job, or nil.
func (r *recorder) claim(j job) (*output.Record, error) {
	keys := []output.Key{j.record.Key}
	if j.input.ID != "" {
		keys = append(keys, r.task.key.For(j.input.ID, j.input.Data)) // as the first format made it
	}
	return r.store.Claim(j.record, j.position, keys...)
}

// keep counts a value that an earlier batch made. It refuses one that was made
// from other pages, since the pages that were asked for would go unread.
func (r *recorder) keep(earlier output.Record, j job) error {
	otherSettings := earlier.Key.Settings() != j.record.Key.Settings()
	pages := j.record.Settings.Pages
	otherPages := otherSettings && pages != "" // the first format does not say which it had
	if earlier.Settings != nil {
		otherPages = withoutSpaces(earlier.Settings.Pages) != withoutSpaces(pages)
	}
	if otherPages {
		return &problem{
			j.record.Source + " already has a value, from other --pages",
			"Give each range of pages an --out of its own, or replace the value with --redo all.",
		}
	}
	r.skipped(j.record.Source, "done earlier")
	r.progress.update(func(t *tally) {
		t.earlier++
		if otherSettings {
			t.otherSettings++
		}
		if earlier.Settings == nil && isPDF(j.input.Data) {
			t.olderPDFs++
		}
		if needsReview(earlier) {
			t.toReview++
		}
	})
	return nil
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// finish writes the record of a job that has ended, and of the inputs that waited for it.
func (r *recorder) finish(j job, a answer, err error) error {
	record := j.record
	record.Value = a.value
	record.Warnings = a.warnings
	record.Evidence = a.evidence
	record.Review = a.review
	record.Model = cmp.Or(a.model, record.Model)
	record.Cents, record.Usage = a.cost.add(a.earlier).fields()
	if err != nil {
		record.Error = failureOf(err)
	}
	if isRefusedRequest(err) {
		r.progress.update(func(t *tally) { t.cure = cmp.Or(t.cure, explain(err).cure) })
	}
	reusable := j.input.Err == nil && !isRetryable(err) && !isDoubtful(err)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.add(j, record, reusable); err != nil || j.input.Err != nil {
		return err
	}
	others := r.waiting[record.Key]
	delete(r.waiting, record.Key)
	for _, other := range others {
		if err := r.add(other, copyOf(record, other), reusable); err != nil {
			return err
		}
	}
	return nil
}

// copyOf returns the record of a job whose input is identical to that of twin.
func copyOf(twin output.Record, j job) output.Record {
	record := j.record
	record.Value = twin.Value
	record.Error = twin.Error
	record.Warnings = twin.Warnings
	record.Evidence = twin.Evidence
	record.Review = twin.Review
	record.Reviewed = twin.Reviewed
	record.Model = twin.Model
	record.SameAs = twin.Source
	record.Cents = new("0")
	return record
}

func (r *recorder) add(j job, record output.Record, reusable bool) error {
	if record.SameAs != "" {
		r.skipped(record.Source, "identical to "+record.SameAs)
	}
	if j.replaces != nil && record.Error != nil {
		// The old value is better than none.
		r.progress.update(func(t *tally) {
			t.count(record)
			t.notRedone++
			if needsReview(*j.replaces) {
				t.toReview++
			}
		})
		return nil
	}
	if j.replaces != nil {
		record.Earlier = j.replaces.History()
		record.Key = record.Key.WithInput(j.replaces.Key.Input()) // which is how it takes that record's place
	}
	origin := output.Origin{
		Position:   j.position,
		Unreadable: j.input.Err != nil && !errors.Is(j.input.Err, input.ErrNoText),
		Reusable:   reusable,
	}
	if err := r.write(record, origin); err != nil {
		return fmt.Errorf("cannot write the records: %w", err)
	}
	r.progress.update(func(t *tally) { t.count(record) })
	return nil
}

func needsReview(r output.Record) bool { return len(r.Review) > 0 && !review.IsChecked(r) }

// newRecord returns what is known of an input's record before its run.
func (t *task) newRecord(in *input.Input) output.Record {
	return output.Record{Source: in.Source(), ID: in.ID, Model: t.model, Settings: t.settings, Key: t.key.For("", in.Data)}
}
