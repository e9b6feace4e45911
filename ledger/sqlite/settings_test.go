package sqlite

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestCommitsAskForTheDisk(t *testing.T) {
	db := testenv.Must(sql.Open("sqlite", "file:"+filepath.Join(t.TempDir(), "books.db")+"?"+settings))
	for pragma, want := range map[string]int{"synchronous": 2, "fullfsync": 1} {
		var got int
		testenv.Equal(t, "error", db.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got), nil)
		testenv.Equal(t, pragma, got, want)
	}
	testenv.Equal(t, "error", db.Close(), nil)
}
