package fakeserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// wire is the app-server's standard input and output, with the faults between.
type wire struct {
	log       io.Writer
	faults    []Fault
	inbox     chan incoming
	postponed []string
	frozen    atomic.Bool

	threadID, turnID string
}

type incoming struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
}

func newWire(log io.Writer, faults []Fault) *wire {
	w := &wire{log: log, faults: faults, inbox: make(chan incoming)}
	go func() {
		defer close(w.inbox)
		for in := bufio.NewReader(w); ; {
			line, err := in.ReadBytes('\n')
			if err != nil {
				return
			}
			must(log.Write(append([]byte(">"), line...)))
			var m incoming
			check(json.Unmarshal(line, &m))
			w.inbox <- m
		}
	}()
	return w
}

func (w *wire) Read(b []byte) (int, error) {
	if w.frozen.Load() {
		sleepForEver()
	}
	return os.Stdin.Read(b)
}

// sleepForEver does not use select, which the runtime would report as a deadlock.
func sleepForEver() { time.Sleep(math.MaxInt64) }

// receive waits for the client's next message, or for the timer. Like Codex, it
// exits when the input ends.
func (w *wire) receive(timer <-chan time.Time) (m incoming, ok bool) {
	for _, line := range w.postponed {
		write(line)
	}
	w.postponed = nil
	select {
	case <-timer:
		return incoming{}, false
	case m, ok = <-w.inbox:
	}
	if !ok {
		w.misbehave("exit", "")
		os.Exit(0)
	}
	return m, true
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
	params["threadId"], params["turnId"] = w.threadID, w.turnID
	return params
}

func (w *wire) send(method string, message object) {
	line := string(encode(message))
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
		if f.Skip--; f.Skip != -1 {
			continue
		}
		text := strings.NewReplacer("$THREAD", w.threadID, "$TURN", w.turnID).Replace(f.Text)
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
		case Postpone:
			w.postponed, line = append(w.postponed, line), ""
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
