package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// Consume adds the bills that sub delivers on [Topic] to the books, so that they cover
// a whole fleet. Given a subscriber that replays its stream, it rebuilds them after a
// restart. It blocks until ctx ends or sub closes, and then returns nil.
//
// Each ID counts once, whether it was recorded here, redelivered or both. A bill is
// acked once it is in the books, and is not published again. Without a store the ledger
// must remember every ID from now on, about 100 bytes each, and Consume fails if a bill
// has already left the window of [Ledger.Events].
//
// A message that is not an event is logged and skipped. An event in a newer
// format is nacked and ends Consume with an error, because skipping it would
// make the totals wrong.
func (l *Ledger) Consume(ctx context.Context, sub message.Subscriber) error {
	if l.writer == nil && !l.memory.KeepIDs() {
		return errors.New("ledger: Consume must start before events leave the window, or they could count twice")
	}
	ctx, unsubscribe := context.WithCancel(ctx)
	defer unsubscribe()
	messages, err := sub.Subscribe(ctx, Topic)
	if err != nil {
		return fmt.Errorf("ledger: subscribe to %s: %w", Topic, err)
	}
	for msg := range messages {
		e, err := Decode(msg)
		switch {
		case errors.Is(err, errNewerFormat):
			msg.Nack()
			return err
		case err != nil:
			l.report(slog.LevelError, "ledger: skipped a message that is not an event", "message", msg.UUID)
		case !l.importBill(ctx, &e):
			msg.Nack()
			if ctx.Err() != nil {
				return nil
			}
			return storeError(ctx, books.ErrClosed)
		}
		msg.Ack()
	}
	return nil
}

// importBill reports whether bill got into the books before ctx or the writer ended.
func (l *Ledger) importBill(ctx context.Context, bill *Event) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := &ending{bill: bill, imported: true}
	l.endings = append(l.endings, end)
	l.write()
	l.await(ctx, func() bool { return end.done || l.stopped })
	return end.done
}
