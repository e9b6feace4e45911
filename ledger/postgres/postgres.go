// Package postgres keeps a ledger's books in PostgreSQL, for a fleet.
//
// The books are the tables whose names begin with "terra_", in the first schema of
// the connection's search path. They can share a database and a pool with the
// application. The role needs the right to create tables only when the books are
// made or upgraded.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/codex-terra/terra/ledger/internal/books"
	"github.com/codex-terra/terra/ledger/internal/migrate"
)

// Store is a ledger.Store in a PostgreSQL database. It is safe for concurrent use.
type Store struct {
	db   *books.DB
	pool *pgxpool.Pool // nil if it is the caller's
}

// lockID sets our advisory locks apart from the application's. It is "terr".
const lockID = 0x74657272

var schema = migrate.Schema{
	Dialect: goose.DialectPostgres,
	Words:   strings.NewReplacer("{key}", `TEXT COLLATE "C"`, "{money}", "NUMERIC", "{bytes}", "BYTEA", "{clustered}", ""),
	Tables: `SELECT tablename AS name FROM pg_tables
		WHERE schemaname = current_schema() AND tablename IN ('terra_migrations', 'terra_entries')`,
}

// The settings last for one transaction. They free the lock if its holder freezes
// or is cut off, make the commit durable where the default is not, and keep a plan
// that was made for an empty table from scanning a full one.
var dialect = books.Dialect{
	Lock: fmt.Sprintf(`SELECT
		set_config('idle_in_transaction_session_timeout', '5s', true),
		set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
		set_config('enable_seqscan', 'off', true),
		set_config('jit', 'off', true),
		pg_advisory_xact_lock(%d, 'terra_entries'::regclass::oid::int)`, lockID),
	Isolation: sql.LevelReadCommitted,
	Add:       "%s + %s",
	Numbered:  true,
}

// Open connects to the database at url, in any form that pgxpool takes, and makes
// or upgrades the books if need be. It refuses books from a newer release, and
// leaves them as they are. The context is for opening only.
func Open(ctx context.Context, url string) (*Store, error) {
	pool, err := pgxpool.New(context.WithoutCancel(ctx), url)
	if err != nil {
		return nil, fmt.Errorf("ledger/postgres: open: %w", err)
	}
	s, err := OpenPool(ctx, pool)
	if err != nil {
		pool.Close()
		return nil, err
	}
	s.pool = pool
	return s, nil
}

// OpenPool is [Open] on a pool that stays the caller's to close. The store borrows
// one connection while it writes, and one for each report that is being read.
func OpenPool(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	db := stdlib.OpenDBFromPool(pool)
	if err := prepare(ctx, db); err != nil {
		return nil, fmt.Errorf("ledger/postgres: open: %w", errors.Join(err, db.Close()))
	}
	return &Store{db: books.New(db, dialect)}, nil
}

func prepare(ctx context.Context, db *sql.DB) error {
	if pending, err := schema.Pending(ctx, db); !pending {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockID(lockID), lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	return schema.Up(ctx, db, goose.WithSessionLocker(locker))
}

// Close releases the connections. Shut the ledger down first. It is safe to call
// again.
func (s *Store) Close() error {
	if s.pool != nil {
		defer s.pool.Close()
	}
	return s.db.Close()
}

// Backend is for package ledger, not for callers.
func (s *Store) Backend() books.Backend { return s.db }
