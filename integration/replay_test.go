package integration_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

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
