package fakeserver

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// dirVariable tells a process to be the app-server, and where its files are.
const dirVariable = "TERRA_FAKESERVER_DIR"

// Server is a scripted stand-in for the Codex executable.
type Server struct {
	// Executable and Env go into the fields of terra.Config with the same names.
	Executable string
	Env        []string

	dir string
}

// New returns a server that plays script. With more scripts, each run or
// turn plays the next, and the last repeats: that is how to fail once and then
// succeed. New panics if it cannot write its files. Call Close when done.
func New(script Script, more ...Script) *Server {
	dir := must(os.MkdirTemp("", "fakeserver-"))
	f := must(os.Create(filepath.Join(dir, "scripts")))
	check(errors.Join(gob.NewEncoder(f).Encode(append([]Script{script}, more...)), f.Close()))
	return &Server{
		Executable: must(os.Executable()),
		// Under the race detector, a process would sleep for a second at its exit.
		// Collecting garbage less often makes its start cheaper. The home keeps Terra
		// from looking at the user's real login.
		Env: []string{dirVariable + "=" + dir, "GORACE=atexit_sleep_ms=0", "GOGC=400", "CODEX_HOME=" + dir},
		dir: dir,
	}
}

// Close removes the server's files. It is safe to call again.
func (s *Server) Close() { _ = os.RemoveAll(s.dir) }

// Session is the record of one app-server process.
type Session struct {
	PID  int
	Args []string

	// Received and Sent are lines, with their newlines. Sent has what the server
	// meant to send, before any Fault.
	Received, Sent []string

	// InputEnded reports whether the client has closed the process's standard input.
	InputEnded bool
}

// Sessions returns what the app-server processes have done so far, oldest
// first. It is safe to call while they run.
func (s *Server) Sessions() []Session {
	var sessions []Session
	for _, entry := range must(os.ReadDir(s.dir)) {
		if !strings.HasPrefix(entry.Name(), "session-") {
			continue
		}
		var session Session
		for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(s.dir, entry.Name()))))) {
			switch text := line[1:]; {
			case !strings.HasSuffix(text, "\n"): // still being written
			case line[0] == '>':
				session.Received = append(session.Received, text)
			case line[0] == '<':
				session.Sent = append(session.Sent, text)
			default:
				check(json.Unmarshal([]byte(line), &session))
			}
		}
		if session.PID != 0 {
			sessions = append(sessions, session)
		}
	}
	return sessions
}

func init() {
	dir := os.Getenv(dirVariable)
	if dir == "" {
		return
	}
	var scripts []Script
	check(gob.NewDecoder(must(os.Open(filepath.Join(dir, "scripts")))).Decode(&scripts))
	if slices.Equal(os.Args[1:], []string{"login", "status"}) {
		os.Exit(loginStatus(scripts[0].Login))
	}

	log := must(os.Create(filepath.Join(dir, fmt.Sprintf("session-%020d-%d", time.Now().UnixNano(), os.Getpid()))))
	check(json.NewEncoder(log).Encode(Session{PID: os.Getpid(), Args: os.Args[1:]}))
	newHost(dir, scripts, log).serve()
}

// claim returns the first script that no other process or thread has taken.
func claim(dir string, scripts []Script) Script {
	last := len(scripts) - 1
	for i, script := range scripts[:last] {
		if err := os.Mkdir(filepath.Join(dir, fmt.Sprint("claim-", i)), 0o700); !errors.Is(err, fs.ErrExist) {
			check(err)
			return script
		}
	}
	script := scripts[last]
	script.Faults = slices.Clone(script.Faults) // playing changes them
	return script
}

func loginStatus(login Login) (exitCode int) {
	switch login {
	case ChatGPT:
		fmt.Fprintln(os.Stderr, "Logged in using ChatGPT")
	case APIKey:
		fmt.Fprintln(os.Stderr, "Logged in using an API key - sk-fake-***12345")
	default:
		fmt.Fprintln(os.Stderr, "Not logged in")
		return 1
	}
	return 0
}
