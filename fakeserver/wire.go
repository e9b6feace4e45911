package fakeserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// wire is one thread's view of standard input and output, or the process's own,
// with the faults between.
type wire struct {
	*pipes
	faults    []Fault // their Skip counts down, under pipes.mu
	inbox     chan incoming
	postponed []string

	threadID, turnID string
}

// pipes is what the wires of a process share.
type pipes struct {
	log    io.Writer
	frozen atomic.Bool
	mu     sync.Mutex // held while writing

	requests atomic.Int64 // sent to the client
	waiting  sync.Map     // the inbox for the reply to each, by its ID
}

type incoming struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
}

// listen feeds inbox until standard input ends.
func (p *pipes) listen(inbox chan<- incoming) {
	defer close(inbox)
	for in := bufio.NewReader(p); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		must(p.log.Write(append([]byte(">"), line...)))
		var m incoming
		if json.Unmarshal(line, &m) == nil { // Codex drops any other line
			inbox <- m
		}
	}
}

func (p *pipes) Read(b []byte) (int, error) {
	if p.frozen.Load() {
		sleepForEver()
	}
	return os.Stdin.Read(b)
}

// sleepForEver does not use select, which the runtime would report as a deadlock.
func sleepForEver() { time.Sleep(math.MaxInt64) }

// receive waits for the client's next message, or for the timer. When the input
// ends, so does the calling goroutine.
func (w *wire) receive(timer <-chan time.Time) (m incoming, ok bool) {
	if len(w.postponed) > 0 {
		w.mu.Lock()
		write(strings.Join(w.postponed, ""))
		w.mu.Unlock()
		w.postponed = nil
	}
	select {
	case <-timer:
		return incoming{}, false
	case m, ok = <-w.inbox:
	}
	if !ok {
		runtime.Goexit()
	}
	return m, true
}

// ask sends a request, and returns the ID that its reply will have.
func (w *wire) ask(method string, params object) string {
	id := w.requests.Add(1) - 1
	w.waiting.Store(fmt.Sprint(id), w.inbox)
	w.send(method, object{"method": method, "id": id, "params": params})
	return fmt.Sprint(id)
}

func (w *wire) respond(to incoming, result object) {
	w.send(to.Method, object{"id": to.ID, "result": result})
}

func (w *wire) refuse(to incoming, message string) {
	w.send(to.Method, object{"id": to.ID, "error": object{"code": -32600, "message": message}})
}

func (w *wire) notify(method string, params object) {
	w.send(method, object{"method": method, "params": params})
}

// inTurn adds the IDs of the thread and the turn to params.
func (w *wire) inTurn(params object) object {
	params["threadId"] = w.threadID
	params["turnId"] = w.turnID
	return params
}

func (w *wire) send(method string, message object) {
	line := string(encode(message))
	w.mu.Lock()
	defer w.mu.Unlock()
	must(io.WriteString(w.log, "<"+line))
	write(w.misbehave(method, line))
}

// encode returns v as one line, with no more escapes than Codex would use.
func encode(v object) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	check(enc.Encode(v))
	return b.Bytes()
}

// misbehave applies the faults that are due, and returns what is left to send.
func (w *wire) misbehave(method, line string) string {
	for i := range w.faults {
		f := &w.faults[i]
		if f.At != "" && f.At != method {
			continue
		}
		f.Skip--
		if f.Skip != -1 {
			continue
		}
		var about incoming
		_ = json.Unmarshal([]byte(line), &about) // there is none at the exit
		text := strings.NewReplacer("$THREAD", w.threadID, "$TURN", w.turnID, "$ID", string(about.ID)).Replace(f.Text)
		switch f.Action {
		case Crash:
			fmt.Fprintln(os.Stderr, text)
			os.Exit(1)
		case Cut:
			write(line[:len(line)/2])
			os.Exit(1)
		case Freeze:
			w.frozen.Store(true)
			write(asLine(text))
			sleepForEver()
		case Insert:
			repeat(text+"\n", max(1, f.Times))
		case Replace:
			line = asLine(text)
		case Pause:
			time.Sleep(time.Second)
		case Postpone:
			w.postponed = append(w.postponed, line)
			line = ""
		}
	}
	return line
}

func asLine(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}

func repeat(line string, times int) {
	perBlock := min(times, max(1, 64<<10/len(line)))
	block := strings.Repeat(line, perBlock)
	for ; times > 0; times -= perBlock {
		write(block[:min(times, perBlock)*len(line)])
	}
}

func write(text string) {
	if _, err := os.Stdout.WriteString(text); err != nil {
		os.Exit(1)
	}
}
