package books

import (
	"slices"
	"time"
)

// Query selects closed entries. Its zero value selects all.
type Query struct {
	From, To time.Time
	Labels   map[string]string
	Models   []string
}

// Matches reports whether q selects an entry of this kind, whenever it began.
func (q Query) Matches(labels map[string]string, model string) bool {
	for name, value := range q.Labels {
		if labels[name] != value {
			return false
		}
	}
	return len(q.Models) == 0 || slices.Contains(q.Models, model)
}

// Summary is what a statement needs of one entry, or of several that have the same
// labels and model.
type Summary struct {
	Labels      map[string]string
	Model       string
	First, Last time.Time // when the earliest and the latest began

	Runs, Partial, Unknown, Unpriced int64

	Usage     []Usage
	Estimated Amount
}

// Usage is the usage under one key.
type Usage struct {
	Key          string
	Unpriced     bool
	Units, Cents Amount
}

// Add adds the entries of other to s.
func (s *Summary) Add(other *Summary) {
	if s.Runs == 0 || other.First.Before(s.First) {
		s.First = other.First
	}
	if s.Runs == 0 || other.Last.After(s.Last) {
		s.Last = other.Last
	}
	s.Runs += other.Runs
	s.Partial += other.Partial
	s.Unknown += other.Unknown
	s.Unpriced += other.Unpriced
	s.Estimated.Add(other.Estimated)
	for _, more := range other.Usage {
		i := slices.IndexFunc(s.Usage, func(u Usage) bool { return u.Key == more.Key })
		if i < 0 {
			s.Usage = append(s.Usage, more)
			continue
		}
		sum := &s.Usage[i]
		sum.Units.Add(more.Units)
		sum.Cents.Add(more.Cents)
		sum.Unpriced = sum.Unpriced || more.Unpriced
	}
}
