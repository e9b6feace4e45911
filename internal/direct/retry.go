package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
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
	problem := d.request.decoder.Status(m.status, m.body)
	problem.Mended = problem.Mended || m.stale
	d.request = nil
	d.retry(problem, d.transport.Server.Failure(problem, m.status), m.header)
}

func (d *dialect) unsent(err error) {
	d.request = nil
	failure := d.transport.Server.unreachable(err)
	if isCanceled(err) || isPermanent(err) {
		d.giveUp(failure, true)
		return
	}
	d.retry(&Problem{}, failure, nil)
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
			d.retry(problem, failure, nil)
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
func (d *dialect) retry(problem *Problem, failure *pipeline.Failure, header http.Header) {
	delay, named := retryAfter(header)
	if !named {
		delay = firstDelay << d.retries
		delay -= rand.N(delay / 4) // so that runs which failed together do not return together
	}
	due := time.Now().Add(delay)
	if named && delay > 0 {
		failure.ResetsAt = due
	}
	if failure.Reason == fault.RateLimit {
		d.transport.pace.hold(due)
	}

	passing := failure.Reason == fault.RateLimit || failure.Reason == fault.ProviderUnavailable
	inTime := d.deadline.IsZero() || due.Before(d.deadline)
	worthwhile := problem.Mended || passing && inTime && header.Get("X-Should-Retry") != "false"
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

// longestDelay keeps an absurd Retry-After from overflowing.
const longestDelay = 24 * time.Hour

// retryAfter reads the delay that a provider asks for. header may be nil.
func retryAfter(header http.Header) (_ time.Duration, named bool) {
	inUnits := func(text string, unit time.Duration) (time.Duration, bool) {
		n, err := strconv.ParseFloat(text, 64)
		valid := err == nil && n >= 0
		return time.Duration(min(n*float64(unit), float64(longestDelay))), valid
	}
	if delay, ok := inUnits(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return delay, true
	}
	if delay, ok := inUnits(header.Get("Retry-After"), time.Second); ok {
		return delay, true
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	return min(max(0, time.Until(date)), longestDelay), err == nil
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
	}
	failure := pipeline.Failf(reason, "%s: %.500s", what, cmp.Or(cause, "it gave no cause"))
	failure.Cure = cmp.Or(p.Cure, s.Cures[reason])
	if reason == fault.MalformedMessage || reason == fault.ForbiddenEvent { // their usual cure is for Codex
		failure.Cure = "Check that the address is that of a server with this API."
	}
	failure.Provider = &pipeline.ProviderError{Code: fmt.Sprintf("%.100s", s.hide(p.Code)), HTTPStatus: status, Rejected: p.Rejected}
	return failure
}
