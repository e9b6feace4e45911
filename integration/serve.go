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
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

// Config is one worker process.
type Config struct {
	URL     string // see Dial
	AckWait time.Duration

	// Books, if set, are the options of a ledger on the fleet's store. Serve then
	// makes Client's ledger from them, with an outbox that publishes to the broker.
	Books []ledger.Option

	// Without Books, and on JetStream alone, Client's ledger is fed with the bills
	// of the whole fleet, and no job is taken until it has those from before the
	// start. Its budgets do not count the runs that other workers have in flight.
	Client terra.Config
	Worker worker.Config // Serve sets Run and Publisher; a Concurrency of zero means one
}

// Serve works on jobs until ctx ends. Running jobs then get the client's timeout
// to finish in.
func Serve(ctx context.Context, config Config) error {
	broker, err := Dial(ctx, config.URL, config.AckWait)
	if err != nil {
		return err
	}
	defer broker.Close()
	if config.Books != nil {
		config.Client.Ledger = ledger.New(append([]ledger.Option{ledger.WithPublisher(broker.Publisher)}, config.Books...)...)
		// This is for a start that fails, which leaves no bill.
		defer func() { _ = config.Client.Ledger.Shutdown(ctx) }()
	}
	client, err := terra.Open(ctx, config.Client)
	if err != nil {
		return err
	}
	config.Worker.Run = client.Run
	config.Worker.Publisher = broker.Publisher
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
	defer stop()
	ended := make(chan error, 2)
	if config.Books == nil && broker.jetStream != nil {
		caughtUp := make(chan struct{})
		go func() { ended <- broker.jetStream.feed(subscribed, config.Client.Ledger, caughtUp); stop() }()
		select {
		case <-caughtUp:
		case <-ctx.Done():
		}
	} else {
		ended <- nil
	}
	if ctx.Err() == nil {
		go func() { ended <- router.Run(subscribed); stop() }()
	} else {
		ended <- nil
	}
	<-ctx.Done()

	grace, cancel := context.WithTimeout(subscribed, config.Client.Timeout)
	defer cancel()
	err = w.Shutdown(grace)
	if config.Books != nil {
		err = errors.Join(err, config.Client.Ledger.Shutdown(grace))
	}
	acking.Lock()
	broker.Close()
	acking.Unlock()
	unsubscribe()
	return errors.Join(err, <-ended, <-ended)
}
