package agent

import (
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/pipeline"
)

// limit returns a stage that fails the run at the first call beyond most. A call is
// counted when it is announced, which hidden ones are too, or else at its request.
func limit(most int) pipeline.Stage {
	calls := 0
	unpaired := map[string]int{} // announcements less requests, by call ID
	return func(m pipeline.Msg, emit func(pipeline.Msg)) {
		isNew := false
		switch m := m.(type) {
		case flow.Announced:
			unpaired[m.CallID]++
			isNew = unpaired[m.CallID] > 0
		case *pipeline.Call:
			unpaired[m.ID]--
			isNew = unpaired[m.ID] < 0
		}
		if isNew {
			if calls++; calls > most {
				emit(pipeline.Failf(fault.TooManyCalls, "the model made more than the %d calls that Agent.MaxCalls allows", most))
			}
		}
		emit(m)
	}
}
