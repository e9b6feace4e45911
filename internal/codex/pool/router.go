package pool

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// idsPerLane is how many request IDs a lane has. Lane n has those from n times that.
const idsPerLane = 100

// router knows whose each frame is.
type router struct {
	lanes    map[int]*lane
	numbered int              // lanes so far
	threads  map[string]*lane // nil for a thread whose lane is gone
	suspects int              // lanes whose run has returned while their turn may go on

	// early has the frames of threads that no response has named yet.
	early     []earlyFrame
	earlySize int
}

type earlyFrame struct {
	*pipeline.Frame
	lanes int // the highest number of a lane that it can be for
}

func newRouter() router { return router{lanes: map[int]*lane{}, threads: map[string]*lane{}} }

// threadKey ignores case, as Codex does.
func threadKey(id string) string { return strings.ToLower(id) }

func (h *host) route(m pipeline.Msg) {
	switch m := m.(type) {
	case *pipeline.Failure: // of the reader, so the line could have been anyone's
		h.failUnattributed(m)
	case *pipeline.Frame:
		if m.Method == "thread/started" {
			m.ThreadID = wire.Identify(m.Params).Thread.ID
		}
		switch {
		case m.Method == "":
			h.response(m)
		case m.ThreadID != "":
			h.event(m)
		default:
			h.broadcast(m)
		}
	}
}

// broadcast passes on a frame that names no thread. Each run judges it by its own policy.
func (h *host) broadcast(f *pipeline.Frame) {
	forAll := f.Method != wire.RateLimits || limitReached(f.Params)
	for _, l := range h.lanes {
		// An update of the limits tells a run that is being interrupted that it had a stream.
		if forAll || l.awaits(wire.InterruptMethod) {
			l.push(new(*f))
		}
	}
}

func (h *host) response(f *pipeline.Frame) {
	id := wire.ResponseID(f)
	number := id / idsPerLane
	if number < 1 || number > h.numbered {
		h.unattributed("a response to no request")
	} else if l := h.lanes[number]; l != nil {
		l.response(wire.RequestID(id%idsPerLane), f)
	}
}

func (h *host) event(f *pipeline.Frame) {
	l, known := h.threads[threadKey(f.ThreadID)]
	switch {
	case l != nil:
		l.event(f)
	case !known:
		h.early = append(h.early, earlyFrame{f, h.numbered})
		h.earlySize += weight(f)
		h.sortEarly()
	case f.Method == "turn/started" || f.Method == "item/started":
		h.retired = true // a thread that had stopped is at work
	}
}

// claimEarly gives a lane the frames that came before its thread had a name.
func (h *host) claimEarly(l *lane) {
	h.early = slices.DeleteFunc(h.early, func(f earlyFrame) bool {
		mine := h.threads[threadKey(f.ThreadID)] == l
		if mine {
			h.earlySize -= weight(f.Frame)
			l.event(f.Frame)
		}
		return mine
	})
}

// sortEarly fails the process's runs if an early frame can no longer be anyone's.
func (h *host) sortEarly() {
	if len(h.early) == 0 {
		return
	}
	if h.earlySize > backlogLimit {
		h.failUnattributed(pipeline.Failf(fault.MessageTooLarge, "Codex sent more than %d MiB of events before it named their thread", backlogLimit>>20))
	} else {
		for number, l := range h.lanes {
			if number <= h.early[0].lanes && l.awaits(wire.StartThreadMethod) {
				return
			}
		}
		h.unattributed("an event of an unknown thread")
	}
	h.early = nil
	h.earlySize = 0
}

func (h *host) unattributed(what string) {
	h.failUnattributed(pipeline.Failf(fault.OutOfScope, "a shared Codex process sent %s", what))
}

// limitReached reports whether an update of the account's limits tells every run
// something. One follows every round, and would wake every chain on the process.
func limitReached(params []byte) bool {
	type window struct {
		Used float64 `json:"usedPercent"`
	}
	var p struct {
		Limits struct {
			Primary   window `json:"primary"`
			Secondary window `json:"secondary"`
		} `json:"rateLimits"`
	}
	return json.Unmarshal(params, &p) != nil || max(p.Limits.Primary.Used, p.Limits.Secondary.Used) >= 100
}
