package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/ThreeDotsLabs/watermill/message"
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
// A message that is not an event is logged and skipped. An event in a newer
// format is nacked and ends Consume with an error, because skipping it would
// make the totals wrong.
func (l *Ledger) Consume(ctx context.Context, sub message.Subscriber) error {
	l.mu.Lock()
	tooLate := l.forgotten
	l.consuming = !tooLate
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
			l.log.Error("ledger: skipped a message that is not an event", "message", msg.UUID)
		default:
			l.mu.Lock()
			l.count(e)
			l.mu.Unlock()
		}
		msg.Ack()
	}
	return nil
}
