package pool

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newTestLane(t *testing.T, h *host) *lane {
	h.runs++
	l := h.newLane()
	t.Cleanup(func() {
		l.locked(l.detach)
		for range l.frames { // its pump ends once it is drained
		}
	})
	return l
}

// recorder is a process's line that keeps what is written, and calls during at each write.
type recorder struct {
	wire.Line
	written strings.Builder
	during  func()
}

func (r *recorder) Write(_ wire.Message, line []byte) error {
	r.written.Write(line)
	r.during()
	return nil
}

func TestALongLineOfARunThatHasLeftEndsBroken(t *testing.T) {
	long := `{"text":"` + strings.Repeat("x", atomicWrite) + `"}` + "\n"
	for leaves, ending := range map[bool]string{false: `x"}` + "\n", true: `x"` + "\n"} {
		h := newHost(New(Limits{}), Request{})
		sent := h.post([]byte(long), nil)
		line := &recorder{during: func() { sent.withdrawn = leaves }}
		h.line = line
		testenv.Equal(t, "the write", h.deliver(h.next()), nil)
		testenv.Equal(t, "its end", line.written.String()[atomicWrite+len(`{"text":"`)-1:], ending)
		testenv.Equal(t, "Codex acts on it", sent.committed, !leaves)
	}
}

// A host without a process: the test is its writer and its Codex.
func TestOnlySoManyRequestsAreUnanswered(t *testing.T) {
	h := newHost(New(Limits{}), Request{})
	ask := func(lanes int, method string) {
		for range lanes {
			l := newTestLane(t, h)
			m := wire.Message{ID: 1, Method: method}
			l.locked(func() { l.send(m, m.Line(l.Offset())) })
		}
	}
	answer := func(lane int, f pipeline.Frame) { h.lanes[lane].locked(func() { h.lanes[lane].response(1, &f) }) }
	written := func() (n int) {
		for ; h.due() >= 0; n++ {
			h.next()
		}
		return n
	}

	ask(40, "config/read")
	testenv.Equal(t, "of a burst", written(), 32)
	answer(1, pipeline.Frame{Result: []byte("{}")})
	testenv.Equal(t, "after a response", written(), 1)
	h.lanes[2].locked(h.lanes[2].forget)
	testenv.Equal(t, "after a lane is given up", written(), 1)

	h.post([]byte(`{"id":0,"result":{}}`), nil)
	testenv.Equal(t, "of replies to calls", written(), 1)
	ask(70, wire.InterruptMethod)
	testenv.Equal(t, "of interrupts", written(), 64)
	h.stopping = true
	testenv.Equal(t, "before the input is closed", written(), 6+6)
}
