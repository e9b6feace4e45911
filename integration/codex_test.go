package integration_test

import (
	"testing"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

func TestRealCodex(t *testing.T) {
	t.Run("as it comes", func(t *testing.T) { serveAndKill(t, false, 2, runCents) })
	t.Run("with a pool and one round", func(t *testing.T) {
		serveAndKill(t, true, 1, map[string]string{"Oslo": "0.239", "Lima": "0.239", "Pune": "0.239"})
	})
}

// serveAndKill has a worker answer a job for each city, and kills it during another.
func serveAndKill(t *testing.T, fast bool, rounds int, costs map[string]string) {
	codex := testenv.Codex(t)
	testenv.NeedProc(t)
	s := script()
	s.Rounds = []fakeserver.Round{{Failure: fakeserver.Hang}} // for an input without a city
	provider := fakeserver.NewProvider(s)
	t.Cleanup(provider.Close)
	codexes := func() int { return len(testenv.Processes("CODEX_HOME=" + provider.Home)) }

	f := newFleet(t)
	w := f.startWorker(workerSpec{Name: "real", Executable: codex, Home: provider.Home, Fast: fast})
	for _, city := range cities {
		f.submit(city, "Ship it to "+city, nil)
	}
	await(t, "every job is acked", func() bool { return f.stored(worker.JobTopic) == 0 })

	f.submit("hangs", "Ship it.", nil)
	await(t, "the last job is at the provider", func() bool { return len(provider.Requests()) > rounds*len(cities) })
	testenv.Equal(t, "Codex is running", codexes() > 0, true)
	w.kill()
	await(t, "Codex has ended with its worker", func() bool { return codexes() == 0 })

	results := read(f, worker.ResultTopic, worker.DecodeResult)
	testenv.Equal(t, "results", len(results), len(cities))
	for _, result := range results {
		testenv.Equal(t, "arguments", string(result.Arguments), arguments(result.JobID))
		testenv.Equal(t, "cents", cents(result.Usage), costs[result.JobID])
	}
	unbilled := worker.Unbilled(read(f, worker.MarkerTopic, worker.DecodeMarker), read(f, ledger.Topic, ledger.Decode))
	if len(unbilled) != 1 || unbilled[0].JobID != "hangs" {
		t.Errorf("the unbilled attempts are %+v, want only that of the job that hung", unbilled)
	}
}
