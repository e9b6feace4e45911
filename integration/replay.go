package integration

import (
	"context"

	"github.com/ThreeDotsLabs/watermill/message"
)

// replay lets a reader leave in mid-stream. In watermill-nats 2.1.3 that panics:
// the end of a subscription's context closes a channel that the next delivery then
// sends on. So the real subscription lasts as long as the connection, and what its
// reader has left is discarded.
type replay struct {
	message.Subscriber
	connected context.Context
}

func (r replay) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	in, err := r.Subscriber.Subscribe(r.connected, topic)
	if err != nil {
		return nil, err
	}
	out := make(chan *message.Message)
	go func() {
		relay(ctx, in, out)
		close(out)
		for msg := range in {
			msg.Ack()
		}
	}()
	return out, nil
}

func relay(ctx context.Context, in <-chan *message.Message, out chan<- *message.Message) {
	for {
		select {
		case <-ctx.Done():
			return
		case msg, ok := <-in:
			if !ok {
				return
			}
			select {
			case out <- msg:
			case <-ctx.Done():
				msg.Ack()
			}
		}
	}
}
