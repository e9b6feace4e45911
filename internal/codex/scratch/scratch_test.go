package scratch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestASweepTakesOnlyWhatHasNoOwner(t *testing.T) {
	folder := func(pattern string, age time.Duration) string {
		path := testenv.Must(os.MkdirTemp("", pattern))
		t.Cleanup(func() { _ = os.RemoveAll(path) })
		then := time.Now().Add(-age)
		testenv.Equal(t, "Chtimes", os.Chtimes(path, then, then), nil)
		return path
	}
	alive := testenv.Must(New("conversation"))
	dead := testenv.Must(New("conversation"))
	testenv.Equal(t, "a write", os.WriteFile(filepath.Join(dead.Path, "text"), nil, 0o600), nil)
	testenv.Equal(t, "the owner's end", dead.lock.Close(), nil)
	want := map[string]bool{
		alive.Path:                               true,
		dead.Path:                                false,
		folder("terra-conversation-", time.Hour): true,
		folder("terra-conversation-", 48*time.Hour):      false,
		folder("terra-conversation-notes", 48*time.Hour): true,
		folder("terra-codex-", 48*time.Hour):             true,
		folder("terra-books-", 48*time.Hour):             true,
	}

	Sweep()
	for path, stays := range want {
		testenv.Equal(t, path, exists(path), stays)
	}
	testenv.Equal(t, "Remove", alive.Remove(), nil)
	testenv.Equal(t, "after Remove", exists(alive.Path), false)
}
