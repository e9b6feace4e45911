package books

import (
	"time"

	"github.com/shopspring/decimal"
)

// Open is the entry of a run in flight.
type Open struct {
	Key      string
	Time     time.Time
	Labels   []string        // keys
	Estimate decimal.Decimal // what the run was expected to cost
	Cents    decimal.Decimal // what it has cost so far
	Event    []byte
}

// PutOpen opens entries, or brings them up to date. Their keys must differ.
func (tx *Tx) PutOpen(entries []Open, owner string, lease time.Time) error {
	var rows, holds [][]any
	for _, e := range entries {
		rows = append(rows, []any{e.Key, e.Time.UnixMicro(), owner, lease.UnixMicro(), Format(e.Estimate), Format(e.Cents), string(e.Event)})
		for _, label := range e.Labels {
			holds = append(holds, []any{e.Key, label})
		}
	}
	if err := tx.insert(`INSERT INTO terra_open (id, began, owner, lease, estimate, cents, event) VALUES ...
		ON CONFLICT (id) DO UPDATE SET lease = excluded.lease, cents = excluded.cents, event = excluded.event`, rows); err != nil {
		return err
	}
	return tx.insert(`INSERT INTO terra_holds (id, label) VALUES ... ON CONFLICT DO NOTHING`, holds)
}

// DeleteOpen removes those of the keys that are open.
func (tx *Tx) DeleteOpen(keys []string) error {
	if err := tx.execAmong(`DELETE FROM terra_holds WHERE id IN (...)`, keys); err != nil {
		return err
	}
	return tx.execAmong(`DELETE FROM terra_open WHERE id IN (...)`, keys)
}

// Renew extends all of an owner's leases.
func (tx *Tx) Renew(owner string, lease time.Time) error {
	_, err := tx.exec(`UPDATE terra_open SET lease = ? WHERE owner = ?`, lease.UnixMicro(), owner)
	return err
}

// Expired returns the Estimate and Event of other owners' entries whose leases
// have run out.
func (tx *Tx) Expired(owner string, now time.Time) (entries []Open, err error) {
	var e Open
	err = tx.each(`SELECT estimate, event FROM terra_open WHERE lease <= ? AND owner <> ?`,
		[]any{now.UnixMicro(), owner}, []any{amount{&e.Estimate}, &e.Event},
		func() error { entries = append(entries, e); return nil })
	return entries, err
}

// Holds returns, by label, the Time, Estimate and Cents of the open entries that
// have one of the labels.
func (tx *Tx) Holds(labels []string) (map[string][]Open, error) {
	var (
		label string
		began int64
		e     Open
	)
	holds := map[string][]Open{}
	return holds, tx.eachAmong(`SELECT label, began, estimate, cents FROM terra_holds JOIN terra_open USING (id) WHERE label IN (...)`,
		labels, []any{&label, &began, amount{&e.Estimate}, amount{&e.Cents}}, func() error {
			e.Time = time.UnixMicro(began)
			holds[label] = append(holds[label], e)
			return nil
		})
}

// Probe writes a row and takes it back, so that the commit needs the disk.
func (tx *Tx) Probe() error {
	const key = `"` // no entry's
	if err := tx.insert(`INSERT INTO terra_holds (id, label) VALUES ...`, [][]any{{key, key}}); err != nil {
		return err
	}
	return tx.DeleteOpen([]string{key})
}

// Counts returns how many entries are open, how many are unpublished, and how
// many of those have failed to be published.
func (tx *Tx) Counts() (open, unpublished, refused int, err error) {
	err = tx.each(`SELECT (SELECT count(*) FROM terra_open), count(*), coalesce(sum(refused), 0) FROM terra_outbox`,
		nil, []any{&open, &unpublished, &refused}, func() error { return nil })
	return open, unpublished, refused, err
}
