// Package postgres keeps a ledger's books in PostgreSQL, for a fleet.
//
// The books are the tables whose names begin with "terra_", in the first schema of
// the search path that has them. New books are made in the path's first schema. They
// can share a database and a pool with the application, and may be behind PgBouncer
// in any mode but "statement". The role needs the right to create and alter tables
// only when the books are made or upgraded.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/codex-terra/terra/ledger/internal/books"
	"github.com/codex-terra/terra/ledger/internal/sqlbooks"
)

// Store is a ledger.Store in a PostgreSQL database. It is safe for concurrent use.
type Store struct {
	db   *sqlbooks.DB
	pool *pgxpool.Pool // nil if it is the caller's
}

// lockID sets our advisory locks apart from the application's. It is "terr".
const lockID = 0x74657272

var dialect = sqlbooks.Dialect{
	// The settings last for one transaction. They free the lock if its holder freezes
	// or is cut off, make the commit durable where the default is not, and keep a plan
	// that was made for an empty table from scanning a full one.
	Lock: fmt.Sprintf(`SELECT
		set_config('idle_in_transaction_session_timeout', '5s', true),
		set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
		set_config('enable_seqscan', 'off', true),
		set_config('jit', 'off', true),
		pg_advisory_xact_lock(%d, 'terra_entries'::regclass::oid::int)`, lockID),
	// Books that exist are upgraded in their own schema, and while no run is written.
	MigrationLock: fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d);
		SELECT set_config('search_path', relnamespace::regnamespace::text, true), pg_advisory_xact_lock(%[1]d, oid::int)
		FROM pg_class WHERE oid = to_regclass('terra_entries')`, lockID),
	Isolation: sql.LevelReadCommitted,
	Add:       "%s + %s",
	Numbered:  true,
	// This mode leaves no prepared statement in the session, which a pooler may share.
	Options: []any{pgx.QueryExecModeCacheDescribe},
	Words: strings.NewReplacer("{key}", `TEXT COLLATE "C"`, "{money}", "NUMERIC", "{bytes}", "BYTEA", "{clustered}", "",
		"{empty}", "''", "{unknown}", "decode('04', 'hex')"),
	Tables: `SELECT relname AS name FROM pg_class
		WHERE relname IN ('terra_migrations', 'terra_entries') AND pg_table_is_visible(oid)`,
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
	db := sqlbooks.New(stdlib.OpenDBFromPool(pool), dialect)
	_, current, err := db.Version(ctx)
	if err == nil && !current {
		err = db.Migrate(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("ledger/postgres: open: %w", errors.Join(err, db.Close()))
	}
	return &Store{db: db}, nil
}

// Exists reports whether the database at url has books. It writes nothing, so a
// program that only reports can tell a wrong URL from a month without spending.
func Exists(ctx context.Context, url string) (bool, error) {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return false, fmt.Errorf("ledger/postgres: %w", err)
	}
	defer pool.Close()
	db := sqlbooks.New(stdlib.OpenDBFromPool(pool), dialect)
	version, _, err := db.Version(ctx)
	if err := errors.Join(err, db.Close()); err != nil {
		return false, fmt.Errorf("ledger/postgres: %w", err)
	}
	return version > 0, nil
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
