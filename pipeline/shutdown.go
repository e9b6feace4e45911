package pipeline

import (
	"time"

	"github.com/codex-terra/terra/internal/codex"
)

// A phase is a step on the way to a dead process. A run only moves forward.
//
// Killing at once would lose a round that is already paid for: Codex reports it
// only after the tool call is answered or the turn is interrupted. Answering
// would buy another round, and interrupting too early discards the report.
type phase int

const (
	running      phase = iota
	settling           // waiting for the provider to finish the round
	interrupting       // turn/interrupt is sent; waiting for the usage and the turn's end
	closing            // standard input is closed; waiting for the exit
	killed             // waiting for the output to drain
	abandoned          // something outside the tree keeps writing; reading has stopped
)

// patience is how long each phase may last: as a rule, and once the context has
// ended. The second column adds up to what a canceled call can take to kill.
var patience = map[phase]struct{ usual, hurried time.Duration }{
	settling:     {2 * time.Second, 100 * time.Millisecond},
	interrupting: {2 * time.Second, 150 * time.Millisecond},
	closing:      {2 * time.Second, 50 * time.Millisecond},
	killed:       {2 * time.Second, 100 * time.Millisecond},
}

// explanationWait is how long a provisional failure waits for the provider
// error that would explain it. Codex sends the two together.
const explanationWait = 100 * time.Millisecond

// enter moves on to phase p, unless the run is there or further already.
func (f *final) enter(p phase) {
	if p <= f.phase {
		return
	}
	if f.phase == running && f.Stream != nil {
		f.Stream.stop()
	}
	f.phase = p
	f.arm()

	switch scope := f.out.Scope; p {
	case settling:
		f.settle()
	case interrupting:
		if scope.TurnID == "" {
			f.enter(closing)
			return
		}
		f.write(Write{Line: codex.Interrupt(scope.ThreadID, scope.TurnID)})
	case closing:
		f.writer.close()
	case killed:
		f.Process.Kill()
	case abandoned:
		f.Process.CloseOutput()
	}
}

// settle ends the settling phase if there is nothing to wait for. After a
// provider's error Codex ends the turn by itself.
func (f *final) settle() {
	if f.phase != settling {
		return
	}
	if failure := f.out.Failure; !f.out.Bill.Awaiting && !failure.Provisional && failure.Provider == nil {
		f.enter(interrupting)
	}
}

func (f *final) hurry() {
	f.hurried = true
	f.arm()
}

func (f *final) arm() {
	wait, bounded := patience[f.phase]
	switch {
	case !bounded:
		f.timer.Stop()
	case f.hurried:
		f.timer.Reset(wait.hurried)
	case f.phase == settling && f.out.Failure.Provisional:
		f.timer.Reset(explanationWait)
	default:
		f.timer.Reset(wait.usual)
	}
}
