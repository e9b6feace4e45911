package integration

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
)

// Broker is a connection to NATS JetStream, PostgreSQL or Redis Streams. Close it,
// and not its parts.
type Broker struct {
	Publisher message.Publisher

	// Jobs shares the job topic with every other worker. Each subscription hands
	// over one job at a time. End those subscriptions only after Close.
	Jobs message.Subscriber

	jetStream *JetStream // nil on the others
	close     func()
	closed    sync.Once
}

// Dial connects to the broker that url's scheme names, and creates the topics that
// are missing. JetStream delivers a job again if it is not acked within ackWait,
// Redis if its worker is silent for that long, and PostgreSQL as soon as its worker
// is disconnected.
func Dial(ctx context.Context, url string, ackWait time.Duration) (*Broker, error) {
	switch scheme, _, _ := strings.Cut(url, "://"); scheme {
	case "postgres", "postgresql":
		return dialPostgres(ctx, url)
	case "redis", "rediss":
		if ackWait < time.Second {
			return nil, errors.New("on Redis the ack deadline must be at least a second")
		}
		return dialRedis(ctx, url, ackWait)
	}
	js, err := Connect(ctx, url, ackWait)
	if err != nil {
		return nil, err
	}
	return &Broker{Publisher: js.Publisher, Jobs: js.Jobs, jetStream: js, close: js.Close}, nil
}

// Close stops deliveries and disconnects. It is safe to call again.
func (b *Broker) Close() { b.closed.Do(b.close) }
