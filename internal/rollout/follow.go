package rollout

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

// The file is polled only while something is due in it: the end of a response with an
// unanswered call, of which Codex says nothing, or a round that has come on the line.
const firstPoll, slowestPoll = time.Millisecond, 32 * time.Millisecond

// lagLimit is how long the line is held back for a file that is behind it.
const lagLimit = time.Second

// An event is a line of the file as the notification that it stands for.
type event struct {
	method string
	params []byte
}

func eventOf(r record[jsontext.Value]) (e event, ok bool) {
	var p struct {
		Type  string    `json:"type"`
		Info  *struct{} `json:"info"`
		Usage struct {
			Input      int64 `json:"input_tokens"`
			Cached     int64 `json:"cached_input_tokens"`
			CacheWrite int64 `json:"cache_write_input_tokens"`
			Output     int64 `json:"output_tokens"`
			Reasoning  int64 `json:"reasoning_output_tokens"`
			Total      int64 `json:"total_tokens"`
		} `json:"usage"`
	}
	switch {
	case json.Unmarshal(r.Payload, &p) != nil:
	case r.Type == itemRecord && strings.Contains(p.Type, "_call"):
		e = event{codex.RawItem, fmt.Appendf(nil, `{"item":%s}`, []byte(r.Payload))}
	case r.Type == "token_usage_record":
		u := p.Usage
		e = event{codex.RawCompleted, fmt.Appendf(nil, `{"usage":{"inputTokens":%d,"cachedInputTokens":%d,`+
			`"cacheWriteInputTokens":%d,"outputTokens":%d,"reasoningOutputTokens":%d,"totalTokens":%d}}`,
			u.Input, u.Cached, u.CacheWrite, u.Output, u.Reasoning, u.Total)}
	case p.Type == "token_count" && p.Info != nil:
		e.method = codex.TokenUsage
	}
	return e, e.method != ""
}

// Follow returns line with the raw events that Codex does not send for a resumed
// thread, made from what it appends to the file: every call and result, hidden or
// not, and the end of every response with its counts. Without a file, it returns line.
func (f *File) Follow(line flow.Line[pipeline.Msg]) flow.Line[pipeline.Msg] {
	if f == nil {
		return line
	}
	l := &follower{Line: line, file: f, frames: make(chan []pipeline.Msg)}
	go l.run() // whoever drains the frames has waited for it
	return l
}

type follower struct {
	flow.Line[pipeline.Msg]
	file   *File
	frames chan []pipeline.Msg
	batch  []pipeline.Msg

	turnID string
	// Each usage update is both in the file and on the line, which keeps the two in
	// step. owed is how many have come on the line and are yet to be met in the file.
	owed         int
	lagging      bool // the file has been waited for in vain, and is not again
	called, done bool // of the response in progress
}

func (l *follower) Frames() <-chan []pipeline.Msg { return l.frames }

func (l *follower) run() {
	defer close(l.frames)
	wait := firstPoll
	for in := l.Line.Frames(); in != nil; {
		var poll <-chan time.Time
		if l.called && !l.done || l.owed > 0 {
			poll = time.After(wait)
		}
		select {
		case batch, ok := <-in:
			wait = firstPoll
			for _, m := range batch {
				l.pass(m)
			}
			if !ok {
				in = nil
				l.catchUp() // Codex may have died before it reported a round
			}
		case <-poll:
			wait = min(2*wait, slowestPoll)
			l.catchUp()
		}
		if len(l.batch) > 0 {
			l.frames <- l.batch
			l.batch = nil
		}
	}
}

func (l *follower) pass(m pipeline.Msg) {
	if f, ok := m.(*pipeline.Frame); ok && f.TurnID != "" {
		l.turnID = f.TurnID
		switch f.Method {
		case codex.ToolCall:
			l.catchUp()
			l.called = true
		case codex.TokenUsage:
			l.owed++
			l.awaitRound()
			l.called, l.done = false, false
		}
	}
	l.batch = append(l.batch, m)
}

// awaitRound puts a round's hidden calls ahead of its update. Codex writes the file
// from a task of its own, which the line can overtake.
func (l *follower) awaitRound() {
	limit, wait := time.After(lagLimit), firstPoll
	for l.catchUp(); l.owed > 0 && !l.lagging; l.catchUp() {
		select {
		case <-time.After(wait):
			wait = min(2*wait, slowestPoll)
		case <-limit:
			l.lagging = true
		case <-l.Exited():
			l.lagging = true
		}
	}
}

// catchUp adds the file's events, up to the last update that the line has had or, if
// none is owed, up to the next.
func (l *follower) catchUp() {
	f := l.file
	for f.read(); len(f.events) > 0 && l.turnID != ""; f.events = f.events[1:] {
		switch e := f.events[0]; {
		case e.method == codex.TokenUsage && l.owed == 0:
			return
		case e.method == codex.TokenUsage:
			if l.owed--; l.owed == 0 {
				f.events = f.events[1:]
				return // what follows belongs after the update
			}
		default:
			l.done = l.done || e.method == codex.RawCompleted && l.owed == 0
			l.batch = append(l.batch, &pipeline.Frame{
				Method: e.method, Params: e.params, ThreadID: f.ThreadID, TurnID: l.turnID, Size: len(e.params),
			})
		}
	}
}
