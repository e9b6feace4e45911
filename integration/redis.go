package integration

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-redisstream/pkg/redisstream"
	"github.com/redis/go-redis/v9"

	"github.com/codex-terra/terra/worker"
)

const redisGroup = "workers"

// dialRedis keeps each topic in a stream. Another worker takes over a job once its
// holder has been silent for ackWait.
func dialRedis(ctx context.Context, url string, ackWait time.Duration) (*Broker, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, fmt.Errorf("connect to Redis: %w", err)
	}
	client := &holder{Client: redis.NewClient(options), consumer: watermill.NewUUID()}
	publisher, publisherErr := redisstream.NewPublisher(redisstream.PublisherConfig{Client: client}, nil)
	jobs, jobsErr := redisstream.NewSubscriber(redisstream.SubscriberConfig{
		Client: client, Consumer: client.consumer, ConsumerGroup: redisGroup,
		MaxIdleTime: ackWait, ClaimInterval: ackWait / 4, DisableIndefiniteInitialBlock: true,
	}, nil)
	if err := errors.Join(publisherErr, jobsErr, client.Ping(ctx).Err()); err != nil {
		return nil, fmt.Errorf("set up Redis: %w", errors.Join(err, client.Close()))
	}
	open, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() { client.renew(open, ackWait/4) })
	return &Broker{Publisher: publisher, Jobs: jobs, close: func() {
		stop()
		renewing.Wait()
		_ = jobs.Close() // closes the client too
	}}, nil
}

// A holder is a client that keeps the jobs it has read from looking abandoned.
// The subscriber reads two jobs ahead of each handler, and never tells a handler
// that its job has gone to another worker. Left alone, both workers run that job.
type holder struct {
	*redis.Client
	consumer string
	held     sync.Map // the IDs of the entries that are read and not acked
}

func (h *holder) XReadGroup(ctx context.Context, args *redis.XReadGroupArgs) *redis.XStreamSliceCmd {
	cmd := h.Client.XReadGroup(ctx, args)
	for _, stream := range cmd.Val() {
		h.hold(stream.Messages)
	}
	return cmd
}

func (h *holder) XClaim(ctx context.Context, args *redis.XClaimArgs) *redis.XMessageSliceCmd {
	cmd := h.Client.XClaim(ctx, args)
	h.hold(cmd.Val())
	return cmd
}

func (h *holder) XAck(ctx context.Context, stream, group string, ids ...string) *redis.IntCmd {
	for _, id := range ids {
		h.held.Delete(id)
	}
	return h.Client.XAck(ctx, stream, group, ids...)
}

func (h *holder) hold(entries []redis.XMessage) {
	for _, entry := range entries {
		h.held.Store(entry.ID, nil)
	}
}

// renew claims the held entries anew, which resets their idle time, until ctx ends.
func (h *holder) renew(ctx context.Context, every time.Duration) {
	for tick := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		claim := redis.XClaimArgs{Stream: worker.JobTopic, Group: redisGroup, Consumer: h.consumer}
		for id := range h.held.Range {
			claim.Messages = append(claim.Messages, id.(string))
		}
		if len(claim.Messages) > 0 {
			h.XClaimJustID(ctx, &claim) // after a failure, the next tick tries again
		}
	}
}
