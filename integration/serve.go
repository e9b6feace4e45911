package integration

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/worker"
)

// Config is one worker process.
type Config struct {
	URL     string // see Dial
	AckWait time.Duration

	// Client's ledger is fed with the bills of the whole fleet, so its budgets
	// are fleet-wide.
	Client terra.Config
	Worker worker.Config // Serve sets Run and Publisher; a Concurrency of zero means one
}

// Serve works on jobs until ctx ends. Running jobs then get the client's timeout
// to finish in.
func Serve(ctx context.Context, config Config) error {
	client, err := terra.Open(ctx, config.Client)
	if err != nil {
		return err
	}
	broker, err := Dial(ctx, config.URL, config.AckWait)
	if err != nil {
		return err
	}
	defer broker.Close()

	config.Worker.Run, config.Worker.Publisher = client.Run, broker.Publisher
	config.Worker.Concurrency = max(1, config.Worker.Concurrency)
	w, err := worker.New(config.Worker)
	if err != nil {
		return err
	}
	router, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	if err != nil {
		return err
	}
	// A subscriber that is closed drops the ack it is passing on. It ends the
	// message's context once that ack has reached the broker.
	var acking sync.RWMutex
	handle := func(msg *message.Message) error {
		acking.RLock()
		defer acking.RUnlock()
		if err := w.Handle(msg); err != nil {
			return err
		}
		select {
		case <-msg.Context().Done():
		case <-time.After(5 * time.Second):
		}
		return nil
	}
	for i := range config.Worker.Concurrency {
		router.AddConsumerHandler(fmt.Sprint("terra-", i), worker.JobTopic, broker.Jobs, handle)
	}

	// The subscriptions outlive ctx, since they carry the acks of the last jobs.
	subscribed, unsubscribe := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error, 2)
	go func() { ended <- router.Run(subscribed); stop() }()
	if broker.replay != nil {
		go func() { ended <- config.Client.Ledger.Consume(subscribed, broker.replay); stop() }()
	} else {
		ended <- nil
	}
	<-ctx.Done()

	grace, cancel := context.WithTimeout(subscribed, config.Client.Timeout)
	defer cancel()
	err = w.Shutdown(grace)
	acking.Lock()
	broker.Close()
	acking.Unlock()
	unsubscribe()
	return errors.Join(err, <-ended, <-ended)
}
