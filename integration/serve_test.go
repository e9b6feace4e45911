package integration_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

func TestShutdownHandsOverEveryJobOnce(t *testing.T) {
	const jobs = 30
	f, fake := newFleet(t), fakeserver.New(script())
	t.Cleanup(fake.Close)
	for i := range jobs {
		f.submit(fmt.Sprint(i), "Ship it to Oslo", nil)
	}
	for _, left := range []int{jobs - concurrency, 0} {
		w := f.startWorker(workerSpec{Executable: fake.Executable, Env: fake.Env})
		await(t, "the worker has done its share", func() bool { return f.stored(worker.JobTopic) <= left })
		testenv.Equal(t, "its exit", w.stop(), nil)
	}
	testenv.Equal(t, "results", f.stored(worker.ResultTopic), jobs)
	testenv.Equal(t, "bills", f.stored(ledger.Topic), jobs)
	testenv.Equal(t, "turns", turns(fake), jobs)
}

func TestAReaderCanLeaveInMidStream(t *testing.T) {
	f := newFleet(t)
	for i := range 100 {
		check(f.Publisher.Publish(ledger.Topic, message.NewMessage(fmt.Sprint(i), nil)))
	}
	for range 10 {
		ctx, leave := context.WithCancel(t.Context())
		messages := testenv.Must(f.Replay.Subscribe(ctx, ledger.Topic))
		first := <-messages
		testenv.Equal(t, "the first message", first.UUID, "0")
		leave()
		first.Ack()
		for msg := range messages {
			msg.Ack()
		}
	}
}
