package fakeserver_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

// The first process meets a rate limit, and every later one succeeds.
func ExampleNew() {
	server := fakeserver.New(
		fakeserver.Script{Rounds: []fakeserver.Round{{Failure: fakeserver.RateLimit}}},
		fakeserver.Script{Rounds: []fakeserver.Round{fakeserver.Call("record", `{"value":42}`), fakeserver.Say("done")}},
	)
	defer server.Close()
	client, err := terra.New(terra.Config{Ledger: ledger.New(), Executable: server.Executable, Env: server.Env, Timeout: time.Minute})
	if err != nil {
		fmt.Println(err)
		return
	}

	for range 2 {
		number, err := terra.Extract[int](context.Background(), client, terra.Extraction{Input: "six sevens"})
		if e, ok := errors.AsType[*terra.Error](err); ok {
			fmt.Println(e.Reason)
		} else {
			fmt.Println(number.Value)
		}
	}
	// Output:
	// rate_limit
	// 42
}
