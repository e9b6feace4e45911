package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"
)

// Subscriber returns a subscriber to the ledger's in-memory [Topic].
//
// A subscription receives every event recorded after Subscribe returns, one at
// a time and in order. The next comes after an Ack; a Nack brings the same one
// again after a pause. Ending the subscription discards its backlog. Closing
// the subscriber ends the subscriptions made through it, and no others.
func (l *Ledger) Subscriber() message.Subscriber {
	return &subscriber{ledger: l}
}

type subscriber struct {
	ledger *Ledger
	relays sync.WaitGroup

	// Guarded by ledger.mu.
	publishers []*publisher
	closed     bool
}

func (s *subscriber) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	l := s.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case topic != Topic:
		return nil, fmt.Errorf("ledger: no topic %q; events are on %q", topic, Topic)
	case l.closing:
		return nil, fmt.Errorf("ledger: subscribe: %w", ErrShutdown)
	case s.closed:
		return nil, errors.New("ledger: the subscriber is closed")
	}

	// Only in blocking mode does a gochannel keep order and lose nothing. In that
	// mode one stuck reader blocks all its users, so each subscription has its own.
	pubsub := gochannel.NewGoChannel(gochannel.Config{BlockPublishUntilSubscriberAck: true}, nil)
	in, err := pubsub.Subscribe(context.WithoutCancel(ctx), Topic)
	if err != nil {
		return nil, fmt.Errorf("ledger: subscribe: %w", err)
	}
	p := l.addPublisher(ctx, pubsub)
	p.isSubscription = true
	s.publishers = append(s.publishers, p)

	out := make(chan *message.Message)
	l.subscriptions.Add(1)
	s.relays.Go(func() {
		defer l.subscriptions.Done()
		defer close(out)
		relay(p.ctx, in, out)
		_ = pubsub.Close() // always nil
		s.remove(p)
	})
	return out, nil
}

// relay passes messages on until ctx ends. It exists to pace redelivery, which
// a gochannel does as fast as it can.
func relay(ctx context.Context, in <-chan *message.Message, out chan<- *message.Message) {
	for pauses := newBackOff(); ; {
		var original *message.Message
		select {
		case original = <-in:
		case <-ctx.Done():
			return
		}
		msg := original.Copy()
		msg.SetContext(ctx)
		select {
		case out <- msg:
		case <-ctx.Done():
			return
		}
		select {
		case <-msg.Acked():
			pauses.Reset()
			original.Ack()
		case <-msg.Nacked():
			if !pause(ctx, pauses) {
				return
			}
			original.Nack()
		case <-ctx.Done():
			return
		}
	}
}

// remove forgets a stopped publisher once its goroutine has ended.
func (s *subscriber) remove(p *publisher) {
	l := s.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	for p.running {
		l.changed.Wait()
	}
	same := func(other *publisher) bool { return other == p }
	l.publishers = slices.DeleteFunc(l.publishers, same)
	s.publishers = slices.DeleteFunc(s.publishers, same)
}

func (s *subscriber) Close() error {
	s.ledger.mu.Lock()
	s.closed = true
	for _, p := range s.publishers {
		p.stop()
	}
	s.ledger.mu.Unlock()
	s.relays.Wait()
	return nil
}
