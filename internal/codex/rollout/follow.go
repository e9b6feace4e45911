package rollout

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// The file is polled only while something is due in it. That is the end of a response
// with an unanswered call, of which Codex says nothing, or a round that has come on the line.
const (
	firstPoll   = time.Millisecond
	slowestPoll = 32 * time.Millisecond
)

// lagLimit is how long the line is held back for a file that is behind it.
const lagLimit = time.Second

// EndOfFile is the last message of a connection that follows a conversation.
type EndOfFile struct{}

// update marks the place in the file of a usage update, which is on the line too.
type update struct{}

// eventOf returns a [wire.ProviderItem], a [pipeline.Counts], an update or nil.
func eventOf(r record[jsontext.Value]) pipeline.Msg {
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
	if json.Unmarshal(r.Payload, &p) != nil {
		return nil
	}
	switch {
	case r.Type == itemRecord && strings.Contains(p.Type, "_call"):
		return wire.ParseItem(r.Payload)
	case r.Type == "token_usage_record":
		u := p.Usage
		counts := ledger.Counts{Input: u.Input, Cached: u.Cached, CacheWrite: u.CacheWrite, Output: u.Output, Reasoning: u.Reasoning}
		return pipeline.Counts{Tokens: &pipeline.Tokens{Counts: counts, Sum: u.Total}}
	case p.Type == "token_count" && p.Info != nil:
		return update{}
	}
	return nil
}

// follow returns conn with the raw events that the file has. For a conversation, it has
// the items too.
func follow(conn pipeline.Connection, file *tail, isConversation bool) pipeline.Connection {
	l := &follower{Connection: conn, file: file, isConversation: isConversation, frames: make(chan []pipeline.Msg)}
	go l.run() // whoever drains the frames has waited for it
	return l
}

type follower struct {
	pipeline.Connection
	file           *tail
	isConversation bool
	turnID         string // of a stored thread's new turn; the totals of others are replays

	frames chan []pipeline.Msg
	batch  []pipeline.Msg
	events []pipeline.Msg // read from the file, and not yet due

	// Each usage update is both in the file and on the line, which keeps the two in
	// step. owed is how many have come on the line and are yet to be met in the file.
	owed    int
	lagging bool // the file has been waited for in vain, and is not again
	called  bool // the response in progress has a call
	ended   bool // and the file has told of its end
}

func (l *follower) Frames() <-chan []pipeline.Msg { return l.frames }

func (l *follower) run() {
	defer close(l.frames)
	wait := firstPoll
	for in := l.Connection.Frames(); in != nil; {
		var poll <-chan time.Time
		if l.called && !l.ended || l.owed > 0 {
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
			if !ok && l.isConversation {
				l.batch = append(l.batch, EndOfFile{})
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
	f, isFrame := m.(*pipeline.Frame)
	if isFrame && (f.Method == "turn/started" || isResponse(f, wire.TurnID)) {
		l.turnID = cmp.Or(wire.Identify(f.Params).Turn.ID, wire.Identify(f.Result).Turn.ID)
	}
	if isFrame && (l.isConversation || f.TurnID == l.turnID) {
		switch f.Method {
		case wire.ToolCall:
			l.catchUp()
			l.called = true
		case wire.TokenUsage:
			l.owed++
			l.awaitRound()
			l.called = false
			l.ended = false
		}
	}
	l.batch = append(l.batch, m)
}

func isResponse(f *pipeline.Frame, id wire.RequestID) bool {
	return f.Method == "" && wire.ResponseID(f) == int(id)
}

// awaitRound puts a round's hidden calls ahead of its update. Codex writes the file
// from a task of its own, which the line can overtake.
func (l *follower) awaitRound() {
	limit := time.After(lagLimit)
	wait := firstPoll
	l.catchUp()
	for l.owed > 0 && !l.lagging {
		select {
		case <-time.After(wait):
			wait = min(2*wait, slowestPoll)
		case <-limit:
			l.lagging = true
		case <-l.Exited():
			l.lagging = true
		}
		l.catchUp()
	}
}

// catchUp adds the file's events up to the last update that the line has had. If none
// is owed, it adds them up to the next.
func (l *follower) catchUp() {
	l.read()
	for len(l.events) > 0 {
		event := l.events[0]
		_, isUpdate := event.(update)
		if isUpdate && l.owed == 0 {
			return
		}
		l.events = l.events[1:]
		if !isUpdate {
			_, isEnd := event.(pipeline.Counts)
			l.ended = l.ended || isEnd && l.owed == 0
			l.batch = append(l.batch, event)
			continue
		}
		l.owed--
		if l.owed == 0 {
			return // what follows belongs after the update
		}
	}
}

func (l *follower) read() {
	for _, r := range l.file.read() {
		if r.Type == itemRecord && l.isConversation {
			if item, ok := decodeItem(r.Payload); ok {
				l.batch = append(l.batch, pipeline.Item{Item: item})
			}
		}
		if event := eventOf(r); event != nil {
			l.events = append(l.events, event)
		}
	}
}
