package testservers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// PostgresServer is a PostgreSQL cluster of one test's own. Its one user needs no
// password, and may do anything.
type PostgresServer struct {
	*Server

	// URL names an empty database.
	URL string

	bin       string
	databases atomic.Int64
}

// Postgres starts a PostgreSQL server, which takes about a second. Each setting,
// such as "fsync=off", overrides the server's default.
//
// PostgreSQL refuses to run as root, so root runs it as the user nobody.
func Postgres(tb testing.TB, settings ...string) *PostgresServer {
	tb.Helper()
	p := &PostgresServer{bin: filepath.Dir(find(tb, "postgres")), Server: newServer(tb)}
	unprivileged, err := handOver(p.dir)
	if err != nil {
		tb.Fatal(err)
	}
	owned := func(name string, args ...string) *exec.Cmd {
		cmd := p.program(filepath.Join(p.bin, name), append([]string{"-D", p.dir}, args...)...)
		unprivileged(cmd)
		return cmd
	}
	initdb := owned("initdb", "--username=terra", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		tb.Fatalf("initdb (under root, the user nobody must be able to run it): %v\n%s", err, out)
	}

	args := []string{"-h", "127.0.0.1", "-p", p.port()}
	for _, setting := range append([]string{"unix_socket_directories=", "max_connections=300"}, settings...) {
		args = append(args, "-c", setting)
	}
	p.command = func() *exec.Cmd { return owned("postgres", args...) }
	p.ready = func() bool { return p.client("pg_isready", "--dbname=postgres").Run() == nil }
	if err := p.start(); err != nil {
		tb.Fatal(err)
	}
	p.URL = p.Database(tb)
	return p
}

// Database makes another empty database and returns its URL, so that subtests
// can share a server.
func (p *PostgresServer) Database(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprintf("test%d", p.databases.Add(1))
	if out, err := p.client("createdb", name).CombinedOutput(); err != nil {
		tb.Fatalf("createdb: %v\n%s", err, out)
	}
	return fmt.Sprintf("postgres://terra@%s/%s?sslmode=disable", p.Addr, name)
}

func (p *PostgresServer) client(name string, args ...string) *exec.Cmd {
	return p.program(filepath.Join(p.bin, name), append([]string{"-h", "127.0.0.1", "-p", p.port(), "-U", "terra"}, args...)...)
}
