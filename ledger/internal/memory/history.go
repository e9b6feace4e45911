package memory

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// maxQuarters is how many summaries of a quarter of an hour are kept.
const maxQuarters = 10_000

// history is the closed entries. An entry that leaves the window joins the summary of
// its labels, model and quarter of an hour. The oldest of those in turn join a summary
// of their labels and model alone.
type history struct {
	size   int
	window []*books.Closed // in the order of Add

	// byID has the entries of the window, and older ones that are abandoned and so may
	// still be replaced. After KeepIDs it has nil for all the others.
	byID     map[string]*books.Closed
	keepsIDs bool
	lostIDs  bool

	summaries map[summaryKey]*books.Summary // a summary is replaced, never changed
	quarters  []summaryKey                  // oldest first
}

type summaryKey struct {
	labelsAndModel string
	quarter        books.Bucket // zero for all time
}

func newHistory(size int) history {
	return history{size: size, byID: map[string]*books.Closed{}, summaries: map[summaryKey]*books.Summary{}}
}

// KeepIDs makes Find know every ID for ever. It reports false if one is already lost.
func (b *Books) KeepIDs() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.keepsIDs = !b.lostIDs
	return b.keepsIDs
}

// Window returns the latest entries, in the order in which they were added.
func (b *Books) Window() []*books.Closed {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.window)
}

func (b tx) Find(ids []string) (map[string]books.Closed, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found := map[string]books.Closed{}
	for _, id := range ids {
		e, ok := b.byID[id]
		if e != nil {
			found[id] = *e
		} else if ok {
			found[id] = books.Closed{}
		}
	}
	return found, nil
}

func (b tx) Add(entries []books.Closed) error {
	for _, e := range entries {
		b.countClosed(&e, +1)
		for _, name := range e.Accounts {
			b.accounts[name].notePrice(&e)
		}
		b.byID[e.ID] = &e
		b.window = append(b.window, &e)
		if len(b.window) > b.size {
			b.summarize(b.window[0])
			b.window[0] = nil
			b.window = b.window[1:]
		}
	}
	return nil
}

func (b tx) Remove(e books.Closed) error {
	stored := b.byID[e.ID]
	b.countClosed(stored, -1)
	delete(b.byID, e.ID)
	b.window = slices.DeleteFunc(b.window, func(other *books.Closed) bool { return other == stored })
	return nil
}

func (h *history) summarize(e *books.Closed) {
	switch {
	case e.Abandoned:
		return
	case h.keepsIDs:
		h.byID[e.ID] = nil
	default:
		delete(h.byID, e.ID)
		h.lostIDs = true
	}

	key := summaryKey{nameOf(&e.Summary), books.BucketsOf(e.Time)[2]}
	if h.summaries[key] == nil {
		h.quarters = append(h.quarters, key)
	}
	h.merge(key, &e.Summary)

	if len(h.quarters) > maxQuarters {
		oldest := h.quarters[0]
		h.quarters = h.quarters[1:]
		h.merge(summaryKey{labelsAndModel: oldest.labelsAndModel}, h.summaries[oldest])
		delete(h.summaries, oldest)
	}
}

// nameOf returns a text that differs for each model and set of labels.
func nameOf(s *books.Summary) string {
	parts := make([]string, 0, 8)
	for label, value := range s.Labels {
		parts = append(parts, strconv.Itoa(len(label))+":"+label+strconv.Itoa(len(value))+":"+value)
	}
	slices.Sort(parts)
	return strings.Join(parts, "") + ":" + s.Model
}

func (h *history) merge(key summaryKey, more *books.Summary) {
	sum := &books.Summary{Labels: more.Labels, Model: more.Model}
	if old := h.summaries[key]; old != nil {
		*sum = *old
		sum.Usage = slices.Clone(old.Usage)
	}
	sum.Add(more)
	h.summaries[key] = sum
}

// selects reports whether q selects some of the entries of s, and whether all.
func selects(q books.Query, s *books.Summary) (some, all bool) {
	early := func(t time.Time) bool { return !q.From.IsZero() && t.UnixMicro() < q.From.UnixMicro() }
	late := func(t time.Time) bool { return !q.To.IsZero() && t.UnixMicro() >= q.To.UnixMicro() }
	if early(s.Last) || late(s.First) || !q.Matches(s.Labels, s.Model) {
		return false, false
	}
	return true, !early(s.First) && !late(s.Last)
}

func (b tx) Summaries(q books.Query, visit func(*books.Summary) error) error {
	snapshot := slices.Collect(maps.Values(b.summaries))
	for _, e := range b.byID {
		if e != nil {
			snapshot = append(snapshot, &e.Summary)
		}
	}
	b.mu.Unlock() // the rest can take long, and must hold up no run
	defer b.mu.Lock()
	for _, s := range snapshot {
		some, all := selects(q, s)
		if !some {
			continue
		}
		if !all {
			return books.ErrNeedsAll
		}
		if err := visit(s); err != nil {
			return err
		}
	}
	return nil
}

// Page returns all the entries at once.
func (b tx) Page(q books.Query, after *books.Cursor) (page []books.Closed, err error) {
	if after.Key != "" {
		return nil, nil
	}
	after.Key = "the end"
	for _, s := range b.summaries {
		if some, _ := selects(q, s); some {
			return nil, books.ErrNeedsAll
		}
	}
	for _, e := range b.byID {
		if e == nil {
			continue
		}
		if some, _ := selects(q, &e.Summary); some {
			page = append(page, *e)
		}
	}
	slices.SortFunc(page, func(a, b books.Closed) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return page, nil
}
