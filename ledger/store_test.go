package ledger_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/codex-terra/terra/ledger/internal/storetest"
	"github.com/codex-terra/terra/ledger/sqlite"
)

var onSQLite = storetest.Kind{
	New:    func(tb testing.TB) string { return filepath.Join(tb.TempDir(), "books.db") },
	Open:   func(ctx context.Context, path string) (storetest.Store, error) { return sqlite.Open(ctx, path) },
	Bubble: true,
}

func TestConformance(t *testing.T) { storetest.Run(t, onSQLite) }
