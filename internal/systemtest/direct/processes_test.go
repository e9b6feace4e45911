package direct_test

import (
	"context"
	"errors"
	"log"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/sqlite"
)

// The test binary is run again with these, as a process that spends.
const (
	booksVariable = "TERRA_TEST_SPEND_BOOKS"
	urlVariable   = "TERRA_TEST_SPEND_URL"
)

// spendAll makes 16 runs at once until the budget refuses them.
func spendAll(books, address string) {
	ctx := context.Background()
	store := testenv.Must(sqlite.Open(ctx, books))
	config := onOpenAI(address)
	config.Ledger = ledger.New(ledger.WithStore(store))
	client := clientOf(config)
	var runs sync.WaitGroup
	for range 16 {
		runs.Go(func() {
			var err error
			for err == nil {
				_, err = terra.Extract[ticket](ctx, client, terra.Extraction{Labels: acme})
			}
			if !errors.Is(err, ledger.ErrOverBudget) {
				log.Fatal(err)
			}
		})
	}
	runs.Wait()
	if err := errors.Join(config.Ledger.Shutdown(ctx), store.Close()); err != nil {
		log.Fatal(err)
	}
}

func TestFourProcessesEndAtOrUnderTheBudget(t *testing.T) {
	t.Parallel()
	books := filepath.Join(t.TempDir(), "books.db")
	store := testenv.Must(sqlite.Open(t.Context(), books))
	defer func() { _ = store.Close() }()
	book := ledger.New(ledger.WithStore(store))
	defer book.Shutdown(t.Context()) //nolint:errcheck // it has recorded nothing
	if err := book.PutBudget(t.Context(), ledger.Budget{Label: "tenant", Value: "acme", Cents: cents("3000"), Period: ledger.Forever}); err != nil {
		t.Fatal(err)
	}
	provider := serve(t, greedy(answer))
	proxy := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(provider.URL)))
	front := handle(t, whenAllHaveCome(64, proxy.ServeHTTP))

	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() {
			cmd := exec.CommandContext(t.Context(), testenv.Must(os.Executable()))
			cmd.Env = append(os.Environ(), booksVariable+"="+books, urlVariable+"="+front)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	processes.Wait()

	balance := testenv.Must(book.Balances(t.Context(), acme))[0]
	t.Logf("%d requests spent %s of 3000 cents", len(provider.Requests()), balance.Spent)
	wantBetween(t, "the spending", balance.Spent, "2999", "3000")
	testenv.Equal(t, "the books", balance.Spent.String(), charged(provider).String())
}
