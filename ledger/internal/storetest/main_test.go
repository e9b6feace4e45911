package storetest_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
	"github.com/codex-terra/terra/ledger/postgres"
	"github.com/codex-terra/terra/ledger/sqlite"
)

const serviceVariable = "TERRA_TEST_SERVICE"

func TestMain(m *testing.M) {
	if order := os.Getenv(serviceVariable); order != "" {
		var s service
		testenv.Must(0, json.Unmarshal([]byte(order), &s))
		s.run(context.Background())
		return
	}
	if where := os.Getenv(statementVariable); where != "" {
		printStatement(context.Background(), where)
		return
	}
	testenv.Main(m)
}

func open(ctx context.Context, where string) (storetest.Store, error) {
	if strings.HasPrefix(where, "postgres:") {
		return postgres.Open(ctx, where)
	}
	return sqlite.Open(ctx, where)
}

var stores = []string{"sqlite", "postgres"}

// kindOf returns a kind of store, and its server if it has one.
func kindOf(tb testing.TB, store string) (storetest.Kind, *testservers.PostgresServer) {
	if testing.Short() {
		tb.Skip("these start processes")
	}
	if store == "sqlite" {
		return storetest.Kind{New: func(tb testing.TB) string { return filepath.Join(tb.TempDir(), "books.db") }, Open: open}, nil
	}
	server := testservers.Postgres(tb)
	return storetest.Kind{New: server.Database, Open: open}, server
}

func onBothStores(t *testing.T, test func(*testing.T, storetest.Kind, *testservers.PostgresServer)) {
	for _, store := range stores {
		t.Run(store, func(t *testing.T) {
			kind, server := kindOf(t, store)
			test(t, kind, server)
		})
	}
}

// A service is a process that makes runs for acme. It prints "ready", waits for its
// standard input to end, and then prints an outcome for each run.
type service struct {
	Where, Executable, Home string
	Env                     []string
	Lease                   time.Duration
	AtOnce, InARow          int
}

type outcome struct {
	Bill   *ledger.Event
	Reason terra.Reason
}

func (s service) run(ctx context.Context) {
	store, err := open(ctx, s.Where)
	for ; err != nil && strings.HasPrefix(s.Where, "postgres:"); store, err = open(ctx, s.Where) {
		time.Sleep(50 * time.Millisecond) // the server is restarting
	}
	book := ledger.New(ledger.WithStore(testenv.Must(store, err)), ledger.WithLease(s.Lease))
	client := testenv.Must(terra.New(terra.Config{
		Ledger: book, Executable: s.Executable, Env: s.Env, CodexHome: s.Home, Timeout: 5 * time.Minute,
	}))
	fmt.Println("ready")
	testenv.Must(io.ReadAll(os.Stdin))

	var runs sync.WaitGroup
	for range s.AtOnce {
		runs.Go(func() {
			for range s.InARow {
				run := rig.Report
				name := "run-" + rand.Text()
				run.Input = name
				run.Labels = storetest.Acme
				run.Metadata = map[string]string{"name": name}
				result, err := client.Run(ctx, run)
				out := outcome{Bill: &result.Bill}
				if e, ok := err.(*terra.Error); ok { //nolint:errorlint // it is not wrapped
					out = outcome{e.Bill, e.Reason}
				}
				fmt.Println(string(testenv.Must(json.Marshal(out))))
				if out.Bill == nil {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	runs.Wait()
	testenv.Must(0, book.Shutdown(ctx))
}

// A child is a service that has been started.
type child struct {
	*exec.Cmd
	stdin io.Closer
	lines *bufio.Scanner
}

// start returns once the service is ready.
func (s service) start(t *testing.T, r *rig.Rig, temp string) *child {
	s.Executable = r.Executable
	s.Env = r.Env
	s.Home = r.CodexHome
	cmd := exec.CommandContext(t.Context(), testenv.Must(os.Executable()))
	cmd.Env = append(os.Environ(), serviceVariable+"="+string(testenv.Must(json.Marshal(s))), "TMPDIR="+temp)
	cmd.Stderr = os.Stderr
	c := &child{cmd, testenv.Must(cmd.StdinPipe()), bufio.NewScanner(testenv.Must(cmd.StdoutPipe()))}
	testenv.Must(0, cmd.Start())
	if !c.lines.Scan() {
		t.Error("the service did not start")
	}
	return c
}

// outcomes reads up to n of them, or all if n is negative.
func (c *child) outcomes(t *testing.T, n int) (all []outcome) {
	for len(all) != n && c.lines.Scan() {
		all = append(all, rig.Decode[outcome](t, c.lines.Bytes()))
	}
	return all
}
