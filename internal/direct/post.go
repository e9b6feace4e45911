package direct

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
)

// A request is one POST. It is also the message that tells the dialect of it.
type request struct {
	prompt     Prompt
	decoder    Decoder // set before the dialect gets the request
	allowance  pipeline.Allowance
	inputBound int64
	began      time.Time
	header     http.Header // of the response; set before the dialect gets any more of that

	ctx    context.Context
	cancel context.CancelFunc

	answered atomic.Bool // the dialect has seen the end of the response
	over     atomic.Bool // the connection has no more to read

	dialing atomic.Bool // net/http has asked for a network connection, and has none yet
}

// The ways in which a request ends. One of them follows each that the dialect has not
// seen the end of.
type (
	// refused is a response whose status is not a success, or that is a web page.
	refused struct {
		status int
		body   []byte
	}
	// unsent is a request that did not reach the provider.
	unsent struct{ err error }
	// finished follows the frames of a response. err is nil if the stream ended in order.
	finished struct{ err error }
)

// lingering is how long a stream may go on after its last event. To cancel it at once
// would close a network connection that the next request can use.
const lingering = 100 * time.Millisecond

// release ends a request that is of no more use. q may be nil.
func (q *request) release() {
	if q == nil {
		return
	}
	if q.answered.Load() && !q.over.Load() {
		time.AfterFunc(lingering, q.cancel)
	} else {
		q.cancel()
	}
}

// A readBuffer is small, because each run in flight holds one.
type readBuffer [4 << 10]byte

var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

func (c *connection) post(q *request) {
	defer q.over.Store(true)
	t := c.transport
	// Encoding here, and not in Send, keeps the writer's stack small.
	body, decoder, err := t.Encode(q.prompt)
	if err != nil {
		c.emit(stopped{pipeline.Wrap(fault.Internal, err, "could not encode the request")})
		return
	}
	q.decoder = decoder
	c.emit(q)

	ctx := httptrace.WithClientTrace(q.ctx, &httptrace.ClientTrace{
		GetConn: func(string) { q.dialing.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { q.dialing.Store(false) },
	})
	response, err := t.Server.do(ctx, http.MethodPost, t.Path, body)
	switch {
	case err != nil && q.dialing.Load():
		c.emit(unsent{err})
	case err != nil:
		c.emit(finished{err})
	default:
		defer func() { _ = response.Body.Close() }()
		q.header = response.Header
		c.read(q, response)
		if t.Server.HangsUp.Load() && !response.Close { // it was not known when the request left
			t.Server.client.CloseIdleConnections()
		}
	}
}

func (c *connection) read(q *request, response *http.Response) {
	t := c.transport
	if t.Notice(response.Header) {
		if failure := t.Prepare(q.ctx, c.policy); failure != nil {
			c.emit(failure)
		}
	}
	body := io.Reader(response.Body)
	kind := response.Header.Get("Content-Type")
	isPage := false
	if strings.HasPrefix(kind, "text/html") { // some servers say that of any stream
		buffered := bufio.NewReader(body)
		isPage = beginsWithTag(buffered)
		body = buffered
	}
	switch {
	case response.StatusCode/100 != 2 || isPage:
		content, _ := io.ReadAll(io.LimitReader(body, maxErrorBody)) // the status says enough
		c.emit(refused{response.StatusCode, content})
	case t.Framing == reader.Events && strings.HasPrefix(kind, "application/json"):
		c.readWhole(body)
	default:
		c.readStream(q, body)
	}
}

func beginsWithTag(body *bufio.Reader) bool {
	start, _ := body.Peek(64)
	return bytes.HasPrefix(bytes.TrimSpace(start), []byte("<"))
}

func (c *connection) readWhole(body io.Reader) {
	content, err := io.ReadAll(io.LimitReader(body, pipeline.MaxFrame+1))
	if err == nil {
		c.emit(&pipeline.Frame{Method: WholeResponse, Params: content, Size: len(content)})
	}
	c.emit(finished{err})
}

func (c *connection) readStream(q *request, body io.Reader) {
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	err := pipeline.Read(body, buffer[:], reader.New(c.transport.Framing), c.frames)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	q.over.Store(true)
	if !q.answered.Load() {
		c.emit(finished{err})
	}
}

// maxErrorBody is far more than any provider's error has.
const maxErrorBody = 64 << 10

// WholeResponse is the Method of a frame that has a whole body, from a server that
// was asked for events and sent plain JSON.
const WholeResponse = "the whole response"
