package direct

import (
	"log/slog"
	"testing"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

// A wordDecoder reads frames that are only a name.
type wordDecoder struct{ Decoder }

func (wordDecoder) Frame(f *pipeline.Frame, r *Response) {
	switch f.Method {
	case "output":
		r.Progress()
	case "limit":
		r.End(Ending{Problem: &Problem{Complaint: fault.Complaint{Reason: fault.RateLimit}, Free: true}})
	case "cut":
		r.End(Ending{Problem: &Problem{Mended: true}, Tokens: &pipeline.Tokens{}})
	}
}

func newDialect() *dialect {
	return &dialect{transport: &Transport{Server: &Server{}}, policy: &pipeline.Policy{Log: slog.New(slog.DiscardHandler)}}
}

// play reports whether a request with these frames is to be sent again.
func play(d *dialect, frames ...string) (again bool) {
	emit := func(m pipeline.Msg) {
		_, isResend := m.(resend)
		again = again || isResend
	}
	d.Translate(&request{decoder: wordDecoder{}, began: time.Now().Add(time.Second)}, emit)
	for _, name := range frames {
		d.Translate(&pipeline.Frame{Method: name}, emit)
	}
	return again
}

func TestThePaceFollowsWhatAStreamSays(t *testing.T) {
	t.Parallel()
	d := newDialect()
	play(d, "created", "limit")
	testenv.Equal(t, "the gap after a limit", d.transport.pace.gap, leastGap)
	play(d, "created", "output", "output")
	testenv.Equal(t, "and after output", d.transport.pace.gap, leastGap*7/8)
}

func TestALimitAfterOutputIsNotSentAgain(t *testing.T) {
	t.Parallel()
	testenv.Equal(t, "before output", play(newDialect(), "limit"), true)
	testenv.Equal(t, "after it", play(newDialect(), "output", "limit"), false)
}

func TestACutResponseIsPaidForAgainOnlyOnce(t *testing.T) {
	t.Parallel()
	d := newDialect()
	testenv.Equal(t, "the first", play(d, "cut"), true)
	testenv.Equal(t, "the second", play(d, "cut"), false)
}
