package postgres_test

import (
	"context"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger/internal/storetest"
	"github.com/codex-terra/terra/ledger/postgres"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func open(ctx context.Context, url string) (storetest.Store, error) { return postgres.Open(ctx, url) }

func on(server *testservers.PostgresServer) storetest.Kind {
	return storetest.Kind{New: server.Database, Open: open}
}

func TestConformance(t *testing.T) { storetest.Run(t, on(testservers.Postgres(t))) }
