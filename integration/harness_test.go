package integration_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/integration"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/postgres"
	"github.com/codex-terra/terra/worker"
)

const (
	concurrency = 3
	ackWait     = 5 * time.Second // short, because a killed worker's jobs wait for it

	// longAckWait is for a test that counts runs and leaves no job in a dead worker.
	// A busy machine can outlast ackWait, and another worker then runs the job too.
	longAckWait = 5 * time.Minute

	// workerVariable makes the test binary a worker, and holds its workerSpec.
	workerVariable = "TERRA_TEST_WORKER"
)

type workerSpec struct {
	Name, URL, Executable, Home string
	Books                       string        // the URL of a PostgreSQL store, if any
	Lease                       time.Duration // zero means a minute
	Budget                      string        // acme's cents, for a worker without Books
	Fast                        bool          // a pool, and one round
	Env                         []string
	AckWait                     time.Duration // zero means ackWait
}

func TestMain(m *testing.M) {
	if os.Getenv(workerVariable) == "" {
		testenv.Main(m)
		return
	}
	var spec workerSpec
	check(json.Unmarshal([]byte(os.Getenv(workerVariable)), &spec))

	// Standard input ends when the test says so or dies, so no worker outlives it.
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	var books []ledger.Option
	if spec.Books != "" {
		books = append(books, ledger.WithStore(testenv.Must(postgres.Open(ctx, spec.Books))), ledger.WithLease(cmp.Or(spec.Lease, time.Minute)))
	}
	client := terra.Config{Ledger: ledger.New(), Executable: spec.Executable, Env: spec.Env, CodexHome: spec.Home, Timeout: time.Minute}
	if spec.Budget != "" {
		client.Ledger.SetBudget("tenant", "acme", decimal.RequireFromString(spec.Budget))
	}
	if spec.Fast {
		client.Pool = terra.NewPool(terra.PoolConfig{Processes: 1})
		client.OneRound = true
	}
	err := integration.Serve(ctx, integration.Config{
		URL: spec.URL, AckWait: cmp.Or(spec.AckWait, ackWait), Books: books, Client: client,
		Worker: worker.Config{Name: spec.Name, Concurrency: concurrency, MaxAttempts: 8, Backoff: 10 * time.Millisecond},
	})
	if spec.Fast {
		err = errors.Join(err, client.Pool.Close(context.Background()))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// await polls for a state of another process. Its limit only ends a hung test.
func await(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for limit := time.Now().Add(3 * time.Minute); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A fleet is a broker, and the test's own connection to it.
type fleet struct {
	*integration.JetStream
	t      *testing.T
	dir    string
	broker *server.Server
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{t: t, dir: t.TempDir()}
	f.broker = testenv.Must(integration.StartBroker(f.dir, server.RANDOM_PORT))
	t.Cleanup(func() { f.broker.Shutdown() })
	f.JetStream = testenv.Must(integration.Connect(t.Context(), f.broker.ClientURL(), ackWait))
	t.Cleanup(f.Close)
	return f
}

// restartBroker stops the broker, and starts another on its files and port.
func (f *fleet) restartBroker(outage time.Duration) {
	port := f.broker.Addr().(*net.TCPAddr).Port
	f.broker.Shutdown()
	f.broker.WaitForShutdown()
	time.Sleep(outage)
	f.broker = testenv.Must(integration.StartBroker(f.dir, port))
}

// stored returns how many messages a topic has. An acked job is not among them.
func (f *fleet) stored(topic string) int {
	for _, account := range testenv.Must(f.broker.Jsz(&server.JSzOptions{Accounts: true, Streams: true})).AccountDetails {
		for _, stream := range account.Streams {
			if stream.Name == integration.StreamName(topic) {
				return int(stream.State.Msgs)
			}
		}
	}
	panic("no stream for " + topic)
}

func (f *fleet) submit(id, input string, labels map[string]string) {
	check(f.Publisher.Publish(worker.JobTopic, testenv.Must(worker.EncodeJob(newJob(id, input, labels)))))
}

func newJob(id, input string, labels map[string]string) worker.Job {
	return worker.Job{
		ID: id, Input: input, Labels: labels, ToolName: "report", ToolDescription: "Report the city.",
		InputSchema: []byte(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
	}
}

// read returns all that a topic holds. Nobody may be publishing to it.
func read[T any](f *fleet, topic string, decode func(*message.Message) (T, error)) (all []T) {
	messages := testenv.Must(f.Replay.Subscribe(f.t.Context(), topic))
	for range f.stored(topic) {
		msg := <-messages
		all = append(all, testenv.Must(decode(msg)))
		msg.Ack()
	}
	return all
}

// A process is a worker.
type process struct {
	cmd   *exec.Cmd
	stdin io.Closer
}

func (f *fleet) startWorker(spec workerSpec) process {
	return startWorker(f.t, f.broker.ClientURL(), spec)
}

func startWorker(t *testing.T, url string, spec workerSpec) process {
	spec.URL = url
	scratch := t.TempDir()
	cmd := exec.CommandContext(t.Context(), testenv.Must(os.Executable()))
	cmd.Env = append(os.Environ(), workerVariable+"="+string(testenv.Must(json.Marshal(spec))),
		"HOME="+scratch, "TMPDIR="+scratch, "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	p := process{cmd, testenv.Must(cmd.StdinPipe())}
	check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return p
}

// stop shuts the worker down, and returns how it exited.
func (p process) stop() error {
	check(p.stdin.Close())
	return p.cmd.Wait()
}

// kill sends SIGKILL.
func (p process) kill() {
	check(p.cmd.Process.Kill())
	_ = p.cmd.Wait()
}
