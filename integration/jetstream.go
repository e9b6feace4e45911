// Package integration runs Terra's worker on NATS JetStream, PostgreSQL and Redis
// Streams. It is a module of its own, so that the library depends on no broker. It
// is a model to copy and the subject of the fleet tests, and its API is not stable.
package integration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wmjs "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/jetstream"
	wmnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

// JetStream is a connection to the broker. Close it, and not its parts.
type JetStream struct {
	Publisher message.Publisher

	// Jobs shares the job topic with every other worker. Each subscription holds
	// one job at a time, so no job waits in a worker while its deadline runs.
	// End those subscriptions only after Close; replay says why.
	Jobs message.Subscriber

	// Replay gives each subscription a whole stream, from its start.
	Replay message.Subscriber

	conn      *nats.Conn
	connected context.Context // ends when conn is closed for good
}

// StreamName returns the stream of a topic. JetStream allows no dots in it.
func StreamName(topic string) string { return strings.ReplaceAll(topic, ".", "_") }

// Connect connects to url, and creates the streams that are missing. The broker
// delivers a job again if it is not acked within ackWait.
func Connect(ctx context.Context, url string, ackWait time.Duration) (*JetStream, error) {
	connected, disconnected := context.WithCancel(context.Background())
	j := &JetStream{connected: connected}
	var err error
	j.conn, err = nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond),
		nats.ClosedHandler(func(*nats.Conn) { disconnected() }))
	if err != nil {
		disconnected()
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}

	log := watermill.NopLogger{}
	var errs [4]error
	errs[0] = createStreams(ctx, j.conn)
	j.Publisher, errs[1] = wmnats.NewPublisherWithNatsConn(j.conn, wmnats.PublisherPublishConfig{
		Marshaler: &wmnats.NATSMarshaler{}, SubjectCalculator: wmnats.DefaultSubjectCalculator,
		JetStream: wmnats.JetStreamConfig{TrackMsgId: true},
	}, log)
	j.Jobs, errs[2] = wmjs.NewSubscriber(wmjs.SubscriberConfig{
		Conn: j.conn, Logger: log, AckAsync: true, AckWaitTimeout: ackWait,
		ConsumeOptions: []jetstream.PullConsumeOpt{jetstream.PullMaxMessages(1)},
		ResourceInitializer: func(ctx context.Context, js jetstream.JetStream, topic string) (jetstream.Consumer, cleanup, error) {
			consumer, err := js.CreateOrUpdateConsumer(ctx, StreamName(topic), jetstream.ConsumerConfig{Durable: "workers", AckWait: ackWait})
			return consumer, nil, err
		},
	})
	j.Replay, errs[3] = wmjs.NewSubscriber(wmjs.SubscriberConfig{
		Conn: j.conn, Logger: log, AckAsync: true,
		ResourceInitializer: func(ctx context.Context, js jetstream.JetStream, topic string) (jetstream.Consumer, cleanup, error) {
			consumer, err := js.OrderedConsumer(ctx, StreamName(topic), jetstream.OrderedConsumerConfig{})
			return consumer, nil, err
		},
	})
	if err := errors.Join(errs[:]...); err != nil {
		j.Close()
		return nil, fmt.Errorf("set up JetStream: %w", err)
	}
	j.Replay = replay{j.Replay, connected}
	return j, nil
}

type cleanup = func(context.Context, watermill.LoggerAdapter)

func createStreams(ctx context.Context, conn *nats.Conn) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	for topic, retention := range map[string]jetstream.RetentionPolicy{
		worker.JobTopic:    jetstream.WorkQueuePolicy, // an acked job is deleted
		worker.ResultTopic: jetstream.LimitsPolicy,
		worker.MarkerTopic: jetstream.LimitsPolicy,
		ledger.Topic:       jetstream.LimitsPolicy,
	} {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{
			Name: StreamName(topic), Subjects: []string{topic}, Storage: jetstream.FileStorage, Retention: retention,
		})
		if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return err
		}
	}
	return nil
}

// Close stops deliveries, sends the last acks and nacks, and disconnects. It is
// safe to call again.
func (j *JetStream) Close() {
	_ = j.conn.Drain() // fails only if the connection is, or now gets, closed
	<-j.connected.Done()
}
