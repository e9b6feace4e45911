package integration_test

import (
	"database/sql"
	"sync"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-redisstream/pkg/redisstream"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/redis/go-redis/v9"

	"github.com/codex-terra/terra/integration"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

// A site is a broker of any kind, and the test's own view of what it holds.
type site struct {
	url      string
	restart  func()
	unacked  func() int // jobs
	messages func(topic string) []*message.Message

	publisher message.Publisher
}

// onEachBroker runs a test on a fresh server of each kind. These tests mostly wait,
// so more of them run at once than t.Parallel would allow.
func onEachBroker(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	var running sync.WaitGroup
	defer running.Wait()
	for name, start := range map[string]func(*testing.T) *site{
		"JetStream": jetStreamSite, "PostgreSQL": postgresSite, "Redis": redisSite,
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := start(t)
				s.dial(t)
				test(t, s)
			})
		})
	}
}

func jetStreamSite(t *testing.T) *site {
	f := newFleet(t)
	return &site{
		url:     f.broker.ClientURL(),
		restart: func() { f.restartBroker(0) },
		unacked: func() int { return f.stored(worker.JobTopic) },
		messages: func(topic string) []*message.Message {
			return read(f, topic, func(msg *message.Message) (*message.Message, error) { return msg, nil })
		},
	}
}

func postgresSite(t *testing.T) *site {
	server := testservers.Postgres(t)
	db := testenv.Must(sql.Open("pgx", server.URL))
	db.SetMaxIdleConns(0) // a restart breaks them
	t.Cleanup(func() { check(db.Close()) })
	messages := func(topic string) (all []*message.Message) {
		rows := testenv.Must(db.QueryContext(t.Context(), `SELECT uuid, payload FROM "watermill_`+topic+`" ORDER BY "offset"`))
		defer func() { check(rows.Err()) }()
		for rows.Next() {
			msg := message.NewMessage("", nil)
			check(rows.Scan(&msg.UUID, (*[]byte)(&msg.Payload)))
			all = append(all, msg)
		}
		return all
	}
	return &site{url: server.URL, restart: server.Restart, messages: messages, unacked: func() int { return len(messages(worker.JobTopic)) }}
}

func redisSite(t *testing.T) *site {
	server := testservers.Redis(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	t.Cleanup(func() { check(client.Close()) })
	return &site{
		url: "redis://" + server.Addr, restart: server.Restart,
		unacked: func() int {
			groups := testenv.Must(client.XInfoGroups(t.Context(), worker.JobTopic).Result())
			if len(groups) == 0 {
				return int(client.XLen(t.Context(), worker.JobTopic).Val())
			}
			return int(groups[0].Pending + groups[0].Lag)
		},
		messages: func(topic string) (all []*message.Message) {
			for _, entry := range testenv.Must(client.XRange(t.Context(), topic, "-", "+").Result()) {
				all = append(all, testenv.Must(redisstream.DefaultMarshallerUnmarshaller{}.Unmarshal(entry.Values)))
			}
			return all
		},
	}
}

// dial connects the test as a submitter.
func (s *site) dial(t *testing.T) {
	broker := testenv.Must(integration.Dial(t.Context(), s.url, ackWait))
	t.Cleanup(broker.Close)
	s.publisher = broker.Publisher
}

func (s *site) submit(job worker.Job) {
	check(s.publisher.Publish(worker.JobTopic, testenv.Must(worker.EncodeJob(job))))
}

func (s *site) awaitAcks(t *testing.T) {
	t.Helper()
	await(t, "every job is acked", func() bool { time.Sleep(50 * time.Millisecond); return s.unacked() == 0 })
}

func decoded[T any](s *site, topic string, decode func(*message.Message) (T, error)) (all []T) {
	for _, msg := range s.messages(topic) {
		all = append(all, testenv.Must(decode(msg)))
	}
	return all
}

func (s *site) results() []worker.Result { return decoded(s, worker.ResultTopic, worker.DecodeResult) }
func (s *site) markers() []worker.Marker { return decoded(s, worker.MarkerTopic, worker.DecodeMarker) }
func (s *site) bills() []ledger.Event    { return decoded(s, ledger.Topic, ledger.Decode) }

// answered returns how many jobs have a result with the arguments for Oslo.
func (s *site) answered() int {
	jobs := map[string]bool{}
	for _, result := range s.results() {
		if string(result.Arguments) == arguments("Oslo") {
			jobs[result.JobID] = true
		}
	}
	return len(jobs)
}

// submitOslo submits jobs whose answer is Oslo. Their IDs are longer than a UUID.
func (s *site) submitOslo(jobs int, labels map[string]string) {
	for range jobs {
		s.submit(newJob("order-"+watermill.NewUUID(), "Ship it to Oslo", labels))
	}
}
