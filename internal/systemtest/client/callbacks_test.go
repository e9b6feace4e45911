package client_test

import (
	"context"
	"log/slog"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// A hook is a log handler that calls itself for every record.
type hook func()

func (hook) Enabled(context.Context, slog.Level) bool    { return true }
func (h hook) Handle(context.Context, slog.Record) error { h(); return nil }
func (h hook) WithAttrs([]slog.Attr) slog.Handler        { h(); return h }
func (h hook) WithGroup(string) slog.Handler             { return h }

var accidents = map[string]func(){"panics": func() { panic("accident") }, "exits": runtime.Goexit}

func TestABrokenLoggerOrObserverCostsNothing(t *testing.T) {
	t.Parallel()
	observer := func(begin func(), end func(*ledger.Event, error)) terra.Observer {
		return func(context.Context, terra.Operation) (context.Context, func(*ledger.Event, error)) {
			begin()
			return nil, end
		}
	}
	for how, accident := range accidents {
		for what, install := range map[string]func(*terra.Config){
			"the log handler":      func(c *terra.Config) { c.Logger = slog.New(hook(accident)) },
			"the observer":         func(c *terra.Config) { c.Observer = observer(accident, nil) },
			"the end function":     func(c *terra.Config) { c.Observer = observer(func() {}, func(*ledger.Event, error) { accident() }) },
			"nothing, but is nil;": func(c *terra.Config) { c.Observer = observer(func() {}, nil) },
		} {
			t.Run(what+" "+how, func(t *testing.T) {
				r := rig.OnFake(t, rig.Happy)
				install(&r.Config)
				r.MustRun(rig.Report)
				r.MustTurn(rig.WithTools, nil)
				testenv.Equal(t, "cents", rig.Cents(r.Ledger.Totals()), "0.57")
			})
		}
	}
}

// whileDecoding is called by the UnmarshalJSON of a treacherous value.
var whileDecoding func()

type treacherous struct {
	City string `json:"city"`
}

func (*treacherous) UnmarshalJSON([]byte) error { whileDecoding(); return nil }

func extractTreacherous(ctx context.Context, r *rig.Rig) error {
	_, err := terra.Extract[treacherous](ctx, r.Client(), terra.Extraction{})
	return err
}

var recordsACity = rig.Rounds(fake.Call("record", `{"city":"Oslo"}`), rig.Hang)

// It is not parallel, because it shares whileDecoding with the next test.
func TestADecoderThatExitsFailsOnlyItsRun(t *testing.T) {
	r := rig.OnFake(t, recordsACity)
	whileDecoding = runtime.Goexit
	e := rig.WantError(t, extractTreacherous(t.Context(), r), terra.Unavailable, terra.ReasonInternal)
	testenv.Equal(t, "cents", rig.Cents(e.Usage), rig.CallCents)
}

func TestABlockedCallbackHoldsOnlyTheReturn(t *testing.T) {
	t.Parallel()
	for _, blocked := range []string{"log handler", "decoder"} {
		t.Run(blocked, func(t *testing.T) {
			r := rig.OnFake(t, recordsACity)
			release := make(chan struct{})
			var decoding atomic.Bool
			whileDecoding = func() {
				if decoding.Store(true); blocked == "decoder" {
					<-release
				}
			}
			if blocked == "log handler" {
				r.Logger = slog.New(hook(func() { <-release }))
			}
			ctx, expire := rig.Expirable(t)
			result := make(chan error)
			go func() { result <- extractTreacherous(ctx, r) }()

			rig.WaitUntil(t, decoding.Load)
			expire()
			testenv.Equal(t, "Shutdown", r.Ledger.Shutdown(t.Context()), nil)
			testenv.Equal(t, "cents", rig.Cents(r.Bill().Usage), rig.CallCents)
			testenv.Equal(t, "processes", len(testenv.Processes(r.Marker)), 0)
			close(release)
			rig.WantError(t, <-result, terra.Timeout, terra.ReasonTimeout)
		})
	}
}
