package books

import "time"

// Each account has a kept sum for all time, for each day of UTC and for each quarter
// of an hour. Every time zone's midnight is on a quarter, so a month anywhere is at
// most 31 days and 100 quarters or so, however many entries it has.
const (
	AllTime = 0
	Day     = 24 * 60 * 60
	Quarter = 15 * 60
)

// Bucket names a kept sum by its length and its start, in seconds.
type Bucket struct{ Span, Start int64 }

// BucketsOf returns the sums that an entry which began at t is part of.
func BucketsOf(t time.Time) [3]Bucket {
	return [3]Bucket{{AllTime, 0}, {Day, floor(t, Day)}, {Quarter, floor(t, Quarter)}}
}

// Stretch is the buckets of one span that start at or after From and before To.
type Stretch struct{ Span, From, To int64 }

// Stretches returns the buckets that make up a period, as [Tx.Sums] takes one.
func Stretches(from, to time.Time) []Stretch {
	if from.IsZero() {
		return []Stretch{{AllTime, 0, 1}}
	}
	firstDay := floor(from.Add((Day-Quarter)*time.Second), Day)
	endOfDays := floor(to, Day)
	if firstDay >= endOfDays {
		return []Stretch{{Quarter, from.Unix(), to.Unix()}}
	}
	return []Stretch{{Quarter, from.Unix(), firstDay}, {Day, firstDay, endOfDays}, {Quarter, endOfDays, to.Unix()}}
}

func floor(t time.Time, seconds time.Duration) int64 { return t.Truncate(seconds * time.Second).Unix() }
