package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	return ok && slices.Contains([]string{"", "-wal", "-shm", "-lock"}, suffix)
}

// open opens the books. Without create, a file that is named must exist, so that
// a slip of the finger does not read as no spending.
func (f booksFlag) open(ctx context.Context, create bool) (_ *books, err error) {
	ctx, cancel := context.WithTimeout(ctx, booksTimeout)
	defer cancel()
	b := &books{}
	switch scheme, _, _ := strings.Cut(f.Ledger, "://"); {
	case f.Ledger == "":
		if err = os.MkdirAll(filepath.Dir(defaultBooks), 0o700); err == nil {
			b.store, err = sqlite.Open(ctx, defaultBooks)
		}
	case f.isURL() && (scheme == "postgres" || scheme == "postgresql"):
		b.store, err = postgres.Open(ctx, f.Ledger)
	case f.isURL():
		err = errors.New("only postgres:// URLs are known")
	case !create && isMissing(f.Ledger):
		err = fs.ErrNotExist
	default:
		b.store, err = sqlite.Open(ctx, f.Ledger)
	}
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), fmt.Sprintf("ledger/sqlite: open %q: ", f.name()))
		return nil, &problem{
			fmt.Sprintf("cannot open the books at %s: %s", f.name(), cause),
			"Name a SQLite file or the URL of a running PostgreSQL with --ledger or TERRA_LEDGER.",
		}
	}
	b.Ledger = ledger.New(ledger.WithStore(b.store))
	return b, nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// close ends a command, whose error is in result. A bill that the store would not
// take is printed, since nothing else holds it.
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
	if left, ok := errors.AsType[*ledger.UndeliveredError](err); ok {
		for _, bill := range left.Events {
			line, _ := bill.MarshalJSON()
			con.err.Printf("%s", line)
		}
		p.cure = "Keep the bills above: the books may lack their cost. " + cureCheck
	}
	*result = p
}
