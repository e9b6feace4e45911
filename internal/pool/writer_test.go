package pool

import (
	"fmt"
	"testing"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A host without a process: the test is its writer and its Codex.
func TestOnlySoManyRequestsAreUnanswered(t *testing.T) {
	h := newHost(New(Limits{}), Request{})
	ask := func(lanes int, method string) {
		for range lanes {
			l := h.newLane()
			t.Cleanup(func() {
				l.locked(l.detach)
				for range l.frames { // its pump ends once it is drained
				}
			})
			l.locked(func() { l.send(l.Address(fmt.Appendf(nil, `{"id":1,"method":%q}`, method))) })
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
	ask(70, codex.InterruptMethod)
	testenv.Equal(t, "of interrupts", written(), 64)
	h.stopping = true
	testenv.Equal(t, "before the input is closed", written(), 6+6)
}
