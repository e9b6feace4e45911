package postgres_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/books"
	"github.com/codex-terra/terra/ledger/internal/storetest"
	"github.com/codex-terra/terra/ledger/postgres"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func open(ctx context.Context, url string) (storetest.Store, error) { return postgres.Open(ctx, url) }

func connect(t *testing.T, url string) *pgxpool.Pool {
	pool := testenv.Must(pgxpool.New(t.Context(), url))
	t.Cleanup(pool.Close)
	return pool
}

func count(t *testing.T, pool *pgxpool.Pool, from string) (n int) {
	storetest.Is(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM "+from).Scan(&n), nil)
	return n
}

const expire = "UPDATE public.terra_open SET lease = 0" // whatever this machine's clock says

var newGolden = flag.String("golden", "", "fill the empty database at this `URL`, for pg_dump --inserts --no-owner to make a golden file of")

func TestStore(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a server")
	}
	server := testservers.Postgres(t, "fsync=off")
	kind := storetest.Kind{New: server.Database, Open: open}
	t.Run("conforms", func(t *testing.T) {
		pool := connect(t, server.URL)
		// A schema is much quicker to make than a database.
		newSchema := func(tb testing.TB) string {
			name := "s" + strings.ToLower(rand.Text())
			testenv.Must(pool.Exec(tb.Context(), "CREATE SCHEMA "+name))
			return server.URL + "&search_path=" + name
		}
		storetest.Run(t, storetest.Kind{New: newSchema, Open: open})
	})

	t.Run("opens the golden databases", func(t *testing.T) {
		if *newGolden != "" {
			(&storetest.Books{TB: t, Kind: kind, Where: *newGolden}).WriteGolden()
		}
		files := testenv.Must(filepath.Glob("testdata/books.v*.sql"))
		testenv.Equal(t, "golden files", len(files), len(testenv.Must(filepath.Glob("../internal/sqlbooks/*.sql"))))
		for i, file := range files {
			books := kind.Books(t)
			testenv.Must(connect(t, books.Where).Exec(t.Context(), string(testenv.Must(os.ReadFile(file)))+expire))
			books.CheckGolden(i + 1)
		}
	})
	t.Run("shares the application's database and a pool of one", func(t *testing.T) {
		pool := connect(t, server.Database(t)+"&pool_max_conns=1&default_transaction_isolation=serializable")
		testenv.Must(pool.Exec(t.Context(), "CREATE TABLE users (name TEXT); CREATE TABLE goose_db_version (id INT)"))
		store := testenv.Must(postgres.OpenPool(t.Context(), pool))
		book := ledger.New(ledger.WithStore(store), ledger.WithPublisher(new(storetest.Broker)))
		book.Record(storetest.Whole())
		storetest.Is(t, book.Shutdown(t.Context()), nil)
		storetest.Is(t, store.Close(), nil)
		testenv.Equal(t, "entries", count(t, pool, "terra_entries WHERE cents = 0.0263"), 1)
		testenv.Equal(t, "settings left behind", count(t, pool, "pg_settings WHERE source = 'session'"), 0)
	})
	t.Run("keeps separate books in each schema", func(t *testing.T) {
		url := server.Database(t)
		testenv.Must(connect(t, url).Exec(t.Context(), "CREATE SCHEMA other"))
		for i, where := range []string{url, url + "&search_path=other"} {
			p := (&storetest.Books{TB: t, Kind: kind, Where: where}).Start()
			p.Pay(storetest.Bill(fmt.Sprint(i), "1"))
			testenv.Equal(t, "entries", p.Summary(), fmt.Sprint(i, " ok complete 1"))
		}
	})
	t.Run("finds and upgrades the same books after a schema with the role's name is made", func(t *testing.T) {
		books := kind.Books(t)
		pool := connect(t, books.Where)
		testenv.Must(pool.Exec(t.Context(), string(testenv.Must(os.ReadFile("testdata/books.v1.sql")))+expire+"; CREATE SCHEMA terra"))
		books.CheckGolden(1)
		testenv.Equal(t, "tables in the new schema", count(t, pool, "pg_tables WHERE schemaname = 'terra'"), 0)
	})
	t.Run("says whether there are books, and makes none", func(t *testing.T) {
		books := kind.Books(t)
		for range 2 {
			testenv.Equal(t, "at first", testenv.Must(postgres.Exists(t.Context(), books.Where)), false)
		}
		books.Start()
		testenv.Equal(t, "after Open", testenv.Must(postgres.Exists(t.Context(), books.Where)), true)
	})
	t.Run("works behind PgBouncer in transaction mode", func(t *testing.T) { testPgBouncer(t, server, kind) })
	t.Run("leaves alone a newer release's books, and tables that are not ours", func(t *testing.T) {
		for says, tables := range map[string]string{
			"newer release":   "CREATE TABLE terra_migrations AS SELECT 1000 AS version_id",
			"something other": "CREATE TABLE terra_entries (name TEXT)",
		} {
			url := server.Database(t)
			pool := connect(t, url)
			testenv.Must(pool.Exec(t.Context(), tables))
			_, err := postgres.Open(t.Context(), url)
			storetest.Says(t, err, says)
			testenv.Equal(t, "tables", count(t, pool, "pg_tables WHERE schemaname = 'public'"), 1)
		}
	})
	t.Run("is not held up for long by a writer that froze", func(t *testing.T) {
		shared := kind.Books(t)
		frozen := shared.Start()
		p := shared.Start()
		err := frozen.Store.Backend().Update(t.Context(), func(books.Tx) error {
			storetest.Eventually(t, "the verdict", func() error { return p.Try(storetest.Acme, time.Time{}) }, nil)
			return nil
		})
		testenv.Equal(t, "the frozen writer failed", err != nil, true)
	})
	t.Run("rides out a stop of the server", func(t *testing.T) {
		books := kind.Books(t)
		p := books.Start()
		bill := storetest.Bill("a", "1")
		entry := p.Begin(bill)
		server.Stop()
		storetest.Is(t, p.Try(storetest.Acme, time.Time{}), ledger.ErrUnavailable)
		_, err := postgres.Open(t.Context(), books.Where)
		storetest.Says(t, err, "refused")
		entry.Close(storetest.Within(t, 100*time.Millisecond), bill)
		server.Start()
		storetest.Is(t, p.Flush(storetest.Within(t, time.Minute)), nil)
		testenv.Equal(t, "entries", books.Start().Summary(), "a ok complete 1")
	})
}
