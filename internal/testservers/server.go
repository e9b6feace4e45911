// Package testservers starts real PostgreSQL and Redis servers for tests, on
// loopback and in temporary folders. It imports no driver or client.
//
// A server is stopped when its test ends. On Linux it also dies with the test
// binary, however that ends.
package testservers

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// serversVariable names a folder that is searched for the servers' programs after
// the PATH. "make test" sets it, and a missing server then fails its tests.
const serversVariable = "TERRA_TEST_SERVERS"

// patience bounds a start and a stop, generously, for machines under load.
const patience = time.Minute

// Server is a server process that keeps its address and its data over restarts.
// Its methods may be called from any goroutine. They report a failure with
// tb.Errorf, and do nothing if the server is already as they would leave it.
type Server struct {
	// Addr is the server's host and port.
	Addr string

	tb      testing.TB
	dir     string
	command func() *exec.Cmd
	ready   func() bool

	mu      sync.Mutex
	process *os.Process   // nil while stopped
	exited  chan struct{} // closed once process is reaped
}

// newServer returns a stopped server with an empty folder of its own.
func newServer(tb testing.TB) *Server {
	tb.Helper()
	// The parent of tb.TempDir is closed to the user that root runs servers as.
	dir, err := os.MkdirTemp("", "test-server-")
	if err != nil {
		tb.Fatal(err)
	}
	s := &Server{Addr: freeAddr(tb), tb: tb, dir: dir}
	tb.Cleanup(func() {
		s.Stop()
		if err := os.RemoveAll(dir); err != nil {
			tb.Error(err)
		}
	})
	return s
}

// Start starts the server, and returns once it answers.
func (s *Server) Start() {
	if err := s.start(); err != nil {
		s.tb.Error(err)
	}
}

// Stop shuts the server down in order, dropping its connections, and returns once
// it has exited.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process == nil {
		return
	}
	if s.process.Signal(os.Interrupt) != nil {
		_ = s.process.Kill() // it has exited, or this is Windows
	}
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.tb.Errorf("the server at %s did not stop in %v", s.Addr, patience)
		_ = s.process.Kill()
		<-s.exited
	}
	s.process = nil
}

// Restart is Stop, then Start.
func (s *Server) Restart() {
	s.Stop()
	s.Start()
}

func (s *Server) start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process != nil {
		return nil
	}
	var log bytes.Buffer // read only after exited is closed
	cmd := s.command()
	cmd.Stdout = &log
	cmd.Stderr = &log
	cmd.WaitDelay = time.Second
	started := make(chan error)
	exited := make(chan struct{})
	go func() {
		// Linux sends the parent-death signal when the starting thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return err
	}
	for deadline := time.After(patience); !s.ready(); {
		select {
		case <-exited:
			return fmt.Errorf("%s ended with %v before it answered:\n%s", cmd.Path, cmd.ProcessState, &log)
		case <-deadline:
			deadline = nil
			_ = cmd.Process.Kill()
		case <-time.After(20 * time.Millisecond):
		}
	}
	s.process = cmd.Process
	s.exited = exited
	return nil
}

// program returns a command that runs in the server's folder and ends with the
// test binary.
func (s *Server) program(path string, args ...string) *exec.Cmd {
	// The test's context ends before its cleanups, which may still need the server.
	cmd := exec.CommandContext(context.Background(), path, args...)
	cmd.Dir = s.dir
	dieWithParent(cmd)
	return cmd
}

func (s *Server) port() string {
	_, port, _ := net.SplitHostPort(s.Addr)
	return port
}

// freeAddr picks a port below the range that the kernel hands out, so that no
// outgoing connection takes it while the server is stopped.
func freeAddr(tb testing.TB) string {
	tb.Helper()
	var err error
	for range 100 {
		var listener net.Listener
		addr := "127.0.0.1:" + strconv.Itoa(12000+rand.IntN(20000))
		if listener, err = new(net.ListenConfig).Listen(tb.Context(), "tcp", addr); err == nil {
			_ = listener.Close()
			return addr
		}
	}
	tb.Fatal(err)
	return ""
}

// find returns the real path of a program on the PATH, in the folder that
// serversVariable names, or where Debian keeps PostgreSQL.
func find(tb testing.TB, name string) string {
	tb.Helper()
	folder := os.Getenv(serversVariable)
	candidates := []string{name}
	if folder != "" {
		candidates = append(candidates, filepath.Join(folder, name))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	slices.Reverse(debian) // the newest first
	for _, candidate := range append(candidates, debian...) {
		if path, err := exec.LookPath(candidate); err == nil {
			if path, err = filepath.EvalSymlinks(path); err == nil {
				return path
			}
		}
	}
	if folder != "" {
		tb.Fatalf("%s is neither on the PATH nor in %s=%s", name, serversVariable, folder)
	}
	// A skip's own message is shown only with -v.
	fmt.Printf("skipping %s: %s is not installed (\"make test\" installs it)\n", tb.Name(), name)
	tb.Skipf("needs %s", name)
	return ""
}
