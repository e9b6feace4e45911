package sqlite_test

import (
	"bytes"
	"context"
	"database/sql"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger/internal/storetest"
	"github.com/codex-terra/terra/ledger/sqlite"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var kind = storetest.Kind{
	New:  func(tb testing.TB) string { return filepath.Join(tb.TempDir(), "books.db") },
	Open: func(ctx context.Context, path string) (storetest.Store, error) { return sqlite.Open(ctx, path) },
}

func TestConformance(t *testing.T) { storetest.Run(t, kind) }

func execute(t *testing.T, path, statement string, args ...any) {
	db := testenv.Must(sql.Open("sqlite", path))
	testenv.Must(db.ExecContext(t.Context(), statement, args...))
	storetest.Is(t, db.Close(), nil)
}

var newGolden = flag.String("golden", "", "write this release's golden database to a new `file`")

func TestGoldenDatabases(t *testing.T) {
	if *newGolden != "" {
		books := kind.Books(t)
		books.WriteGolden()
		execute(t, books.Where, "VACUUM INTO ?", *newGolden)
	}
	files := testenv.Must(filepath.Glob("testdata/books.v*.db"))
	testenv.Equal(t, "golden files", len(files), len(testenv.Must(filepath.Glob("../internal/sqlbooks/*.sql"))))
	for i, file := range files {
		t.Run(file, func(t *testing.T) {
			books := kind.Books(t)
			storetest.Is(t, os.WriteFile(books.Where, testenv.Must(os.ReadFile(file)), 0o600), nil)
			execute(t, books.Where, "UPDATE terra_open SET lease = 0") // whatever this machine's clock says
			books.CheckGolden(i + 1)
		})
	}
}

func TestOpenLeavesAlone(t *testing.T) {
	text := func(s string) func(*testing.T, string) {
		return func(t *testing.T, path string) { storetest.Is(t, os.WriteFile(path, []byte(s), 0o600), nil) }
	}
	for name, c := range map[string]struct {
		make func(t *testing.T, path string)
		says string
	}{
		"a text":   {text(strings.Repeat("tenant,cents\n", 100)), "not a database"},
		"one byte": {text("\n"), "something other than Terra's books"},
		"another program's database": {
			func(t *testing.T, path string) { execute(t, path, "CREATE TABLE users (name)") }, "something other than Terra's books",
		},
		"a newer release's books": {func(t *testing.T, path string) {
			storetest.Is(t, testenv.Must(sqlite.Open(t.Context(), path)).Close(), nil)
			execute(t, path, "INSERT INTO terra_migrations (version_id, is_applied) SELECT max(version_id) + 1, 1 FROM terra_migrations")
		}, "newer release"},
	} {
		t.Run(name, func(t *testing.T) {
			path := kind.New(t)
			c.make(t, path)
			before := testenv.Must(os.ReadFile(path))
			files := testenv.Must(filepath.Glob(path + "*"))
			_, err := sqlite.Open(t.Context(), path)
			storetest.Says(t, err, c.says)
			testenv.Equal(t, "unchanged", bytes.Equal(testenv.Must(os.ReadFile(path)), before), true)
			testenv.Equal(t, "files", len(testenv.Must(filepath.Glob(path+"*"))), len(files))
		})
	}
}

func TestPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"books.db", "50% off #1 é.db"} {
		(&storetest.Books{TB: t, Kind: kind, Where: path}).Start().Pay(storetest.Whole())
		testenv.Equal(t, path+" is written", testenv.Must(os.Stat(path+"-wal")).Size() > 0, true)
	}
	for path, says := range map[string]string{
		"": "path of a file", ":memory:": "path of a file", "file:books.db?mode=ro": "path of a file",
		".": "something other", "missing/books.db": "missing",
	} {
		_, err := sqlite.Open(t.Context(), path)
		storetest.Says(t, err, says)
	}
}
