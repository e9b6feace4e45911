package fakeserver_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A listener on another loopback address stands in for the login service.
func TestProviderKeepsCodexFromRenewingItsLogin(t *testing.T) {
	codex := testenv.Codex(t)
	outside, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("no second loopback address: %v", err)
	}
	reached := make(chan bool)
	go func() {
		conn, err := outside.Accept()
		if err == nil {
			_, _ = conn.Close(), outside.Close()
		}
		reached <- err == nil
	}()
	provider := fakeserver.NewProvider(fakeserver.Script{Rounds: []fakeserver.Round{{Failure: fakeserver.Unauthorized}}})
	defer provider.Close()
	client, err := terra.New(terra.Config{
		Ledger: ledger.New(), Executable: codex, CodexHome: provider.Home, Timeout: time.Minute,
		Env: []string{"HOME=" + t.TempDir(), "CODEX_REFRESH_TOKEN_URL_OVERRIDE=https://" + outside.Addr().String() + "/oauth/token"},
	})
	if err != nil {
		t.Fatal(err)
	}

	_, err = terra.Extract[int](t.Context(), client, terra.Extraction{})
	_ = outside.Close()
	if <-reached {
		t.Error("Codex went round the provider")
	}
	if err == nil || !strings.Contains(err.Error(), outside.Addr().String()) {
		t.Errorf("Codex did not try to renew its login: %v", err)
	}
}
