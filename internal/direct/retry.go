package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/pipeline"
)

const (
	// maxRetries is how often one round's request is sent again after a refusal.
	maxRetries = 4
	// firstDelay doubles with each retry, unless the provider names a delay.
	firstDelay = 250 * time.Millisecond
)

// resend is the dialect's command to make the round's request again.
type resend struct {
	pipeline.Handshake
	delay    time.Duration
	moreThan int64 // see pipeline.Need
}

func (d *dialect) refused(m refused) {
	q := d.request
	d.request = nil
	server := d.transport.Server
	if fault.IsGatewayTimeout(m.status) {
		failure := pipeline.Failf(fault.ProviderUnavailable, "a gateway gave up waiting for %s, with HTTP %d", server.Name, m.status)
		failure.Provider = &pipeline.ProviderError{HTTPStatus: m.status}
		d.giveUp(failure, false)
		return
	}
	problem := q.decoder.Status(m.status, m.body)
	if m.status/100 == 2 {
		problem = NewProblem(fault.ProviderUnavailable, "it answers with a web page")
	}
	d.retry(q, problem, server.Failure(problem, m.status))
}

func (d *dialect) unsent(err error) {
	q := d.request
	d.request = nil
	failure := d.transport.Server.unreachable(err)
	if isCanceled(err) || isPermanent(err) {
		d.giveUp(failure, true)
		return
	}
	d.retry(q, &Problem{}, failure)
}

// finished takes the end of a stream. Without its last event, the request is lost. It
// is not sent again: the provider may charge for it.
func (d *dialect) finished(err error) {
	if d.request == nil {
		return
	}
	d.request = nil
	server := d.transport.Server
	failure := pipeline.Failf(fault.ProviderUnavailable, "the response of %s broke off", server.Name)
	failure.Provider = &pipeline.ProviderError{}
	if err != nil {
		failure.Message += ": " + server.hide(err.Error())
	}
	d.giveUp(failure, false)
}

// spoiled takes a response that has ended with a problem.
func (d *dialect) spoiled(q *request, ending *Ending) {
	problem := ending.Problem
	failure := d.transport.Server.Failure(problem, 0)
	if ending.Tokens == nil {
		if problem.Free && d.response.pieces == 0 {
			d.retry(q, problem, failure)
		} else {
			d.giveUp(failure, false)
		}
		return
	}

	shortOfMoney := problem.AtLimit && q.allowance.Short != nil
	if d.widened || !shortOfMoney && !problem.Mended {
		d.emit(pipeline.Counts{Tokens: ending.Tokens})
		if shortOfMoney {
			failure = q.allowance.Short
		}
		d.stop(failure)
		return
	}

	// The limit was Terra's own choice, and there may be room for more.
	d.widened = true
	if len(d.response.shown.MessageIDs) > 0 {
		d.emit(d.response.shown)
	}
	d.emit(pipeline.Counts{Tokens: ending.Tokens})
	again := resend{}
	if shortOfMoney {
		again.moreThan = q.allowance.OutputTokens
	}
	d.emit(again)
}

// retry takes a request that was refused, and sends it again if that can help.
func (d *dialect) retry(q *request, problem *Problem, failure *pipeline.Failure) {
	delay, named := retryAfter(q.header)
	if !named {
		delay, named = delayIn(problem.Message)
	}
	if !named {
		delay = firstDelay << d.retries
		delay -= rand.N(delay / 4) // so that runs which failed together do not return together
	}
	due := time.Now().Add(delay)
	if named && delay > 0 {
		failure.ResetsAt = due
	}
	if failure.Reason == fault.RateLimit {
		d.transport.pace.limited(q.began, due)
	}

	passing := failure.Reason == fault.RateLimit || failure.Reason == fault.ProviderUnavailable
	inTime := d.deadline.IsZero() || due.Before(d.deadline)
	worthwhile := problem.Mended || passing && inTime && q.header.Get("X-Should-Retry") != "false"
	if !worthwhile || d.retries == maxRetries {
		d.giveUp(failure, true)
		return
	}
	if problem.Mended {
		delay = 0
	}
	d.retries++
	d.policy.Log.Info("terra: sending a refused request again",
		"reason", failure.Reason, "status", failure.Provider.HTTPStatus, "retry", d.retries, "delay", delay)
	d.emit(pipeline.RequestFailed{Refused: true, Retried: true, Cause: failure.Message})
	d.emit(resend{delay: delay})
}

func (d *dialect) giveUp(failure *pipeline.Failure, refused bool) {
	if d.retries > 0 {
		failure.Message += fmt.Sprintf(" (after %d tries)", d.retries+1)
	}
	d.emit(pipeline.RequestFailed{Refused: refused, Cause: failure.Message, OutputTokens: d.response.pieces})
	d.stop(failure)
}

func isCanceled(err error) bool { return errors.Is(err, context.Canceled) }

// Failure returns the failure of a run that a problem ends. status is zero for a
// problem in a response's stream.
func (s *Server) Failure(p *Problem, status int) *pipeline.Failure {
	reason := cmp.Or(p.Reason, fault.TurnFailed)
	what := "the response of " + s.Name + " failed"
	if status != 0 {
		what = fmt.Sprintf("%s refused the request with HTTP %d", s.Name, status)
	}
	cause := strings.TrimRight(s.hide(p.Message), ". \n")
	switch {
	case reason == fault.Unauthorized: // such a message can have a part of the key
		cause = "it does not take the credentials"
	case status/100 == 3:
		cause = "it redirects to another host or method, where the request does not follow"
	case status == http.StatusRequestEntityTooLarge:
		cause = cmp.Or(cause, "the request is too large")
	}
	failure := pipeline.Failf(reason, "%s: %.500s", what, cmp.Or(cause, "it gave no cause"))
	failure.Cure = cmp.Or(p.Cure, s.Cures[reason])
	if reason == fault.MalformedMessage || reason == fault.ForbiddenEvent { // their usual cure is for Codex
		failure.Cure = "Check that the address is that of a server with this API."
	}
	failure.Provider = &pipeline.ProviderError{Code: fmt.Sprintf("%.100s", s.hide(p.Code)), HTTPStatus: status, Rejected: p.Rejected}
	return failure
}
