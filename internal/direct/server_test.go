package direct

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/testenv"
)

// All runs share one HTTP/2 connection, so a dead one would take each to its deadline.
func TestAConnectionThatHasDiedInSilenceIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport := sharedTransport.Clone()
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetUnencryptedHTTP2(true)
		near, far := net.Pipe()
		defer func() { _ = far.Close() }()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return near, nil }

		server := NewServer("it", &url.URL{Scheme: "http", Host: "127.0.0.1:1"}, nil, &http.Client{Transport: transport})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, failure := server.Ask(ctx, "models", nil)
		testenv.Equal(t, "the reason", failure.Reason, fault.ProviderUnavailable)
	})
}
