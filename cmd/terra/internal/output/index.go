package output

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"regexp"

	_ "modernc.org/sqlite" // the driver
)

// An index knows where each record of a file is, and which input of this batch
// it answers. It is a temporary SQLite database, so its memory does not grow
// with the file, and nothing of it outlives the process.
type index struct {
	ctx                      context.Context // never ends: an interrupted batch still closes its file
	db                       *sql.DB
	insert, take             *sql.Stmt
	lastPath, lastPlaceFound string
}

// A record's place is the file that its input came from, or empty if that is
// gone or was a pipe. Its turn is null until an input of this batch owns it.
const indexTables = `
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -256;
CREATE TABLE records (
	start INTEGER PRIMARY KEY, end INTEGER, ok INTEGER, key TEXT, input TEXT, place TEXT,
	source TEXT, moved INTEGER DEFAULT FALSE, turn INTEGER, readable INTEGER DEFAULT TRUE
);
CREATE INDEX free ON records (input, place) WHERE ok AND turn IS NULL;`

func newIndex() (_ *index, err error) {
	x := &index{ctx: context.Background()}
	if x.db, err = sql.Open("sqlite", ""); err != nil {
		return nil, err
	}
	x.db.SetMaxOpenConns(1) // each connection would have a database of its own
	if _, err = x.db.ExecContext(x.ctx, indexTables); err == nil {
		x.insert, err = x.db.PrepareContext(x.ctx,
			`INSERT INTO records (start, end, ok, key, input, place, source, turn, readable) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`)
	}
	if err == nil {
		x.take, err = x.db.PrepareContext(x.ctx, `
			UPDATE records SET turn = ?1, moved = source != ?2, source = ?2, place = ?3
			WHERE start = (SELECT min(start) FROM records WHERE ok AND turn IS NULL AND input = ?4 AND place = ?5)
			RETURNING key`)
	}
	if err != nil {
		return nil, errors.Join(err, x.db.Close())
	}
	return x, nil
}

// add notes a record. One of an earlier batch has no turn.
func (x *index) add(e entry, turn *int, readable bool) error {
	_, err := x.insert.ExecContext(x.ctx, e.start, e.end, e.ok, string(e.key), e.key.input(), x.place(e.source), e.source, turn, readable)
	return err
}

// claim gives an input the first free value for the same content, and returns
// its key. A value from another file is that file's, unless the file is gone: so
// equal inputs each keep a record, and a folder that moved is not paid for twice.
func (x *index) claim(turn int, source string, key Key) (found Key, err error) {
	place := x.place(source)
	for _, from := range []string{place, ""} {
		err = x.take.QueryRowContext(x.ctx, turn, source, place, key.input(), from).Scan(&found)
		if !errors.Is(err, sql.ErrNoRows) {
			return found, err
		}
	}
	return "", nil
}

var rowSource = regexp.MustCompile(`(?s)^(.+):\d+$`)

func (x *index) place(source string) string {
	if row := rowSource.FindStringSubmatch(source); row != nil {
		if row[1] != x.lastPath {
			x.lastPath, x.lastPlaceFound = row[1], realPath(row[1])
		}
		if x.lastPlaceFound != "" {
			return x.lastPlaceFound
		}
	}
	return realPath(source)
}

// realPath returns one name for all the ways to write a regular file's path. A
// link to a file is an input of its own.
func realPath(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	path, _ = filepath.Abs(path)
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return ""
	}
	return filepath.Join(folder, filepath.Base(path))
}

// A verdict is what becomes of a record when the file is closed.
type verdict struct {
	entry
	moved    bool // its input has another source now
	outdated bool
}

// A free record is outdated once the batch has gone through all of its file, and
// a free failure also if its file is gone. Before that, only a failure is that
// was tried again: a value may belong to a row that has not been reached.
const verdicts = `
SELECT start, end, ok, source, moved, turn IS NULL AND CASE
	WHEN NOT ?1 THEN NOT ok AND source IN (SELECT source FROM records WHERE turn NOT NULL)
	WHEN NOT ok THEN place = '' OR place IN (SELECT place FROM records WHERE turn NOT NULL)
	ELSE place != '' AND place IN (SELECT place FROM records WHERE turn NOT NULL GROUP BY place HAVING min(readable))
END FROM records ORDER BY iif(?1, turn, NULL), start`

// all yields the records. If every input had its turn, they come in that order,
// after those of other inputs.
func (x *index) all(complete bool) iter.Seq2[verdict, error] {
	return func(yield func(verdict, error) bool) {
		rows, err := x.db.QueryContext(x.ctx, verdicts, complete)
		if err != nil {
			yield(verdict{}, err)
			return
		}
		defer rows.Close() //nolint:errcheck // Err has the error
		for rows.Next() {
			var v verdict
			if err := rows.Scan(&v.start, &v.end, &v.ok, &v.source, &v.moved, &v.outdated); !yield(v, err) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(verdict{}, err)
		}
	}
}
