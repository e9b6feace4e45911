package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that --zone works on a machine without the zone files

	"github.com/adrg/xdg"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/postgres"
	"github.com/codex-terra/terra/ledger/sqlite"
)

// booksTimeout bounds opening the books, and closing them.
const booksTimeout = 30 * time.Second

var defaultBooks = filepath.Join(xdg.DataHome, "terra", "books.db")

type booksFlag struct {
	Ledger string `env:"TERRA_LEDGER" placeholder:"FILE|URL" help:"The books: a SQLite file or a PostgreSQL URL. The default is ${books}."`
}

// books are a ledger and its store.
type books struct {
	*ledger.Ledger
	store interface {
		ledger.Store
		io.Closer
	}
	sidePath string
}

func (f booksFlag) isURL() bool { return strings.Contains(f.Ledger, "://") }

// name says where the books are, without a password.
func (f booksFlag) name() string {
	switch u, err := url.Parse(f.Ledger); {
	case f.Ledger == "":
		return defaultBooks
	case !f.isURL():
		return f.Ledger
	case err != nil:
		return "that URL"
	default:
		return u.Scheme + "://" + u.Host + u.Path
	}
}

// owns reports whether a file is part of the books.
func (f booksFlag) owns(path string) bool {
	name, _ := filepath.Abs(f.name())
	path, _ = filepath.Abs(path)
	suffix, ok := strings.CutPrefix(path, name)
	if strings.HasPrefix(suffix, spareSuffix) || strings.HasPrefix(suffix, unstoredSuffix) {
		return ok
	}
	return ok && slices.Contains([]string{"", "-wal", "-shm", "-lock"}, suffix)
}

var errNoBooks = errors.New("there are none")

// open opens the books, and stores any bills that an earlier command could not. Without
// create, books that are named must exist, so that a slip of the finger does not read
// as no spending.
func (f booksFlag) open(ctx context.Context, create bool) (*books, error) {
	ctx, cancel := context.WithTimeout(ctx, booksTimeout)
	defer cancel()
	b := &books{sidePath: f.sidePath()}
	if err := f.openStore(ctx, b, create); err != nil {
		cause := strings.TrimPrefix(err.Error(), fmt.Sprintf("ledger/sqlite: open %q: ", f.name()))
		what := fmt.Sprintf("cannot open the books at %s: %s", f.name(), cause)
		if errors.Is(err, errNoBooks) {
			what = "there are no books at " + f.name()
		}
		return nil, &problem{what, "Name a SQLite file or the URL of a running PostgreSQL with --ledger or TERRA_LEDGER."}
	}
	b.Ledger = ledger.New(ledger.WithStore(b.store))
	if err := b.storeUnstored(ctx); err != nil {
		_ = errors.Join(b.Shutdown(ctx), b.store.Close()) // the bills are still in their file
		return nil, &problem{"cannot store the bills that an earlier command left: " + err.Error(), cureCheck}
	}
	if create {
		b.keepSpare()
	}
	return b, nil
}

func (f booksFlag) openStore(ctx context.Context, b *books, create bool) (err error) {
	scheme, _, _ := strings.Cut(f.Ledger, "://")
	switch {
	case f.Ledger == "":
		if err := os.MkdirAll(filepath.Dir(defaultBooks), 0o700); err != nil {
			return err
		}
	case f.isURL() && scheme != "postgres" && scheme != "postgresql":
		return errors.New("only postgres:// URLs are known")
	case !create:
		if err := f.checkExists(ctx); err != nil {
			return err
		}
	}
	if f.isURL() {
		b.store, err = postgres.Open(ctx, f.Ledger)
	} else {
		b.store, err = sqlite.Open(ctx, f.name())
	}
	return err
}

func (f booksFlag) checkExists(ctx context.Context) error {
	if f.isURL() {
		exists, err := postgres.Exists(ctx, f.Ledger)
		if err == nil && !exists {
			return errNoBooks
		}
		return err
	}
	info, err := os.Stat(f.Ledger)
	if errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return errNoBooks
	}
	return err
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, os.ErrNotExist)
}

// close ends a command, whose error is in result. Bills that the store would not
// take are left for the next command or, failing that, printed.
func (b *books) close(con *console, result *error) {
	ctx, cancel := context.WithTimeout(context.Background(), booksTimeout)
	defer cancel()
	err := errors.Join(b.Shutdown(ctx), b.store.Close())
	if err == nil {
		return
	}
	if *result != nil && !errors.Is(*result, errSomeFailed) {
		con.report(*result)
	}
	p := &problem{"cannot close the books: " + err.Error(), cureCheck}
	if left, ok := errors.AsType[*ledger.UndeliveredError](err); ok && len(left.Events) > 0 {
		var lines []byte
		for _, bill := range left.Events {
			line, _ := bill.MarshalJSON() // it was checked when it was recorded
			lines = fmt.Appendf(lines, "%s\n", line)
		}
		path, err := b.saveUnstored(lines)
		p.cure = fmt.Sprintf("The bills are safe in %s. The next command stores them, once the books can be written.", path)
		if err != nil {
			con.err.Printf("%s", lines)
			p.cure = fmt.Sprintf("Save the bills above as %s1.jsonl, and the next command stores them.", b.sidePath+unstoredSuffix)
		}
	}
	*result = p
}
