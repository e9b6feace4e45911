package ledger

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

const (
	// keepOrderFor is how often in a row the oldest bill fails before others are tried,
	// to see whether the fault is the bill's or the broker's.
	keepOrderFor = 8
	// refusedPause is the time between tries of the bills that the broker refuses.
	refusedPause = time.Minute
)

// A queue is a [books.Outbox] in memory, for one publisher. It keeps bills in order for
// as long as it can.
type queue struct {
	waiting   []*Event
	overtaken int      // how many at the front of waiting a later bill has passed
	refused   []*Event // those that failed after they were overtaken
	retryAt   time.Time

	failures int    // in a row
	newest   *Event // the last that was tried for being the newest
	claimed  int    // the index in waiting where the claim begins, or -1 for refused
}

func (q *queue) Claim(time.Time) (claim []books.Closed, err error) {
	var bills []*Event
	q.claimed = 0
	switch {
	case len(q.refused) > 0 && !time.Now().Before(q.retryAt):
		q.claimed = -1
		bills = q.refused
	case q.overtaken > 0:
		bills = q.waiting[:q.overtaken]
	case len(q.waiting) > 0:
		q.claimed = q.next()
		bills = q.waiting[q.claimed : q.claimed+1]
	}
	for _, bill := range bills {
		claim = append(claim, books.Closed{ID: bill.ID, Bill: bill})
	}
	return claim, nil
}

// next chooses the oldest bill. Once that has failed for a while, it chooses the newest
// if that is untried, and otherwise each in turn.
func (q *queue) next() int {
	last := len(q.waiting) - 1
	switch {
	case q.failures < keepOrderFor:
		return 0
	case q.newest != q.waiting[last]:
		q.newest = q.waiting[last]
		return last
	}
	return q.failures % len(q.waiting)
}

// Settle returns an error for the bills that it sets aside.
func (q *queue) Settle(_ time.Time, _ []books.Closed, results []error) (err error) {
	for _, result := range results {
		switch {
		case q.claimed < 0:
			q.setAsideIf(result != nil, take(&q.refused, 0))
		case q.overtaken > 0:
			q.overtaken--
			bill := take(&q.waiting, 0)
			q.setAsideIf(result != nil, bill)
			if result != nil {
				err = errors.Join(err, fmt.Errorf("the publisher takes other bills but not %s, which is kept", bill.ID))
			}
		case result != nil:
			q.failures++
		default:
			take(&q.waiting, q.claimed)
			q.overtaken = q.claimed
			q.failures = 0
		}
	}
	return err
}

func (q *queue) setAsideIf(failed bool, bill *Event) {
	if failed {
		q.refused = append(q.refused, bill)
		q.retryAt = time.Now().Add(refusedPause)
	}
}

// take removes a bill from a list. That takes constant time at the front.
func take(list *[]*Event, i int) *Event {
	bill := (*list)[i]
	if i > 0 {
		*list = slices.Delete(*list, i, i+1)
		return bill
	}
	(*list)[0] = nil
	*list = (*list)[1:]
	return bill
}
