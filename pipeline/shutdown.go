package pipeline

import "time"

// A phase is a step on the way to a closed connection. A run only moves forward.
//
// Killing at once would lose a round that is already paid for: Codex reports it
// only after the tool call is answered or the turn is interrupted. Answering
// would buy another round, and interrupting too early discards the report.
type phase int

const (
	running      phase = iota
	settling           // waiting for the provider to finish the round
	interrupting       // the interrupt is sent; waiting for the usage and the turn's end
	closing            // the input is closed; waiting for the exit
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
	phase phase
	begin func(phase) // does what a phase starts with
	timer *time.Timer // fires when the phase has had its time; nil while the run is running

	hurried bool // the context has ended
	replied bool // and the transport had yet to take a reply then
	paused  bool // the consumer has ended the run, or it has its result
	blind   bool // and no message will say when the provider has finished
	brief   bool // the failure is provisional
}

func newShutdown(begin func(phase)) *shutdown { return &shutdown{begin: begin} }

// enter moves on to phase p, unless the run is there or further already.
func (s *shutdown) enter(p phase) {
	if p > s.phase {
		s.phase = p
		s.startTimer()
		s.begin(p)
	}
}

func (s *shutdown) next() { s.enter(s.phase + 1) }

func (s *shutdown) hurry(replied bool) {
	s.hurried = true
	s.replied = replied
	s.startTimer()
}

func (s *shutdown) expiry() <-chan time.Time {
	if s.timer == nil {
		return nil
	}
	return s.timer.C
}

func (s *shutdown) startTimer() {
	s.stopTimer()
	if _, bounded := patience[s.phase]; bounded {
		s.timer = time.NewTimer(s.wait())
	}
}

func (s *shutdown) stopTimer() {
	if s.timer != nil {
		s.timer.Stop()
	}
}

func (s *shutdown) wait() time.Duration {
	isSettling := s.phase == settling
	switch {
	case isSettling && s.replied:
		return echoWait
	case s.hurried:
		return patience[s.phase].hurried
	case isSettling && s.brief:
		return explanationWait
	case s.paused && (isSettling && !s.blind || s.phase == interrupting):
		return pauseWait
	}
	return patience[s.phase].usual
}

func (f *final) beginPhase(p phase) {
	f.outbox.stop()
	switch p {
	case settling:
		f.settle()
	case interrupting:
		scope := f.out.Scope
		if scope.TurnID == "" || f.betweenTurns {
			f.shutdown.next()
			return
		}
		f.write(Interrupt{scope.ThreadID, scope.TurnID})
	case closing:
		f.writer.close()
	case killed:
		f.conn.Kill()
	case abandoned:
		f.conn.CloseOutput()
	}
}

// settle ends the settling phase if there is nothing to wait for. After a
// provider's error the transport ends the turn by itself. An interrupt can overtake
// a reply, and the thread would then say that the call was canceled.
func (f *final) settle() {
	if f.shutdown.phase != settling || f.out.Bill.Awaiting || f.unechoed > 0 {
		return
	}
	failure := f.out.Failure
	if failure == nil || !failure.Provisional && failure.Provider == nil {
		f.shutdown.next()
	}
}
