// Package books is the SQL that the ledger's stores share. It knows rows and
// sums; what they mean is decided in package ledger.
//
// One transaction writes at a time, across all processes and in both databases,
// so whatever a writer has read stays true until it commits. Throughput comes
// from putting many entries in one transaction.
package books

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"sync"
)

// ErrClosed is the error of a store that has been closed.
var ErrClosed = errors.New("the store is closed")

// Dialect is what differs between the databases.
type Dialect struct {
	// Lock makes a transaction the only writer. It is empty if beginning does.
	Lock string
	// Isolation lets a writer see all that was committed before it had the lock.
	Isolation sql.IsolationLevel
	// Add is a format for the exact sum of two amounts.
	Add string
	// Numbered says that parameters are written $1, $2 and so on.
	Numbered bool
}

// Backend is what a ledger needs of a store.
type Backend interface {
	// Update runs write in a transaction, and returns nil once that is durable.
	// After an error from the commit itself, it may be durable all the same.
	Update(ctx context.Context, write func(*Tx) error) error
	// View runs read outside any transaction, and holds up no writer.
	View(ctx context.Context, read func(*Tx) error) error
	// Closed is closed when the store is.
	Closed() <-chan struct{}
}

// DB is a [Backend] on a database whose migrations have run.
type DB struct {
	sql     *sql.DB
	dialect Dialect
	writing chan struct{} // queues this process's writers, which a database may do unfairly
	closed  chan struct{}
	close   func()
}

// New takes over db.
func New(db *sql.DB, dialect Dialect) *DB {
	closed := make(chan struct{})
	return &DB{db, dialect, make(chan struct{}, 1), closed, sync.OnceFunc(func() { close(closed) })}
}

// Update implements [Backend].
func (db *DB) Update(ctx context.Context, write func(*Tx) error) error {
	select {
	case db.writing <- struct{}{}:
		defer func() { <-db.writing }()
	case <-db.closed:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	tx, err := db.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit, and adds nothing to an earlier error
	if err := write(&Tx{ctx, tx, db.dialect}); err != nil {
		return err
	}
	return tx.Commit()
}

func (db *DB) begin(ctx context.Context) (*sql.Tx, error) {
	tx, err := db.sql.BeginTx(ctx, &sql.TxOptions{Isolation: db.dialect.Isolation})
	if err != nil || db.dialect.Lock == "" {
		return tx, err
	}
	if _, err := tx.ExecContext(ctx, db.dialect.Lock); err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}

// View implements [Backend].
func (db *DB) View(ctx context.Context, read func(*Tx) error) error {
	return read(&Tx{ctx, db.sql, db.dialect})
}

// Closed implements [Backend].
func (db *DB) Closed() <-chan struct{} { return db.closed }

// Close closes the database. It is safe to call again.
func (db *DB) Close() error {
	db.close()
	return db.sql.Close()
}

// Tx has the statements. It is valid during one Update or View.
type Tx struct {
	ctx  context.Context
	conn interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	dialect Dialect
}

func (tx *Tx) bind(query string) string {
	if !tx.dialect.Numbered {
		return query
	}
	var out strings.Builder
	for n, part := range strings.Split(query, "?") {
		if n > 0 {
			out.WriteString("$" + strconv.Itoa(n))
		}
		out.WriteString(part)
	}
	return out.String()
}

// exec returns the number of rows that the statement changed.
func (tx *Tx) exec(query string, args ...any) (int64, error) {
	result, err := tx.conn.ExecContext(tx.ctx, tx.bind(query), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// each scans every row into columns, and calls visit after each.
func (tx *Tx) each(query string, args, columns []any, visit func() error) error {
	rows, err := tx.conn.QueryContext(tx.ctx, tx.bind(query), args...)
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
