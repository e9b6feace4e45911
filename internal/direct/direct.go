// Package direct is what the transports that speak to a provider over HTTP have in
// common: the connection, its conversation, retries and pacing. Each brings an [API].
//
// A provider keeps nothing between requests, so the connection carries the whole
// conversation. Only a command makes a request, a retry included. The command has
// come through the final stage, so the books have every earlier request by then.
package direct

import (
	"context"
	"net/http"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
	"github.com/codex-terra/terra/stages/reader"
)

// An API is one provider's wire format. It is safe for concurrent use.
type API interface {
	// Prepare comes before each request. It asks the server what must be known of the
	// model, if that is not known yet, and refuses a run that the model cannot serve.
	Prepare(ctx context.Context, p *pipeline.Policy) *pipeline.Failure
	// Encode returns the body of a request, and the decoder of its response.
	Encode(Prompt) ([]byte, Decoder, error)
	// Notice sees the header of each response. It reports whether Prepare has more to ask.
	Notice(http.Header) bool
	// ImageTokens is the most that one image can count on a model.
	ImageTokens(model string) int64
	// TakesGrammar reports whether the server is, or may turn out to be, one that takes
	// [Prompt.Grammar].
	TakesGrammar() bool
	// Probe finds out, at no cost, whether the server can be reached and has the model.
	Probe(ctx context.Context, model string) (version string, _ *pipeline.Failure)
}

// A Decoder reads the response to one request. It does no I/O.
type Decoder interface {
	// Frame reads a frame of the response's stream into r.
	Frame(f *pipeline.Frame, r *Response)
	// Status reads a response whose HTTP status is not a success, or that is a web page.
	Status(status int, body []byte) *Problem
}

// Transport is a [pipeline.Transport] over HTTP. All its runs keep one pace.
type Transport struct {
	API
	Name    string // on the bill
	Server  *Server
	Path    string // of a round's request, beneath the server's base
	Framing reader.Framing
	Login   ledger.Login // for the bill

	pace pace
}

// Connect makes no request.
func (t *Transport) Connect(ctx context.Context, p *pipeline.Policy, account pipeline.Account, _ *pipeline.Failure,
) (pipeline.Connection, pipeline.Dialect, *pipeline.Failure) {
	talk := newConversation(p)
	d := &dialect{transport: t, policy: p, talk: talk}
	d.deadline, _ = ctx.Deadline()
	return connect(ctx, t, p, account, talk), d, nil
}
