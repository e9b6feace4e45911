// Package sqlbooks is the back end that packages sqlite and postgres share.
package sqlbooks

import (
	"context"
	"database/sql"
	"strings"
	"sync"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Dialect is what differs between the databases.
type Dialect struct {
	// Lock makes a transaction the only writer, and MigrationLock the only one that
	// migrates. They are empty if beginning a transaction does that.
	Lock, MigrationLock string
	// Isolation lets a writer see all that was committed before it had the lock.
	Isolation sql.IsolationLevel
	// Add is a format for the exact sum of two amounts.
	Add string
	// Numbered says that parameters are written $1, $2 and so on.
	Numbered bool
	// Options go before the parameters of each statement, for the driver.
	Options []any
	// Words turns the placeholders of the migrations into the dialect's SQL.
	Words *strings.Replacer
	// Tables lists the tables that would be in the way of new books.
	Tables string
}

// DB is a [books.Backend], once its migrations have run.
type DB struct {
	sql     *sql.DB
	dialect Dialect
	writing chan struct{} // queues this process's writers, which a database may do unfairly
	closed  chan struct{}
	closing sync.Once
}

// New takes over db.
func New(db *sql.DB, dialect Dialect) *DB {
	return &DB{sql: db, dialect: dialect, writing: make(chan struct{}, 1), closed: make(chan struct{})}
}

// Update implements [books.Backend].
func (db *DB) Update(ctx context.Context, write func(books.Tx) error) error {
	select {
	case db.writing <- struct{}{}:
		defer func() { <-db.writing }()
	case <-db.closed:
		return books.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	return db.transact(ctx, db.dialect.Lock, func(tx *tx) error { return write(tx) })
}

func (db *DB) transact(ctx context.Context, lock string, write func(*tx) error) error {
	conn, err := db.sql.BeginTx(ctx, &sql.TxOptions{Isolation: db.dialect.Isolation})
	if err != nil {
		return err
	}
	defer conn.Rollback() //nolint:errcheck // it fails after a commit, and adds nothing to an earlier error
	if lock != "" {
		if _, err := conn.ExecContext(ctx, lock); err != nil {
			return err
		}
	}
	if err := write(db.tx(ctx, conn)); err != nil {
		return err
	}
	return conn.Commit()
}

// View implements [books.Backend].
func (db *DB) View(ctx context.Context, read func(books.Tx) error) error {
	return read(db.tx(ctx, db.sql))
}

func (db *DB) tx(ctx context.Context, conn conn) *tx { return &tx{ctx, conn, &db.dialect} }

// Closed implements [books.Backend].
func (db *DB) Closed() <-chan struct{} { return db.closed }

// Close closes the database. It is safe to call again.
func (db *DB) Close() error {
	db.closing.Do(func() { close(db.closed) })
	return db.sql.Close()
}
