package worker

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
)

// publish tries until msg is out or ctx ends, and at least once. It does not give
// up sooner, because returning the job would have it run and paid for again.
func (t *task) publish(ctx context.Context, topic string, msg *message.Message, headers map[string]string) error {
	maps.Copy(msg.Metadata, headers)
	for pauses := doubling(10*time.Millisecond, 2*time.Second); ; {
		try := msg.Copy()
		try.SetContext(context.WithoutCancel(ctx))
		refusal, err := guarded(ctx, func() error { return t.config.Publisher.Publish(topic, try) })
		if err == nil {
			err = refusal
		}
		if err == nil {
			return nil
		}
		t.log.WarnContext(ctx, "worker: publish failed", "topic", topic, "message", msg.UUID, "error", err)
		if !pause(ctx, pauses.NextBackOff()) {
			return fmt.Errorf("publish to %s: %w", topic, err)
		}
	}
}
