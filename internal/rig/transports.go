package rig

import (
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func OnOpenAI(tb testing.TB, script fake.Script) *Rig {
	tb.Helper()
	r := direct(tb, script)
	r.Config.Provider = terra.OpenAI{BaseURL: r.Provider.URL + "/v1", APIKey: fake.Key}
	return r
}

// OnOllama prices its model as the other backends do, so that tests have one expectation.
func OnOllama(tb testing.TB, script fake.Script) *Rig {
	tb.Helper()
	r := direct(tb, script)
	r.Config.Provider = terra.Ollama{URL: r.Provider.URL}
	r.Model = terra.DefaultModel
	r.Prices = terra.DefaultPrices()
	return r
}

func direct(tb testing.TB, script fake.Script) *Rig {
	provider := fake.NewProvider(script)
	tb.Cleanup(provider.Close)
	return &Rig{TB: tb, Provider: provider, Config: terra.Config{Ledger: ledger.New(), Timeout: testenv.Patience}}
}

// OnEveryTransport runs a test in parallel on a pool of the real Codex, on OpenAI and
// on Ollama. The subtests are named as bills name their providers.
func OnEveryTransport(t *testing.T, test func(*testing.T, Backend)) {
	t.Helper()
	for name, on := range map[string]Backend{"codex": Pooled(OnCodex), "openai": OnOpenAI, "ollama": OnOllama} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, on)
		})
	}
}
