// Assistant is a support chat over HTTP, with server-sent events, two typed tools and
// refunds that wait for approval.
//
//	go run ./examples/assistant              # scripted answers
//	go run ./examples/assistant -codex codex # a model's
//
//	curl localhost:8080/chats/1/messages -d '{"text":"Order 1041 never came. Please refund it."}'
//	curl localhost:8080/chats/1/approvals -d '{"call":"ID OF THE PENDING CALL","approved":true}'
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

var script = fakeserver.Script{Rounds: []fakeserver.Round{
	fakeserver.Call("look_up", `{"order":1041}`),
	fakeserver.Call("refund", `{"order":1041,"amount":"39.90"}`),
	fakeserver.Say("Staff have decided on the refund for your lamp."),
}}

func main() {
	codex := flag.String("codex", "", "`path` of the real Codex; without it, the answers are scripted")
	address := flag.String("listen", "localhost:8080", "the `address` to serve on")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := serve(ctx, *codex, *address, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "assistant:", err)
		os.Exit(1)
	}
}

// serve returns once ctx has ended and the turns in progress have.
func serve(ctx context.Context, codex, address string, out io.Writer) error {
	config := terra.Config{Ledger: ledger.New(), Executable: codex, Timeout: 2 * time.Minute}
	notice := "a model answers"
	if codex == "" {
		fake := fakeserver.New(script)
		defer fake.Close()
		config.Executable = fake.Executable
		config.Env = fake.Env
		notice = "the answers are scripted"
	}
	config.Pool = terra.NewPool(terra.PoolConfig{})
	defer func() { _ = config.Pool.Close(context.WithoutCancel(ctx)) }() // it fails only if its context ends
	client, err := terra.Open(ctx, config)
	if err != nil {
		return err
	}
	s := &service{agent: terra.Agent{Client: client, Instructions: "You help the customers of a lamp shop.", Tools: tools}}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "http://%s (the orders are made up, and %s)\n", listener.Addr(), notice)
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
