package ledger

import (
	"slices"
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// A batch is the work of one transaction, and what came of it. Writing it twice
// changes nothing, so it can be repeated after a commit whose fate is unknown.
type batch struct {
	keeper       *keeper
	renew, sweep bool
	reports      []*change
	ends         []*change
	asks         []*ask

	now      time.Time
	verdicts []verdict // of the asks, as far as it got
	closed   bool      // some entry was closed
	alerts   []Balance
}

func (b *batch) write(tx *books.Tx) error {
	b.now = time.Now()
	owner, lease := b.keeper.owner, b.now.Add(b.keeper.lease)
	if b.renew {
		if err := tx.Renew(owner, lease); err != nil {
			return err
		}
	}
	ends := slices.Clone(b.ends)
	if b.sweep {
		expired, err := tx.Expired(owner, b.now)
		if err != nil {
			return err
		}
		for _, open := range expired {
			// One that cannot be read is left for the release that wrote it.
			if e := new(Event); e.UnmarshalJSON(open.Event) == nil {
				ends = append(ends, &change{event: e.abandoned(), estimate: open.Estimate})
			}
		}
	}

	found, err := tx.Find(append(keysOf(b.reports), keysOf(ends)...))
	if err != nil {
		return err
	}
	var open []books.Open
	for _, c := range b.reports {
		if _, late := found[books.Key(c.event.ID)]; late {
			ends = append(ends, &change{event: c.event.abandoned(), estimate: c.estimate})
		} else {
			open = append(open, c.open())
		}
	}
	if err := tx.PutOpen(open, owner, lease); err != nil {
		return err
	}
	if err := b.end(tx, ends, found); err != nil {
		return err
	}
	if open, err = b.admit(tx); err != nil {
		return err
	}
	return tx.PutOpen(open, owner, lease)
}

// end closes and withdraws entries, given those of them that are closed already.
func (b *batch) end(tx *books.Tx, ends []*change, found map[string]books.Closed) error {
	if err := tx.DeleteOpen(keysOf(ends)); err != nil {
		return err
	}
	var (
		closed []books.Closed
		labels []map[string]string
	)
	for _, c := range latest(ends) {
		if stored, ok := found[books.Key(c.event.ID)]; ok {
			old := change{estimate: stored.Estimate}
			if !stored.Abandoned || old.event.UnmarshalJSON(stored.Event) != nil || !c.event.replaces(old.event) {
				continue
			}
			if err := tx.Remove(old.closed()); err != nil {
				return err
			}
		}
		if !c.withdrawn {
			closed, labels = append(closed, c.closed()), append(labels, c.event.Labels)
		}
	}
	b.closed = len(closed) > 0
	if err := tx.Add(closed, b.now); err != nil || b.keeper.alert == nil {
		return err
	}
	s, err := newStanding(tx, labels)
	for i := 0; i < len(labels) && err == nil; i++ {
		var news []Balance
		news, err = s.alerts(labels[i], b.now)
		b.alerts = append(b.alerts, news...)
	}
	return err
}

// latest leaves one change for each ID: the first, unless a later one replaces it.
func latest(changes []*change) (kept []*change) {
	places := map[string]int{}
	for _, c := range changes {
		if i, ok := places[c.event.ID]; !ok {
			places[c.event.ID], kept = len(kept), append(kept, c)
		} else if kept[i].withdrawn || c.event.replaces(kept[i].event) {
			kept[i] = c
		}
	}
	return kept
}

// admit judges the asks in order, and returns the entries to open.
func (b *batch) admit(tx *books.Tx) (open []books.Open, err error) {
	var labels []map[string]string
	for _, a := range b.asks {
		if a.event != nil {
			labels = append(labels, a.event.Labels)
		}
	}
	s, err := newStanding(tx, labels)
	if err != nil {
		return nil, err
	}
	for _, a := range b.asks {
		var v verdict
		if a.event != nil {
			c := change{event: *a.event, estimate: a.estimate}
			if v, err = s.judge(a); err != nil {
				return nil, err
			}
			if v == (verdict{}) {
				open = append(open, c.open())
				s.hold(open[len(open)-1])
			}
		}
		b.verdicts = append(b.verdicts, v)
	}
	return open, nil
}

func keysOf(changes []*change) (keys []string) {
	for _, c := range changes {
		keys = append(keys, books.Key(c.event.ID))
	}
	return keys
}

func (c *change) open() books.Open {
	e := c.event
	open := books.Open{Key: books.Key(e.ID), Time: e.Time, Estimate: c.estimate}
	open.Cents, _ = e.Usage.Cents()
	open.Event, _ = e.MarshalJSON() // it is storable
	for name, value := range e.Labels {
		open.Labels = append(open.Labels, books.LabelKey(name, value))
	}
	return open
}

func (c *change) closed() books.Closed {
	o, e := c.open(), c.event
	return books.Closed{
		Key: o.Key, Time: o.Time, Labels: o.Labels, Estimate: o.Estimate, Cents: o.Cents, Event: o.Event, Digest: e.digest(),
		Unknown: e.Completeness == Unknown, Abandoned: e.Outcome == OutcomeAbandoned, Publish: !c.imported,
	}
}

// abandoned returns the bill of a run of which e is the last that was heard.
func (e Event) abandoned() Event {
	e.Outcome, e.Completeness = OutcomeAbandoned, Partial
	if len(e.Usage) == 0 {
		e.Completeness = Unknown
	}
	return e
}

// replaces reports whether e, which has the ID of old, is more than a repeat of it.
func (e Event) replaces(old Event) bool {
	return old.Outcome == OutcomeAbandoned && (e.Outcome != OutcomeAbandoned || len(e.Rounds) > len(old.Rounds))
}
