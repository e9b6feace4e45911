package codex

import (
	"bytes"
	"fmt"
	"strconv"

	"golang.org/x/mod/semver"
)

// The methods that a pool follows, to route frames and to end threads.
const (
	StartThreadMethod  = "thread/start"
	ResumeThreadMethod = "thread/resume"
	StartTurnMethod    = "turn/start"
	InterruptMethod    = "turn/interrupt"
	RateLimits         = "account/rateLimits/updated"
)

// Overloaded is the code of the error for a request that found Codex's queue full.
const Overloaded = -32001

// sharedSetting makes Codex unload a thread as soon as nobody listens to it.
const sharedSetting = "thread_unload_delay_secs=0"

// Unsubscribe returns the request that lets Codex unload a thread.
func Unsubscribe(threadID string) []byte {
	return request(0, "thread/unsubscribe", map[string]string{"threadId": threadID})
}

// Head returns the ID and the method of a request from this package. It reports
// false for any other line.
func Head(line []byte) (id int, method string, ok bool) {
	rest, numbered := bytes.CutPrefix(line[:min(len(line), 128)], []byte(`{"id":`))
	digits, rest, named := bytes.Cut(rest, []byte(`,"method":"`))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	id, err := strconv.Atoi(string(digits))
	return id, string(name), numbered && named && err == nil
}

// Renumber returns a request with offset added to its ID, and any other line as it is.
func Renumber(line []byte, offset int) []byte {
	id, _, ok := Head(line)
	if !ok {
		return line
	}
	return append(fmt.Appendf(nil, `{"id":%d`, id+offset), line[bytes.IndexByte(line, ','):]...)
}

// Unloads reports whether the server knows that setting. An older one keeps every
// thread until it exits.
func (s *Server) Unloads() bool {
	version, _ := Version(s.UserAgent)
	return semver.Compare("v"+version, "v0.160.1") >= 0
}
