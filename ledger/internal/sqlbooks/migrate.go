package sqlbooks

import (
	"context"
	"embed"
	"errors"
	"fmt"
	_ "time/tzdata" // budgets name time zones, and small images have no database of them
)

//go:embed *.sql
var migrations embed.FS

// The reasons to leave a database alone.
var (
	ErrForeign = errors.New("it holds something other than Terra's books")
	ErrNewer   = errors.New("the books were written by a newer release")
)

// Version returns how many migrations have run, and whether that is all of them. It
// writes nothing, and refuses a database that this release must not touch.
func (db *DB) Version(ctx context.Context) (version int, current bool, err error) {
	return db.tx(ctx, db.sql).version()
}

func (tx *tx) version() (version int, current bool, err error) {
	var tables, ours int
	err = tx.row(`SELECT count(*), count(CASE WHEN name = 'terra_migrations' THEN 1 END) FROM (`+tx.Tables+`) t`, &tables, &ours)
	if err != nil || tables == 0 {
		return 0, false, err
	}
	if ours == 0 {
		return 0, false, ErrForeign
	}
	if err := tx.row(`SELECT coalesce(max(version_id), 0) FROM terra_migrations`, &version); err != nil {
		return 0, false, err
	}
	files, err := migrations.ReadDir(".")
	if version > len(files) {
		return 0, false, fmt.Errorf("%w: they have version %d, and this one knows %d", ErrNewer, version, len(files))
	}
	return version, version == len(files), err
}

// Migrate runs the missing migrations. They share one transaction with the lock that
// keeps other processes out, so a pooler may hand each transaction another session.
func (db *DB) Migrate(ctx context.Context) error {
	return db.transact(ctx, db.dialect.MigrationLock, func(tx *tx) error {
		version, _, err := tx.version()
		if err != nil {
			return err
		}
		files, err := migrations.ReadDir(".")
		if err != nil {
			return err
		}
		script := `CREATE TABLE IF NOT EXISTS terra_migrations (version_id BIGINT NOT NULL, is_applied BOOLEAN NOT NULL);`
		for i := version; i < len(files); i++ {
			text, err := migrations.ReadFile(files[i].Name())
			if err != nil {
				return err
			}
			script += tx.Words.Replace(string(text))
			script += fmt.Sprintf(`INSERT INTO terra_migrations (version_id, is_applied) VALUES (%d, TRUE);`, i+1)
		}
		_, err = tx.conn.ExecContext(ctx, script)
		return err
	})
}
