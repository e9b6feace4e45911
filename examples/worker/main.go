// Command worker submits three jobs to a Terra worker on Watermill's in-memory
// pubsub, and prints their results. It uses a scripted Codex unless -codex names
// the real one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

var cities = []string{"Oslo", "Lima", "Pune"}

func main() {
	codex := flag.String("codex", "", "the `path` of the real Codex")
	flag.Parse()
	if err := run(context.Background(), *codex, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, codex string, out io.Writer) (err error) {
	config := terra.Config{Ledger: ledger.New(), Executable: codex, Timeout: 2 * time.Minute}
	if codex == "" {
		fake := fakeserver.New(script())
		defer fake.Close()
		config.Executable = fake.Executable
		config.Env = fake.Env
	}
	client, err := terra.Open(ctx, config)
	if err != nil {
		return err
	}

	// Any other Watermill publisher and subscriber can take this one's place.
	pubsub := gochannel.NewGoChannel(gochannel.Config{}, nil)
	w, err := worker.New(worker.Config{Run: client.Run, Publisher: pubsub, Concurrency: 2})
	if err != nil {
		return err
	}
	router, err := message.NewRouter(message.RouterConfig{}, nil)
	if err != nil {
		return err
	}
	router.AddConsumerHandler("terra", worker.JobTopic, pubsub, w.Handle)
	stopped := make(chan error, 1)
	go func() { stopped <- router.Run(ctx) }()
	select {
	case <-router.Running():
	case err := <-stopped:
		return err
	}
	// The worker stops first: once the router is closed, no ack gets through.
	defer func() { err = errors.Join(err, w.Shutdown(ctx), router.Close(), <-stopped) }()

	if err := submit(ctx, pubsub, out); err != nil {
		return err
	}
	cents, _ := config.Ledger.TotalsBy("tenant")["acme"].Cents()
	_, err = fmt.Fprintln(out, "acme owes", cents, "cents")
	return err
}

// submit is the other side: a service that wants work done.
func submit(ctx context.Context, pubsub *gochannel.GoChannel, out io.Writer) error {
	results, err := pubsub.Subscribe(ctx, worker.ResultTopic)
	if err != nil {
		return err
	}
	for i, city := range cities {
		msg, err := worker.EncodeJob(worker.Job{
			ID: fmt.Sprint("order-", i+1), Input: "Ship it to " + city + ".",
			ToolName: "report", ToolDescription: "Report the city.",
			InputSchema: []byte(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
			Labels:      map[string]string{"tenant": "acme"},
		})
		if err != nil {
			return err
		}
		if err := pubsub.Publish(worker.JobTopic, msg); err != nil {
			return err
		}
	}
	for range cities {
		msg, ok := <-results
		if !ok {
			return ctx.Err()
		}
		result, err := worker.DecodeResult(msg)
		if err != nil {
			return err
		}
		msg.Ack()
		text := string(result.Arguments)
		if result.Error != nil {
			text = result.Error.Message
		}
		if _, err := fmt.Fprintln(out, result.JobID, text); err != nil {
			return err
		}
	}
	return nil
}

func script() fakeserver.Script {
	s := fakeserver.Script{ByInput: map[string][]fakeserver.Round{}}
	for _, city := range cities {
		s.ByInput[city] = []fakeserver.Round{fakeserver.Call("report", `{"city":"`+city+`"}`), fakeserver.Say("Done.")}
	}
	return s
}
