package timeout

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestItExpiresAsAnyTimeoutDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := With(t.Context(), 2500*time.Millisecond)
		defer cancel()
		derived, cancelDerived := context.WithCancel(ctx)
		defer cancelDerived()
		<-derived.Done()
		testenv.Equal(t, "the time", time.Since(began), 2500*time.Millisecond)
		for _, err := range []error{ctx.Err(), derived.Err(), context.Cause(ctx), context.Cause(derived)} {
			testenv.Equal(t, "the error", err, context.DeadlineExceeded)
		}
	})
}

func TestItFollowsItsParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("enough")
		parent, stop := context.WithTimeoutCause(t.Context(), time.Second, cause)
		defer stop()
		ctx, cancel := With(parent, time.Hour)
		defer cancel()
		deadline, _ := ctx.Deadline()
		testenv.Equal(t, "the deadline", time.Until(deadline), time.Second)
		<-ctx.Done()
		testenv.Equal(t, "the error", ctx.Err(), context.DeadlineExceeded)
		testenv.Equal(t, "the cause", context.Cause(ctx), cause)
	})
}

func TestTimeInWhichTheProcessWasStoppedDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := With(t.Context(), time.Minute)
		defer cancel()
		c := ctx.(*clock)
		testenv.Equal(t, "left after a slow step", c.advance(time.Now().Add(2*time.Second)), 58*time.Second)
		testenv.Equal(t, "left after a stop", c.advance(time.Now().Add(time.Hour)), 58*time.Second)
	})
}
