package fakeserver

import (
	"encoding/json"
	"slices"
	"strconv"
)

// pastTurn is what Codex keeps of a turn of a stored thread.
type pastTurn struct {
	ID, Status string
	Error      json.RawMessage
	Items      []json.RawMessage // the user's message, and the answer

	Overflowed  bool
	Total, Last Usage // the thread's, before the turn
}

// remember changes the record of the turn in progress.
func (s *appServer) remember(change func(*pastTurn)) {
	if s.file != "" || s.thread.Ephemeral {
		return
	}
	if n := len(s.thread.Turns); n == 0 || s.thread.Turns[n-1].ID != s.turnID {
		s.thread.Turns = append(s.thread.Turns, pastTurn{ID: s.turnID, Status: "interrupted", Total: s.thread.Total, Last: s.thread.Last})
	}
	change(&s.thread.Turns[len(s.thread.Turns)-1])
	s.save()
}

type pageRequest struct {
	Limit             int
	Cursor, ItemsView string
}

// page lists turns, latest first.
func (s *appServer) page(p pageRequest) object {
	skip, _ := strconv.Atoi(p.Cursor)
	page := object{"nextCursor": nil}
	data := []object{}
	for _, t := range slices.Backward(s.thread.Turns[:max(0, len(s.thread.Turns)-skip)]) {
		if len(data) == p.Limit {
			page["nextCursor"] = strconv.Itoa(skip + p.Limit)
			break
		}
		items := []json.RawMessage{}
		if p.ItemsView != "notLoaded" {
			items = append(items, t.Items...)
		}
		data = append(data, object{"id": t.ID, "status": t.Status, "error": t.Error, "items": items})
	}
	page["data"] = data
	return page
}

func (s *appServer) listTurns(m incoming) {
	var p pageRequest
	check(json.Unmarshal(m.Params, &p))
	s.respond(m, s.page(p))
}

func (s *appServer) revert(m incoming) {
	var p struct{ BeforeTurnID string }
	check(json.Unmarshal(m.Params, &p))
	at := slices.IndexFunc(s.thread.Turns, func(t pastTurn) bool { return t.ID == p.BeforeTurnID })
	if at < 0 {
		s.refuse(m, "turn not found: "+p.BeforeTurnID)
		return
	}
	t := &s.thread
	t.Total = t.Turns[at].Total
	t.Last = t.Turns[at].Last
	t.Turns = t.Turns[:at]
	s.save()
	s.respond(m, object{"thread": s.describeThread()})
	s.notify("thread/reverted", object{"threadId": s.threadID})
}

// overflowed reports whether Codex would now compact the thread, whatever its settings.
func (s *appServer) overflowed() bool {
	return slices.ContainsFunc(s.thread.Turns, func(t pastTurn) bool { return t.Overflowed })
}
