package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Consume counts the events that sub delivers on [Topic], so that totals and
// budgets cover a whole fleet. Given a subscriber that replays its stream, it
// rebuilds them after a restart. It blocks until ctx ends or sub closes, and
// then returns nil.
//
// Each event ID counts once, whether it was recorded here, redelivered or both.
// For that the ledger remembers every ID from now on, about 100 bytes each, and
// Consume fails if events have already left the window of [Ledger.Events].
// Consumed events are not published again.
//
// With a store, the events go there instead, and each is acked once it is durable.
// Nothing is remembered, Consume may start at any time, and it waits out a failure
// of the store.
//
// A message that is not an event is logged and skipped. An event in a newer
// format is nacked and ends Consume with an error, because skipping it would
// make the totals wrong.
func (l *Ledger) Consume(ctx context.Context, sub message.Subscriber) error {
	l.lock()
	tooLate := l.forgotten && l.store == nil
	l.consuming = !tooLate && l.store == nil
	l.mu.Unlock()
	if tooLate {
		return errors.New("ledger: Consume must start before events leave the window, or they could count twice")
	}

	ctx, unsubscribe := context.WithCancel(ctx)
	defer unsubscribe()
	messages, err := sub.Subscribe(ctx, Topic)
	if err != nil {
		return fmt.Errorf("ledger: subscribe to %s: %w", Topic, err)
	}
	for msg := range messages {
		switch e, err := Decode(msg); {
		case errors.Is(err, errNewerFormat):
			msg.Nack()
			return err
		case err != nil:
			l.report(slog.LevelError, "ledger: skipped a message that is not an event", "message", msg.UUID)
		case l.store == nil:
			l.lock()
			l.count(e)
			l.mu.Unlock()
		default:
			if err := l.importEvent(ctx, e); err != nil {
				msg.Nack()
				if ctx.Err() != nil {
					return nil
				}
				return err
			}
		}
		msg.Ack()
	}
	return nil
}

// importEvent tries until e is in the store, ctx ends or the store is closed.
func (l *Ledger) importEvent(ctx context.Context, e Event) error {
	for pauses := newBackOff(); ; {
		b := &batch{keeper: l.keeper, ends: []*change{{event: e, imported: true}}}
		err := l.update(ctx, b.write)
		if err == nil {
			l.lock()
			defer l.mu.Unlock()
			l.announce(b)
			return nil
		}
		select {
		case <-l.store.Closed():
			return storeError(ctx, books.ErrClosed)
		default:
		}
		if !pause(ctx, pauses) {
			return ctx.Err()
		}
		l.report(slog.LevelWarn, "ledger: could not store a consumed event, trying again", "event", e.ID, "error", err)
	}
}
