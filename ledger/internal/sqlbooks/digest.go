package sqlbooks

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// A digest is the summary of one entry, in a form that is quick to read. It is part
// of the database's format. With numbers as varints and each text after its length:
//
//	flags, time in seconds, model, the number of labels, each name and value,
//	then to the end: a usage key, whether it is unpriced, its units and its cents
//
// The flags are 1 for partial, 2 for unknown and 4 for unpriced. A usage key is its
// index in usageKeys, or -1 and a text. An amount is twice its billionths or, if it
// is no small whole number of them, 1 and a text.

var usageKeys = []string{"input tokens", "cached input tokens", "output tokens", "reasoning tokens"}

var errDigest = errors.New("an entry is damaged")

func digestOf(s *books.Summary) []byte {
	var w digestWriter
	w.number(s.Partial | s.Unknown<<1 | s.Unpriced<<2)
	w.number(s.First.Unix())
	w.text(s.Model)
	w.number(int64(len(s.Labels)))
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		w.text(name)
		w.text(s.Labels[name])
	}
	for _, u := range s.Usage {
		index := slices.Index(usageKeys, u.Key)
		w.number(int64(index))
		if index < 0 {
			w.text(u.Key)
		}
		if u.Unpriced {
			w.number(1)
		} else {
			w.number(0)
		}
		w.amount(u.Units)
		w.amount(u.Cents)
	}
	return w
}

type digestWriter []byte

func (w *digestWriter) number(n int64) { *w = binary.AppendVarint(*w, n) }

func (w *digestWriter) text(text string) {
	w.number(int64(len(text)))
	*w = append(*w, text...)
}

func (w *digestWriter) amount(a books.Amount) {
	if a.Rest.IsZero() {
		w.number(2 * a.Billionths)
		return
	}
	w.number(1)
	w.text(books.Format(a.Decimal()))
}

// readDigest overwrites s, and reuses its memory.
func readDigest(digest []byte, s *books.Summary) error {
	r := digestReader{rest: digest}
	flags := r.number()
	began := time.Unix(r.number(), 0)
	clear(s.Labels)
	*s = books.Summary{
		Labels: s.Labels, Model: r.text(), First: began, Last: began, Usage: s.Usage[:0],
		Runs: 1, Partial: flags & 1, Unknown: flags >> 1 & 1, Unpriced: flags >> 2 & 1,
	}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		name := r.text()
		s.Labels[name] = r.text()
	}
	for len(r.rest) > 0 && r.err == nil {
		s.Usage = append(s.Usage, books.Usage{Key: r.key(), Unpriced: r.number() != 0, Units: r.amount(), Cents: r.amount()})
	}
	return r.err
}

type digestReader struct {
	rest []byte
	err  error
}

func (r *digestReader) number() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.err = errDigest
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *digestReader) text() string {
	size := uint64(r.number())
	if size > uint64(len(r.rest)) {
		r.err = errDigest
		return ""
	}
	text := string(r.rest[:size])
	r.rest = r.rest[size:]
	return text
}

func (r *digestReader) key() string {
	if index := uint64(r.number()); index < uint64(len(usageKeys)) {
		return usageKeys[index]
	}
	return r.text()
}

func (r *digestReader) amount() books.Amount {
	if n := r.number(); n != 1 {
		return books.Amount{Billionths: n / 2}
	}
	d, err := books.Parse(r.text())
	if err != nil {
		r.err = errDigest
	}
	return books.Amount{Rest: d}
}
