package integration

import (
	"context"
	"fmt"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/codex-terra/terra/ledger"
)

// feed gives book the fleet's bills until ctx ends. It closes caughtUp once book has
// those that the stream held at the call: a job taken before then could run past a
// budget that is spent.
func (j *JetStream) feed(ctx context.Context, book *ledger.Ledger, caughtUp chan<- struct{}) error {
	js, err := jetstream.New(j.conn)
	if err != nil {
		return err
	}
	stream, err := js.Stream(ctx, StreamName(ledger.Topic))
	if err != nil {
		return fmt.Errorf("count the fleet's bills: %w", err)
	}
	return book.Consume(ctx, backlog{j.Replay, stream.CachedInfo().State.Msgs, caughtUp})
}

// backlog serves one subscription, and closes done when its first messages are acked.
type backlog struct {
	message.Subscriber
	size uint64
	done chan<- struct{}
}

func (b backlog) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	in, err := b.Subscriber.Subscribe(ctx, topic)
	if err != nil {
		return nil, err
	}
	out := make(chan *message.Message)
	go func() {
		defer close(out)
		for range b.size {
			if !pass(ctx, in, out) {
				return
			}
		}
		close(b.done)
		relay(ctx, in, out)
	}()
	return out, nil
}

// pass hands on one message, and reports whether it was acked.
func pass(ctx context.Context, in <-chan *message.Message, out chan<- *message.Message) bool {
	msg, ok := <-in
	if !ok {
		return false
	}
	select {
	case out <- msg:
	case <-ctx.Done():
		msg.Ack()
		return false
	}
	select {
	case <-msg.Acked():
		return true
	case <-ctx.Done():
		return false
	}
}
