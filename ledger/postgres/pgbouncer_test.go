package postgres_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

// behindPgBouncer returns the URL of an empty database behind PgBouncer, which hands
// each transaction one of two sessions in turn.
func behindPgBouncer(t *testing.T, server *testservers.PostgresServer) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		t.Skip(`PgBouncer is not installed ("make test" installs it)`)
	}
	listener := testenv.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	addr := listener.Addr().(*net.TCPAddr)
	storetest.Is(t, listener.Close(), nil)

	_, port, _ := net.SplitHostPort(server.Addr)
	config := filepath.Join(t.TempDir(), "pgbouncer.ini")
	storetest.Is(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%s user=terra
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
`, port, addr.Port), 0o600), nil)
	cmd := exec.CommandContext(t.Context(), program, config)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user", "nobody") // it refuses to run as root
	}
	storetest.Is(t, cmd.Start(), nil)
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context kills it

	url := strings.Replace(server.Database(t), server.Addr, addr.String(), 1)
	pool := connect(t, url)
	storetest.Eventually(t, "PgBouncer answers", func() bool { return pool.Ping(t.Context()) == nil }, true)
	return url
}

func testPgBouncer(t *testing.T, server *testservers.PostgresServer, kind storetest.Kind) {
	books := &storetest.Books{TB: t, Kind: kind, Where: behindPgBouncer(t, server)}
	broker := new(storetest.Broker)
	var fleet sync.WaitGroup
	for range 4 {
		fleet.Go(func() {
			p := books.Start(ledger.WithPublisher(broker))
			p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("100"), Period: ledger.Monthly})
			for range 5 {
				p.Pay(storetest.Bill("", "1"))
			}
			storetest.Is(t, p.Shutdown(books.Context()), nil)
		})
	}
	fleet.Wait()
	p := books.Start()
	testenv.Equal(t, "the budget", p.Balance(storetest.Acme), "spent 20 held 0 left 80")
	testenv.Equal(t, "entries and messages", [2]int{len(p.All(ledger.Query{})), len(broker.Events())}, [2]int{20, 20})
}
