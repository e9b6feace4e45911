package output

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json"
	_ "modernc.org/sqlite" // the driver
)

// A Store holds every record of a batch and of the batches before it, and knows
// which input of this batch each one answers. It is a temporary SQLite database,
// so its memory does not grow with the batch, and nothing of it outlives the
// process. Its methods are safe for concurrent use.
type Store struct {
	mu         sync.Mutex
	db         *sql.DB
	statements map[string]*sql.Stmt
	resumed    bool   // it has records of an earlier batch
	out        string // the output, from which each record's settings lead to its source

	// Rows come file by file, so the last file's real path is kept.
	lastPlace    [2]string // its path, and the folder that the batch ran in
	lastRealPath string
}

// An Origin is the input that a record answers.
type Origin struct {
	Position int // among the inputs of the batch; it gives the order of the finished file

	// Unreadable is set if the input, or other rows of its file, could not be
	// read. The file then keeps the values that it had.
	Unreadable bool

	// Reusable is set if an identical input would come to the same record. That is
	// so for a value, and for a failure that does not pass.
	Reusable bool
}

const tables = `
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -512;
CREATE TABLE records (
	n          INTEGER PRIMARY KEY,
	ok         INTEGER, -- it has a value
	input      TEXT,    -- the digest in its key
	settings   TEXT,    -- the same; null if an identical input may not copy the record
	source     TEXT,
	id         TEXT,
	file       TEXT,    -- the real path of its source; empty if that is gone or was a pipe
	is_row     INTEGER,
	position   INTEGER, -- null until an input of this batch owns it
	unreadable INTEGER DEFAULT FALSE,
	fresh      INTEGER DEFAULT FALSE, -- this batch made it
	aside      INTEGER DEFAULT FALSE, -- it is not in the output, but was set aside from it
	record     BLOB
);
CREATE INDEX free ON records (input, file, aside, id) WHERE ok AND position IS NULL;
CREATE INDEX twins ON records (input, settings, fresh) WHERE settings NOT NULL;
CREATE INDEX sources ON records (source);`

// NewStore returns an empty store for records that go to no file.
func NewStore() (*Store, error) { return newStore("") }

func newStore(out string) (*Store, error) {
	db, err := sql.Open("sqlite", "")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary database: %w", err)
	}
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	if _, err := db.ExecContext(context.Background(), tables); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot make a temporary database: %w", err), db.Close())
	}
	return &Store{db: db, statements: map[string]*sql.Stmt{}, out: out}, nil
}

// Close deletes the store.
func (s *Store) Close() error { return s.db.Close() }

// Add keeps a record that this batch made.
func (s *Store) Add(r Record, from Origin) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.insert(r, &from, false)
}

// insert takes a nil origin for a record of an earlier batch.
func (s *Store) insert(r Record, from *Origin, aside bool) error {
	if len(r.Earlier) > 0 && !aside {
		const superseded = `DELETE FROM records WHERE source = ? AND file = ? AND id = ? AND input = ? AND ok AND NOT aside`
		if err := s.exec(superseded, r.Source, s.realFile(r), r.ID, r.Key.Input()); err != nil {
			return err
		}
	}
	encoded, err := marshal(r)
	if err != nil {
		return err
	}
	reusable := r.Error == nil && r.Settings != nil // the first format has no evidence to copy
	var position *int
	if from != nil {
		position = &from.Position
		reusable = from.Reusable
	}
	var settings *string
	if reusable {
		settings = new(r.Key.Settings())
	}
	_, isRow := r.SourceFile()
	return s.exec(`
		INSERT INTO records (ok, input, settings, source, id, file, is_row, position, unreadable, fresh, aside, record)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Error == nil, r.Key.Input(), settings, r.Source, r.ID, s.realFile(r), isRow,
		position, from != nil && from.Unreadable, from != nil, aside, encoded)
}

// find returns the number and the record that a query selects, if any.
func (s *Store) find(query string, args ...any) (int64, *Record, error) {
	statement, err := s.prepare(query)
	if err != nil {
		return 0, nil, err
	}
	var n int64
	var encoded []byte
	err = statement.QueryRowContext(context.Background(), args...).Scan(&n, &encoded)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil, nil
	}
	if err != nil {
		return 0, nil, err
	}
	var r Record
	if err := json.Unmarshal(encoded, &r); err != nil {
		return 0, nil, err
	}
	return n, &r, nil
}

// exec takes no context, because an interrupted batch still keeps its records.
func (s *Store) exec(query string, args ...any) error {
	statement, err := s.prepare(query)
	if err != nil {
		return err
	}
	_, err = statement.ExecContext(context.Background(), args...)
	return err
}

func (s *Store) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := s.statements[query]; ok {
		return statement, nil
	}
	statement, err := s.db.PrepareContext(context.Background(), query)
	if err == nil {
		s.statements[query] = statement
	}
	return statement, err
}

// realFile returns one name for all the ways to write the path of a record's
// file, or "" if it is no regular file. A link to a file is an input of its own.
func (s *Store) realFile(r Record) string {
	path, _ := r.SourceFile()
	place := [2]string{path}
	if r.Settings != nil {
		place[1] = r.Settings.Folder
	}
	if place == s.lastPlace {
		return s.lastRealPath
	}
	s.lastPlace = place
	s.lastRealPath = ""
	paths := []string{path}
	if r.Settings != nil && s.out != "" {
		paths = candidates(s.out, path, r.Settings)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			s.lastRealPath = filepath.Join(realFolder(path), filepath.Base(path))
			break
		}
	}
	return s.lastRealPath
}
