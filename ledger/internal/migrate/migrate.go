// Package migrate brings a database to the schema of this release. It is apart
// from package books so that a program without a store does not compile goose.
package migrate

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"strings"
	_ "time/tzdata" // budgets name time zones, and small images have no database of them

	"github.com/pressly/goose/v3"
)

//go:embed *.sql
var files embed.FS

// Table is where goose notes the migrations that have run.
const Table = "terra_migrations"

// The reasons to leave a database alone.
var (
	ErrForeign = errors.New("it holds something other than Terra's books")
	ErrNewer   = errors.New("the books were written by a newer release")
)

// Schema is the migrations for one kind of database.
type Schema struct {
	Dialect goose.Dialect
	// Words turns the placeholders of the migrations into the dialect's SQL.
	Words *strings.Replacer
	// Tables lists the tables that would be in the way of new books.
	Tables string
}

// Pending reports whether db lacks a migration. It writes nothing, and refuses a
// database that this release must not touch.
func (s Schema) Pending(ctx context.Context, db *sql.DB) (bool, error) {
	var tables, ours, version int
	err := db.QueryRowContext(ctx, "SELECT count(*), count(CASE WHEN name = '"+Table+"' THEN 1 END) FROM ("+s.Tables+") t").Scan(&tables, &ours)
	switch {
	case err != nil:
		return false, err
	case tables == 0:
		return true, nil
	case ours == 0:
		return false, ErrForeign
	}
	if err := db.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM "+Table).Scan(&version); err != nil {
		return false, err
	}
	known, err := files.ReadDir(".")
	if version > len(known) {
		return false, fmt.Errorf("%w: they have version %d, and this one knows %d", ErrNewer, version, len(known))
	}
	return version < len(known), err
}

// Up runs the missing migrations, each in a transaction. The caller keeps other
// processes out, with a lock of its own or with an option.
func (s Schema) Up(ctx context.Context, db *sql.DB, options ...goose.ProviderOption) error {
	known, err := files.ReadDir(".")
	if err != nil {
		return err
	}
	for i, file := range known {
		text, err := files.ReadFile(file.Name())
		if err != nil {
			return err
		}
		options = append(options, goose.WithGoMigrations(goose.NewGoMigration(int64(i+1), &goose.GoFunc{
			RunTx: func(ctx context.Context, tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, s.Words.Replace(string(text)))
				return err
			},
		}, nil)))
	}
	provider, err := goose.NewProvider(s.Dialect, db, nil,
		append(options, goose.WithTableName(Table), goose.WithDisableGlobalRegistry(true))...)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
