package fakeserver_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestProviderKeepsCodexFromRenewingItsLogin(t *testing.T) {
	t.Parallel()
	testenv.Equal(t, "the login service is reached", reachesLoginService(t, false), false)
	testenv.Equal(t, "it is reached if the proxy is told to leave it alone", reachesLoginService(t, true), true)
}

// A listener on another loopback address stands in for the login service.
func reachesLoginService(t *testing.T, exempt bool) bool {
	r := rig.OnCustomProvider(t, rig.Rounds(fake.Round{Failure: fake.Unauthorized}))
	service, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("no second loopback address: %v", err)
	}
	reached := make(chan bool, 1)
	go func() {
		conn, err := service.Accept()
		if err == nil {
			_ = conn.Close()
			_ = service.Close()
		}
		reached <- err == nil
	}()
	r.Env = append(r.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE=https://"+service.Addr().String()+"/oauth/token")
	if exempt {
		path := filepath.Join(r.CodexHome, ".env")
		rig.WriteFile(t, path, strings.ReplaceAll(string(testenv.Must(os.ReadFile(path))), "::1", "127.0.0.2"))
	}

	_, err = r.Client().Run(t.Context(), rig.Report)
	_ = service.Close()
	rig.WantError(t, err, terra.Protocol, terra.ReasonUnauthorized)
	return <-reached
}
