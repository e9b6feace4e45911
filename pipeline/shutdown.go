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

const (
	// pauseWait is how long a paused run lets the provider finish its response. Nothing
	// has gone wrong, so the model may well be writing further calls.
	pauseWait = 10 * time.Second
	// echoWait is how long a hurried run waits for Codex to take a reply.
	echoWait = 200 * time.Millisecond
)

// shutdown is the clock of the phases.
type shutdown struct {
	phase   phase
	begin   func(phase) // does what a phase starts with
	timer   *time.Timer // fires when the phase has had its time
	hurried bool        // the context has ended
	replied bool        // and Codex had yet to take a reply then
	paused  bool        // the consumer has ended the run, or it has its result
	blind   bool        // and no event will say when the provider has finished
	brief   bool        // the failure is provisional
}

func newShutdown(begin func(phase)) *shutdown {
	s := &shutdown{begin: begin, timer: time.NewTimer(time.Hour)}
	s.arm()
	return s
}

// enter moves on to phase p, unless the run is there or further already.
func (s *shutdown) enter(p phase) {
	if p > s.phase {
		s.phase = p
		s.arm()
		s.begin(p)
	}
}

func (s *shutdown) next() { s.enter(s.phase + 1) }

func (s *shutdown) hurry(replied bool) {
	s.hurried, s.replied = true, replied
	s.arm()
}

func (s *shutdown) arm() {
	wait, bounded := patience[s.phase]
	switch {
	case !bounded:
		s.timer.Stop()
	case s.phase == settling && s.replied:
		s.timer.Reset(echoWait)
	case s.hurried:
		s.timer.Reset(wait.hurried)
	case s.phase == settling && s.brief:
		s.timer.Reset(explanationWait)
	case s.paused && (s.phase == settling && !s.blind || s.phase == interrupting):
		s.timer.Reset(pauseWait)
	default:
		s.timer.Reset(wait.usual)
	}
}

func (f *final) begin(p phase) {
	f.consumer.stop()
	switch scope := f.out.Scope; p {
	case settling:
		f.settle()
	case interrupting:
		if scope.TurnID == "" || f.between {
			f.shutdown.next()
			return
		}
		f.write(Write{Line: codex.Interrupt(scope.ThreadID, scope.TurnID)})
	case closing:
		f.writer.close()
	case killed:
		f.chain.Line.Kill()
	case abandoned:
		f.chain.Line.CloseOutput()
	}
}

// settle ends the settling phase if there is nothing to wait for. After a
// provider's error Codex ends the turn by itself. An interrupt can overtake a reply,
// and the thread would then say that the call was canceled.
func (f *final) settle() {
	if f.shutdown.phase != settling || f.out.Bill.Awaiting || f.unechoed > 0 {
		return
	}
	if failure := f.verdict.failure; failure == nil || !failure.Provisional && failure.Provider == nil {
		f.shutdown.next()
	}
}
