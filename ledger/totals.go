package ledger

import (
	"maps"
	"slices"
)

// count adds e to the totals and the window, unless it is a repeat.
func (l *Ledger) count(e Event) bool {
	old, repeat := l.seen[e.ID]
	if repeat {
		if old == nil || !e.replaces(*old) {
			return false
		}
		l.addToTotals(old.Labels, old.Usage.negated())
		l.recent = slices.DeleteFunc(l.recent, func(other Event) bool { return other.ID == e.ID })
	}
	l.seen[e.ID] = nil
	if e.Outcome == OutcomeAbandoned {
		l.seen[e.ID] = new(e)
	}
	l.addToTotals(e.Labels, e.Usage)
	l.recent = append(l.recent, e)
	if len(l.recent) > l.window {
		if !l.consuming {
			delete(l.seen, l.recent[0].ID)
			l.forgotten = true
		}
		l.recent = drop(l.recent, 0)
	}
	return true
}

func (l *Ledger) addToTotals(labels map[string]string, usage Usage) {
	l.totals = l.totals.Add(usage)
	for name, value := range labels {
		if l.byLabel[name] == nil {
			l.byLabel[name] = map[string]Usage{}
		}
		l.byLabel[name][value] = l.byLabel[name][value].Add(usage)
	}
}

// Events returns copies of the most recent events, oldest first. With a store they
// are this process's only; [Ledger.Entries] has all.
func (l *Ledger) Events() []Event {
	l.lock()
	events := slices.Clone(l.recent)
	l.mu.Unlock()
	for i, e := range events {
		events[i] = e.clone()
	}
	return events
}

// Totals returns the exact sum of every event that the ledger has counted. With a
// store they are this process's only; [Ledger.Statement] has all.
func (l *Ledger) Totals() Usage {
	l.lock()
	defer l.mu.Unlock()
	return maps.Clone(l.totals)
}

// TotalsBy returns the exact totals for each value of a label. Events without
// the label are left out. The ledger keeps one total for each value for ever,
// so a value that is new on every run belongs in [Event.Metadata] instead.
//
// It holds up no run, so the totals may be of slightly different moments.
func (l *Ledger) TotalsBy(label string) map[string]Usage {
	totals := map[string]Usage{}
	l.lock()
	defer l.mu.Unlock()
	// A map may grow between the steps of a range, as long as the lock orders them.
	for value, usage := range l.byLabel[label] {
		l.mu.Unlock()
		totals[value] = maps.Clone(usage)
		l.mu.Lock()
	}
	return totals
}
