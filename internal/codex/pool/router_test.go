package pool

import (
	"testing"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func TestAThreadThatWorksAfterItsRunRetiresTheProcess(t *testing.T) {
	for method, retires := range map[string]bool{"turn/started": true, "item/started": true, "thread/status/changed": false} {
		h := newHost(New(Limits{}), Request{})
		l := newTestLane(t, h)
		l.locked(func() {
			l.name("T")
			l.forget()
			h.route(&pipeline.Frame{Method: method, ThreadID: "t"})
		})
		testenv.Equal(t, method, h.retired, retires)
	}
}

func TestOutputThatIsNoRunsBlamesOnlyALoneRun(t *testing.T) {
	for runs, want := range map[int]fault.Reason{1: fault.MessageTooLarge, 2: fault.ProcessFailed} {
		h := newHost(New(Limits{}), Request{})
		close(h.ready)
		var l *lane
		for range runs {
			l = newTestLane(t, h)
		}
		<-l.frames // Begin
		l.locked(func() { h.route(pipeline.Failf(fault.MessageTooLarge, "")) })
		testenv.Equal(t, "the reason", (<-l.frames)[0].(*pipeline.Failure).Reason, want)
	}
}

func TestAResponseToNoRunsRequestFailsTheRun(t *testing.T) {
	h := newHost(New(Limits{}), Request{})
	close(h.ready)
	l := newTestLane(t, h)
	<-l.frames // Begin
	l.locked(func() { h.route(&pipeline.Frame{ID: []byte("99999")}) })
	testenv.Equal(t, "the reason", (<-l.frames)[0].(*pipeline.Failure).Reason, fault.OutOfScope)
}
