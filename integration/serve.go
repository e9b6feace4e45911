package integration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/worker"
)

// Config is one worker process.
type Config struct {
	URL     string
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
	js, err := Connect(ctx, config.URL, config.AckWait)
	if err != nil {
		return err
	}
	defer js.Close()

	config.Worker.Run, config.Worker.Publisher = client.Run, js.Publisher
	config.Worker.Concurrency = max(1, config.Worker.Concurrency)
	w, err := worker.New(config.Worker)
	if err != nil {
		return err
	}
	router, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	if err != nil {
		return err
	}
	for i := range config.Worker.Concurrency {
		router.AddConsumerHandler(fmt.Sprint("terra-", i), worker.JobTopic, js.Jobs, w.Handle)
	}

	// The subscriptions outlive ctx, since they carry the acks of the last jobs.
	subscribed, unsubscribe := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error, 2)
	go func() { ended <- router.Run(subscribed); stop() }()
	go func() { ended <- config.Client.Ledger.Consume(subscribed, js.Replay); stop() }()
	<-ctx.Done()

	grace, cancel := context.WithTimeout(subscribed, config.Client.Timeout)
	defer cancel()
	err = w.Shutdown(grace)
	js.Close()
	unsubscribe()
	return errors.Join(err, <-ended, <-ended)
}
