// Command worker serves Terra jobs from NATS JetStream, PostgreSQL or Redis Streams
// until it is interrupted.
//
// Without flags it needs nothing installed: it starts a broker on loopback and a
// scripted Codex, submits one job, prints the result and exits.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/integration"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/postgres"
	"github.com/codex-terra/terra/worker"
)

func main() {
	var config integration.Config
	flag.StringVar(&config.URL, "broker", "", "a nats://, postgres:// or redis:// `URL`; empty runs the demonstration")
	flag.StringVar(&config.URL, "nats", "", "the same as -broker")
	books := flag.String("books", "", "the PostgreSQL `URL` of the fleet's books; empty keeps them in memory")
	flag.StringVar(&config.Client.Executable, "codex", "", "the `path` of Codex; with -broker, give this or -provider")
	flag.Func("provider", "`openai` or ollama, in place of Codex; they read OPENAI_API_KEY or OLLAMA_HOST", func(name string) error {
		config.Client.Provider = map[string]terra.Provider{"openai": terra.OpenAI{}, "ollama": terra.Ollama{}}[name]
		if config.Client.Provider == nil {
			return errors.New("it is neither openai nor ollama")
		}
		return nil
	})
	flag.StringVar(&config.Client.Model, "model", "", "the model for jobs that name none; required with ollama")
	flag.StringVar(&config.Client.CodexHome, "home", "", "this worker's Codex home")
	flag.DurationVar(&config.Client.Timeout, "timeout", 2*time.Minute, "the limit of one run")
	flag.DurationVar(&config.AckWait, "ack-wait", 10*time.Minute, "the broker's ack deadline")
	flag.IntVar(&config.Worker.Concurrency, "concurrency", 4, "jobs at once")
	flag.BoolVar(&config.Client.OneRound, "one-round", false, "make one model request for a valid answer")
	pooled := flag.Bool("pool", false, "let jobs share Codex processes")
	flag.Parse()
	if *pooled {
		config.Client.Pool = terra.NewPool(terra.PoolConfig{})
	}
	config.Client.Ledger = ledger.New(ledger.WithLogger(slog.Default()))
	config.Client.Logger = slog.Default()
	config.Worker.Logger = slog.Default()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, config, *books)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config integration.Config, books string) (err error) {
	if pool := config.Client.Pool; pool != nil {
		defer func() { err = errors.Join(err, pool.Close(context.WithoutCancel(ctx))) }()
	}
	if books != "" {
		store, openErr := postgres.Open(ctx, books)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, store.Close()) }()
		config.Books = []ledger.Option{ledger.WithStore(store), ledger.WithLogger(slog.Default())}
	}
	if config.URL == "" {
		return demonstrate(ctx, config, os.Stdout)
	}
	return integration.Serve(ctx, config)
}

// demonstrate serves one job of its own, on a broker of its own.
func demonstrate(ctx context.Context, config integration.Config, out io.Writer) error {
	if config.Client.Executable == "" && config.Client.Provider == nil {
		fake := fakeserver.New(fakeserver.Script{Rounds: []fakeserver.Round{
			fakeserver.Call("report", `{"city":"Oslo"}`), fakeserver.Say("Done."),
		}})
		defer fake.Close()
		config.Client.Executable = fake.Executable
		config.Client.Env = fake.Env
	}
	dir, err := os.MkdirTemp("", "terra-nats-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	broker, err := integration.StartBroker(dir, server.RANDOM_PORT)
	if err != nil {
		return err
	}
	defer broker.Shutdown()
	config.URL = broker.ClientURL()

	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- integration.Serve(ctx, config); stop() }()
	err = submit(ctx, config, out)
	stop()
	return errors.Join(<-served, err)
}

// submit is the other side: a service that wants work done.
func submit(ctx context.Context, config integration.Config, out io.Writer) error {
	js, err := integration.Connect(ctx, config.URL, config.AckWait)
	if err != nil {
		return err
	}
	defer js.Close()
	results, err := js.Replay.Subscribe(ctx, worker.ResultTopic)
	if err != nil {
		return err
	}
	job, err := worker.EncodeJob(worker.Job{
		ID: "order-1041", Input: "Ship it to Oslo.", ToolName: "report", ToolDescription: "Report the city.",
		InputSchema: []byte(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
	})
	if err != nil {
		return err
	}
	if err := js.Publisher.Publish(worker.JobTopic, job); err != nil {
		return err
	}
	result, ok := <-results
	if !ok {
		return errors.New("stopped before the result came")
	}
	result.Ack()
	_, err = fmt.Fprintf(out, "%s\n", result.Payload)
	return err
}
