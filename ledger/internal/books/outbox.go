package books

import "time"

// Claim is some unpublished entries, which no other process takes for a while.
type Claim struct {
	Keys   []string
	Events [][]byte
	until  int64
}

// Claim takes the entries that have been due for longest.
func (tx *Tx) Claim(now, until time.Time) (Claim, error) {
	var (
		key   string
		event []byte
	)
	c := Claim{until: until.UnixNano()}
	err := tx.each(`SELECT id, (SELECT event FROM terra_entries e WHERE e.id = o.id) FROM terra_outbox o WHERE due <= ? ORDER BY due LIMIT ?`,
		[]any{now.UnixNano(), listLimit}, []any{&key, &event}, func() error {
			c.Keys, c.Events = append(c.Keys, key), append(c.Events, event)
			return nil
		})
	if err != nil {
		return Claim{}, err
	}
	return c, tx.execAmong(`UPDATE terra_outbox SET due = ? WHERE id IN (...)`, c.Keys, c.until)
}

// Settle ends a claim. The published entries leave the outbox, and the others go
// to its end. An entry that was replaced or claimed anew meanwhile is left alone.
func (tx *Tx) Settle(c Claim, published, refused []string, now time.Time) error {
	if err := tx.execAmong(`DELETE FROM terra_outbox WHERE due = ? AND id IN (...)`, published, c.until); err != nil {
		return err
	}
	if err := tx.execAmong(`UPDATE terra_outbox SET refused = 1 WHERE id IN (...)`, refused); err != nil {
		return err
	}
	return tx.execAmong(`UPDATE terra_outbox SET due = ? WHERE due = ? AND id IN (...)`, c.Keys, now.UnixNano(), c.until)
}
