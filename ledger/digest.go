package ledger

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// A digest is what a statement needs of an event, stored in a form that is read
// without allocating. It is part of the database's format. With numbers as varints
// and each text after its length, it is:
//
//	flags, time in seconds, model, the number of labels, each name and value,
//	then to the end: a usage key, whether it is unpriced, its units and its cents
//
// A usage key is its place in usageKeys, or -1 and a text. An amount is twice its
// billionths or, if that is no small whole number, 1 and a text.
type digest struct {
	flags  int64
	time   int64
	model  []byte
	labels [][]byte // names and values in turn
	usage  []digestValue
}

type digestValue struct {
	key          string
	unpriced     bool
	units, cents amount
}

const (
	flagPartial = 1 << iota
	flagUnknown
	flagUnpriced
)

var usageKeys = []string{InputTokens, CachedInputTokens, OutputTokens, ReasoningTokens}

func flagIf(set bool, flag int64) int64 {
	if set {
		return flag
	}
	return 0
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendVarint(b, int64(len(text))), text...)
}

func appendAmount(b []byte, d decimal.Decimal) []byte {
	if n := d.Shift(9); n.IsInteger() && n.BigInt().BitLen() < smallBits {
		return binary.AppendVarint(b, 2*n.IntPart())
	}
	return appendText(binary.AppendVarint(b, 1), books.Format(d))
}

func (e Event) digest() []byte {
	b := binary.AppendVarint(nil, flagIf(e.Completeness == Partial, flagPartial)|
		flagIf(e.Completeness == Unknown, flagUnknown)|flagIf(e.Usage.unpriced(), flagUnpriced))
	b = appendText(binary.AppendVarint(b, e.Time.Unix()), e.Source)
	b = binary.AppendVarint(b, int64(len(e.Labels)))
	for _, name := range slices.Sorted(maps.Keys(e.Labels)) {
		b = appendText(appendText(b, name), e.Labels[name])
	}
	for _, key := range slices.Sorted(maps.Keys(e.Usage)) {
		v, place := e.Usage[key], slices.Index(usageKeys, key)
		if b = binary.AppendVarint(b, int64(place)); place < 0 {
			b = appendText(b, key)
		}
		b = appendAmount(appendAmount(binary.AppendVarint(b, flagIf(v.Unpriced, 1)), v.Units), v.PriceCents)
	}
	return b
}

var errDigest = errors.New("an entry is damaged")

// read replaces d with the digest in b, and keeps pointing into b.
func (d *digest) read(b []byte) error {
	r := digestReader{rest: b}
	d.flags, d.time, d.model = r.number(), r.number(), r.text()
	d.labels, d.usage = d.labels[:0], d.usage[:0]
	for n := r.number(); n > 0 && r.err == nil; n-- {
		d.labels = append(d.labels, r.text(), r.text())
	}
	for len(r.rest) > 0 && r.err == nil {
		d.usage = append(d.usage, digestValue{r.key(), r.number() != 0, r.amount(), r.amount()})
	}
	return r.err
}

// label returns the value of a label, which is empty if the event has none.
func (d *digest) label(name string) []byte {
	for i := 0; i < len(d.labels); i += 2 {
		if string(d.labels[i]) == name {
			return d.labels[i+1]
		}
	}
	return nil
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

func (r *digestReader) text() (text []byte) {
	size := uint64(r.number())
	if size > uint64(len(r.rest)) {
		r.err = errDigest
		return nil
	}
	text, r.rest = r.rest[:size], r.rest[size:]
	return text
}

func (r *digestReader) key() string {
	if place := uint64(r.number()); place < uint64(len(usageKeys)) {
		return usageKeys[place]
	}
	return string(r.text())
}

func (r *digestReader) amount() amount {
	if n := r.number(); n != 1 {
		return amount{billionths: n / 2}
	}
	d, err := books.Parse(string(r.text()))
	if err != nil {
		r.err = errDigest
	}
	return amount{rest: d}
}

// smallBits is the size of the billionths that can be added without overflow.
const smallBits = 61

// An amount is an exact number that is quick to add, as long as it is a small
// whole number of billionths. Token counts and the prices of tokens are.
type amount struct {
	billionths int64
	rest       decimal.Decimal
}

func (a *amount) add(b amount) {
	a.billionths += b.billionths
	if !b.rest.IsZero() || max(a.billionths, -a.billionths)>>smallBits != 0 {
		*a = amount{rest: a.decimal().Add(b.rest)}
	}
}

func (a amount) decimal() decimal.Decimal { return a.rest.Add(decimal.New(a.billionths, -9)) }
