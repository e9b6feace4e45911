// Package sqlite keeps a ledger's books in one file, without cgo.
//
// Any number of processes on one machine may share the file. It must be on a
// local disk, because SQLite's write-ahead log needs shared memory. While the
// books are in use, the files whose names end in "-wal" and "-shm" are part of
// them; back them up with SQLite's own ".backup" or VACUUM INTO.
package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"

	"github.com/codex-terra/terra/ledger/internal/books"
	"github.com/codex-terra/terra/ledger/internal/sqlbooks"
)

// Store is a ledger.Store in a file. It is safe for concurrent use.
type Store struct{ db *sqlbooks.DB }

var dialect = sqlbooks.Dialect{
	Add: "terra_add(%s, %s)",
	Words: strings.NewReplacer("{key}", "TEXT", "{money}", "TEXT", "{bytes}", "BLOB", "{clustered}", "WITHOUT ROWID",
		"{empty}", "x''", "{unknown}", "x'04'"),
	Tables: "SELECT name FROM sqlite_schema",
}

// On macOS a commit reaches the disk only with fullfsync. Elsewhere that does nothing.
const settings = "_txlock=immediate&_busy_timeout=10000&_synchronous=FULL&_pragma=fullfsync(1)&_error_rc=1"

// Open opens the books at path, and makes or upgrades them if need be. It refuses
// a file that holds anything else, or books from a newer release, and leaves them
// as they are. The context is for opening only.
func Open(ctx context.Context, path string) (*Store, error) {
	db, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("ledger/sqlite: open %q: %w", path, err)
	}
	return &Store{db}, nil
}

// Close releases the file. Shut the ledger down first. It is safe to call again.
func (s *Store) Close() error { return s.db.Close() }

// Backend is for package ledger, not for callers.
func (s *Store) Backend() books.Backend { return s.db }

func open(ctx context.Context, path string) (*sqlbooks.DB, error) {
	if path == "" || path == ":memory:" || strings.HasPrefix(path, "file:") {
		return nil, errors.New("the books need the path of a file")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return nil, err
	}
	// SQLite takes a file of one byte for an empty one, and overwrites it.
	if info, err := os.Stat(path); err == nil && (info.Size() == 1 || info.IsDir()) {
		return nil, sqlbooks.ErrForeign
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings}
	c := connector{new(sqlite.Driver), name.String()}
	if err := c.driver.RegisterDeterministicScalarFunction("terra_add", 2, add); err != nil {
		return nil, err
	}
	conn := sql.OpenDB(c)
	db := sqlbooks.New(conn, dialect)
	if err := prepare(ctx, conn, db, path); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// prepare gives db the current schema, and the log that lets readers and a writer
// work at once.
func prepare(ctx context.Context, conn *sql.DB, db *sqlbooks.DB, path string) error {
	_, current, err := db.Version(ctx)
	if err != nil {
		return err
	}
	var mode string
	if err := conn.QueryRowContext(ctx, "PRAGMA journal_mode").Scan(&mode); err != nil {
		return err
	}
	if mode == "wal" && current {
		return nil
	}

	// A change of the journal does not wait for another process that is making it too.
	lock := flock.New(path + "-lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // nothing was written to it
	if _, err := conn.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return db.Migrate(ctx)
}

// add is the exact sum of two amounts. SQLite's own + would make floats of them.
func add(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	a, errA := books.Parse(fmt.Sprint(args[0]))
	b, errB := books.Parse(fmt.Sprint(args[1]))
	return books.Format(a.Add(b)), errors.Join(errA, errB)
}

// connector uses a driver of its own, so that the host's connections and ours get
// none of each other's functions and hooks.
type connector struct {
	driver *sqlite.Driver
	name   string
}

func (c connector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.name) }
func (c connector) Driver() driver.Driver                        { return c.driver }
