package testservers

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Redis starts an empty Redis server that keeps its data over a restart.
func Redis(tb testing.TB) *Server {
	tb.Helper()
	server := find(tb, "redis-server")
	cli := find(tb, "redis-cli")
	s := newServer(tb)
	s.command = func() *exec.Cmd {
		cmd := s.program(server, "--bind", "127.0.0.1", "--port", s.port(), "--appendonly", "yes", "--save", "")
		// Debian's redis-server links to a program that acts on the name it is run by.
		cmd.Args[0] = filepath.Join(filepath.Dir(server), "redis-server")
		return cmd
	}
	s.ready = func() bool {
		out, _ := s.program(cli, "-h", "127.0.0.1", "-p", s.port(), "PING").Output()
		return string(out) == "PONG\n"
	}
	if err := s.start(); err != nil {
		tb.Fatal(err)
	}
	return s
}
