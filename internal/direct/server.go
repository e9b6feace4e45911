package direct

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

// Server is a provider's address, and what goes with every request to it.
type Server struct {
	Name  string                  // in messages
	Cures map[fault.Reason]string // in place of the usual ones

	// HangsUp says that the server closes a connection after a stream, and does not say so.
	// A request that used the connection again would be lost.
	HangsUp atomic.Bool

	base    *url.URL
	header  http.Header
	client  http.Client
	secrets []string

	callersClient bool
}

// sharedTransport keeps many idle connections to a host. The default keeps two, and
// runs at once would then shake hands again for nearly every request.
var sharedTransport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
	ForceAttemptHTTP2:   true,
	TLSHandshakeTimeout: 10 * time.Second,
	MaxIdleConnsPerHost: 256,
	IdleConnTimeout:     30 * time.Second,
	DisableCompression:  true, // a proxy that compresses a stream holds it back

	// All runs share one HTTP/2 connection. Without pings, they would go on using a dead one.
	HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},

	WriteBufferSize: 2 << 10, // each run in flight has one, and a long body goes past it
}

// shortestSecret keeps a value such as "1" or "none" from being blotted out of messages.
const shortestSecret = 8

// NewServer returns the server at base. The values of header, and a password or a
// query in base, are kept out of every message. client may be nil.
func NewServer(name string, base *url.URL, header http.Header, client *http.Client) *Server {
	s := &Server{Name: name, base: base, client: http.Client{Transport: sharedTransport}}
	if base.Path == "" {
		base.Path = "/" // or a path beneath it would be relative
	}
	password, _ := base.User.Password()
	s.addSecrets(password)
	for _, values := range base.Query() {
		s.addSecrets(values...)
	}
	s.header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"terra"}}
	for name, values := range header {
		s.header[name] = values
		s.addSecrets(values...)
	}
	if client != nil {
		s.client = *client
		s.callersClient = true
	}
	s.client.CheckRedirect = staysAtHost(s.client.CheckRedirect)
	return s
}

func (s *Server) addSecrets(values ...string) {
	for _, value := range values {
		secret := value[strings.LastIndexByte(value, ' ')+1:] // without a scheme, such as "Bearer"
		if len(secret) >= shortestSecret {
			s.secrets = append(s.secrets, secret)
		}
	}
	slices.SortFunc(s.secrets, func(a, b string) int { return len(b) - len(a) }) // one may hold another
}

// hide returns text without the server's secrets.
func (s *Server) hide(text string) string {
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return text
}

const maxRedirects = 5

// staysAtHost follows only a redirect to the same scheme, host and port. net/http would
// send the input, and any header but Authorization, wherever it is told to.
func staysAtHost(theirs func(*http.Request, []*http.Request) error) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, earlier []*http.Request) error {
		first := earlier[0]
		sameHost := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
		if !sameHost || next.Method != first.Method || len(earlier) > maxRedirects {
			return http.ErrUseLastResponse
		}
		if theirs != nil {
			return theirs(next, earlier)
		}
		return nil
	}
}

// do makes a request. Its error does not quote the address, which may hold a secret.
func (s *Server) do(ctx context.Context, method, path string, body []byte) (_ *http.Response, err error) {
	defer func() {
		if recover() != nil { // the value could quote the key
			err = errors.New("the HTTP client panicked")
		}
	}()
	q, err := http.NewRequestWithContext(ctx, method, "", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	q.URL = s.base.JoinPath(path)
	q.Header = s.header
	if s.callersClient { // which may change a request's header
		q.Header = s.header.Clone()
	}
	q.Close = s.HangsUp.Load()
	response, err := s.client.Do(q)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err
	}
	return response, err
}

// Answer is the whole response to [Server.Ask].
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Ask makes a request that costs nothing: a GET, or a POST if it has a body.
func (s *Server) Ask(ctx context.Context, path string, body []byte) (Answer, *pipeline.Failure) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	response, err := s.do(ctx, method, path, body)
	var content []byte
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		content, err = io.ReadAll(io.LimitReader(response.Body, pipeline.MaxFrame))
	}
	switch {
	case err == nil:
		return Answer{response.StatusCode, response.Header, content}, nil
	case ctx.Err() != nil:
		return Answer{}, pipeline.Expired(ctx, "while "+s.Name+" was asked about the model")
	}
	return Answer{}, s.unreachable(err)
}

func (s *Server) unreachable(err error) *pipeline.Failure {
	cause := s.hide(err.Error())
	failure := pipeline.Failf(fault.ProviderUnavailable, "could not reach %s: %s", s.Name, cause)
	failure.Cure = s.Cures[fault.ProviderUnavailable]
	failure.Provider = &pipeline.ProviderError{}
	if cause == err.Error() {
		failure.Cause = err
	}
	return failure
}

// isPermanent reports whether a further try to connect would fail in the same way.
func isPermanent(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	return untrusted || isLookup && lookup.IsNotFound || errors.Is(err, http.ErrSchemeMismatch)
}
