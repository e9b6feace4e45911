package sqlbooks

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// listLimit is the most rows or keys in one statement. It bounds both the
// parameters and the number of distinct statements that a server must plan.
const listLimit = 64

type conn interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

// tx is a [books.Tx] and a [books.Outbox].
type tx struct {
	ctx  context.Context
	conn conn
	*Dialect
}

func (tx *tx) bind(query string) string {
	if !tx.Numbered {
		return query
	}
	parts := strings.Split(query, "?")
	for n := 1; n < len(parts); n++ {
		parts[n] = "$" + strconv.Itoa(n) + parts[n]
	}
	return strings.Join(parts, "")
}

// exec returns the number of rows that the statement changed.
func (tx *tx) exec(query string, args ...any) (int64, error) {
	result, err := tx.conn.ExecContext(tx.ctx, tx.bind(query), slices.Concat(tx.Options, args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// each scans every row into columns, and calls visit after each.
func (tx *tx) each(query string, args, columns []any, visit func() error) error {
	rows, err := tx.conn.QueryContext(tx.ctx, tx.bind(query), slices.Concat(tx.Options, args)...)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // Err reports the same
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (tx *tx) row(query string, columns ...any) error {
	return tx.each(query, nil, columns, func() error { return nil })
}

// collect returns a value for each row. The function columns says where a row goes in it.
func collect[T any](tx *tx, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	var value T
	err = tx.each(query, args, columns(&value), func() error {
		all = append(all, value)
		return nil
	})
	return all, err
}

// collectAmong is collect for a query whose "..." stands for the keys.
func collectAmong[T any](tx *tx, columns func(*T) []any, query string, keys []any) (all []T, err error) {
	for some := range slices.Chunk(keys, listLimit) {
		more, err := collect(tx, columns, expand(query, "?", len(some)), some...)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// execAmong runs a statement whose "..." stands for the keys. They are its last
// parameters, after args.
func (tx *tx) execAmong(query string, keys []any, args ...any) error {
	for some := range slices.Chunk(keys, listLimit) {
		if _, err := tx.exec(expand(query, "?", len(some)), slices.Concat(args, some)...); err != nil {
			return err
		}
	}
	return nil
}

// insert runs a statement whose "..." stands for the rows.
func (tx *tx) insert(query string, rows ...[]any) error {
	for some := range slices.Chunk(rows, listLimit) {
		row := expand("(...)", "?", len(some[0]))
		if _, err := tx.exec(expand(query, row, len(some)), slices.Concat(some...)...); err != nil {
			return err
		}
	}
	return nil
}

func expand(query, item string, n int) string {
	return strings.Replace(query, "...", item+strings.Repeat(","+item, n-1), 1)
}

// key returns the form in which any text, such as an ID, is indexed. A short,
// plain text is its own key. Others are escaped or hashed, because PostgreSQL
// takes no NUL in a text and no more than 2,700 bytes in an index. No key has a
// bare double quote, and only a hash begins with `\#`.
func key(text string) string {
	quoted := strconv.QuoteToASCII(text)
	if len(quoted) > 200 {
		return fmt.Sprintf(`\#%x`, sha256.Sum256([]byte(text)))
	}
	return quoted[1 : len(quoted)-1]
}

func keys(ids []string) (keys []any) {
	for _, id := range ids {
		keys = append(keys, key(id))
	}
	return keys
}

func accountKey(a books.Account) string { return key(a.Label) + `="` + key(a.Value) + `"` }

// moneyIf returns the parameter for a column of money that may be NULL.
func moneyIf(known bool, cents decimal.Decimal) sql.NullString {
	return sql.NullString{String: books.Format(cents), Valid: known}
}

// money scans a column of money, which must arrive as text. NULL is zero.
type money struct{ into *decimal.Decimal }

func (m money) Scan(src any) (err error) {
	switch text := src.(type) {
	case nil:
		*m.into = decimal.Decimal{}
	case string:
		*m.into, err = books.Parse(text)
	default:
		err = fmt.Errorf("an amount is a %T, not text", src)
	}
	return err
}

// bill scans a column that has an event's JSON.
type bill struct{ into *books.Bill }

func (b bill) Scan(src any) error {
	text, _ := src.(string) // anything else fails as JSON
	*b.into = storedBill(text)
	return nil
}

type storedBill string

func (b storedBill) MarshalJSON() ([]byte, error) { return []byte(b), nil }
