package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/ledger/internal/books"
)

// outboxPoll is how often an idle outbox looks for the entries of other processes.
const outboxPoll = time.Second

// The outbox is the goroutine that publishes a store's closed entries. It claims a
// few at a time, so the processes of a fleet share them out.
type outbox struct {
	*Ledger
	publishers []message.Publisher
	woken      chan struct{}

	// Guarded by mu.
	draining bool // the last bill is stored, so stop when no more can be published
	ended    bool
}

func (o *outbox) run(ctx context.Context) {
	defer func() {
		o.lock()
		defer o.mu.Unlock()
		o.ended = true
		o.changed.Broadcast()
	}()
	for pauses := newBackOff(); ctx.Err() == nil; {
		o.lock()
		last := o.draining
		o.mu.Unlock()

		published, err := o.publishSome(ctx)
		switch {
		case published > 0:
			pauses.Reset()
		case last:
			return
		case err != nil:
			o.report(slog.LevelWarn, "ledger: publish failed, trying again", "error", err)
			pause(ctx, pauses)
		default:
			select {
			case <-o.woken:
			case <-time.After(outboxPoll):
			case <-ctx.Done():
			}
		}
	}
}

// publishSome tries each entry of one claim once, so that a bill which the broker
// refuses holds up no other. The error is the last.
func (o *outbox) publishSome(ctx context.Context) (published int, err error) {
	var claim books.Claim
	began := time.Now()
	if err := o.update(ctx, func(tx *books.Tx) (err error) {
		claim, err = tx.Claim(time.Now(), time.Now().Add(o.lease))
		return err
	}); err != nil || len(claim.Keys) == 0 {
		return 0, err
	}

	var taken, refused []string
	for i, key := range claim.Keys {
		if failure := o.send(claim.Events[i]); failure != nil {
			refused, err = append(refused, key), fmt.Errorf("event %s: %w", key, failure)
		} else {
			taken = append(taken, key)
		}
		// The claim is given back well before another process may take it over.
		if ctx.Err() != nil || time.Since(began) > o.lease/2 {
			break
		}
	}
	// If this fails, the claim runs out and the entries are published again.
	return len(taken), errors.Join(err, o.update(ctx, func(tx *books.Tx) error {
		return tx.Settle(claim, taken, refused, time.Now())
	}))
}

func (o *outbox) send(stored []byte) (err error) {
	var e Event
	if err := e.UnmarshalJSON(stored); err != nil {
		return err
	}
	for _, pub := range o.publishers {
		err = errors.Join(err, send(pub, e))
	}
	return err
}
