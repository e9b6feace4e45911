package fakeserver

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"runtime"
	"sync"
)

// inboxSize is more than a client sends to a thread that is busy, so one thread
// never holds up another.
const inboxSize = 256

// host plays the Codex process. It answers what concerns no thread, and gives
// each thread a goroutine.
type host struct {
	*wire
	dir     string
	scripts []Script
	first   *Script // claimed with the process, until its first thread takes it

	threads map[string]chan incoming
	running sync.WaitGroup
}

func newHost(dir string, scripts []Script, log io.Writer) *host {
	first := claim(dir, scripts)
	return &host{
		wire: &wire{pipes: &pipes{log: log}, faults: first.Faults, inbox: make(chan incoming)},
		dir:  dir, scripts: scripts, first: &first, threads: map[string]chan incoming{},
	}
}

// serve exits, like Codex, when the input ends.
func (h *host) serve() {
	go h.listen(h.inbox)
	h.running.Go(func() {
		defer func() {
			for _, inbox := range h.threads {
				close(inbox)
			}
		}()
		for {
			m, _ := h.receive(nil)
			h.handle(m)
		}
	})
	h.running.Wait()
	must(io.WriteString(h.log, `{"InputEnded":true}`+"\n"))
	h.misbehave("exit", "")
	os.Exit(0)
}

func (h *host) handle(m incoming) {
	var p struct{ ThreadID string }
	_ = json.Unmarshal(m.Params, &p) // not every message has any
	switch m.Method {
	case "initialize":
		h.respond(m, object{
			"userAgent": "fakeserver/0.177.3 (scripted)", "codexHome": h.dir,
			"platformFamily": "unix", "platformOs": runtime.GOOS,
		})
		h.notify("remoteControl/status/changed", object{"status": "disabled", "serverName": "fake", "installationId": "fake"})
	case "initialized":
	case "config/read", "configRequirements/read", "skills/list", "experimentalFeature/list":
		h.describe(m)
	case "getAuthStatus", "account/rateLimits/read":
		h.account(m)
	case "thread/start":
		h.open("thread-"+rand.Text(), m)
	case "thread/resume":
		h.open(p.ThreadID, m)
	case "":
		if inbox, ok := h.waiting.LoadAndDelete(string(m.ID)); ok {
			inbox.(chan incoming) <- m
		}
	default:
		if inbox := h.threads[p.ThreadID]; inbox != nil {
			inbox <- m
		} else {
			h.refuse(m, "nothing to do for "+m.Method)
		}
	}
}

func (h *host) open(threadID string, m incoming) {
	script := h.first
	h.first = nil
	if script == nil {
		script = new(claim(h.dir, h.scripts))
	}
	if old := h.threads[threadID]; old != nil {
		close(old)
	}
	w := &wire{pipes: h.pipes, faults: script.Faults, inbox: make(chan incoming, inboxSize), threadID: threadID}
	h.threads[threadID] = w.inbox
	h.running.Go(func() { (&appServer{wire: w, script: *script, dir: h.dir}).serve(m) })
}
