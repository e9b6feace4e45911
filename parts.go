package terra

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/guard"
	"github.com/codex-terra/terra/internal/parts"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// Document is an input that can be cut, so that its length is no limit. A Document of
// package document is one.
type Document interface {
	// Sections returns into how many pieces it can be cut, such as pages.
	Sections() int
	// Part returns the text and images of the sections from from up to to, without to.
	Part(from, to int) (input string, images [][]byte)
	// PartName names those sections, as in "pages 3-5".
	PartName(from, to int) string
	// HasUnreadImages reports whether some image shows text that the input lacks.
	HasUnreadImages() bool
}

// A reading makes the runs of one document, and collects their bills.
type reading struct {
	client     *Client
	extraction Extraction
	whole      plan
	ownCap     *Cap // MaxCents, for all the parts together
	unread     bool
	kept       keptParts

	mu           sync.Mutex
	bills        []ledger.Event
	earlierBills []ledger.Event
	repairs      int
	reread       bool   // the joined value was invalid, so the parts were read once more
	late         *Error // of a part that has its answer but no usage
}

// read extracts from e.Document, and returns the bills of kept parts beside the result.
// The plan is that of e, and has no input yet.
func (c *Client) read(ctx context.Context, e Extraction, whole plan) (ToolRunResult, []ledger.Event, error) {
	if err := c.checkDocument(ctx, e, whole); err != nil {
		return ToolRunResult{}, nil, err
	}
	compiled, err := c.schemas.Compile(ctx, whole.tools[0].InputSchema)
	if err != nil {
		return ToolRunResult{}, nil, errorOf(pipeline.Expired(ctx, "before a turn started")) // it has compiled before
	}
	size := c.sizeOfRun(e, whole)
	spans, kept := c.planParts(e, whole, size)
	if err := c.coverParts(e, slices.DeleteFunc(slices.Clone(spans), kept.has)); err != nil {
		return ToolRunResult{}, nil, err
	}
	r := &reading{client: c, extraction: e, whole: whole, unread: e.Document.HasUnreadImages(), kept: kept}
	if !e.MaxCents.IsZero() {
		r.ownCap = NewCap(e.MaxCents)
	}
	reader := parts.Reader{
		Document: e.Document,
		Schema:   compiled,
		Check:    r.check,
		Repair:   e.Attempts > 1,
		Fits:     size.fits,
		Run:      r.run,
		Classify: classifyForParts,
	}
	value, err := reader.Read(ctx, spans)
	result, err := r.end(ctx, value, err)
	return result, r.earlierBills, err
}

// end returns what came of a reading, with its bills.
func (r *reading) end(ctx context.Context, value []byte, err error) (ToolRunResult, error) {
	// Answers that made an invalid value would only do so again.
	if _, isInvalid := errors.AsType[*parts.InvalidError](err); err == nil || isInvalid {
		r.kept.remove()
	}
	if err == nil && r.late != nil {
		r.late.Arguments = value
		r.late.ArgumentsValid = true
		err = r.late
	}
	slices.SortStableFunc(r.bills, func(a, b ledger.Event) int { return a.Time.Compare(b.Time) })
	if err != nil {
		failure := errorOfReading(ctx, err)
		failure.Bills = r.bills
		return ToolRunResult{}, failure
	}
	result := ToolRunResult{Arguments: value, Bills: r.bills, Repairs: r.repairs}
	if len(r.bills) > 0 {
		result.Bill = *copyBill(&r.bills[len(r.bills)-1])
	}
	if r.reread {
		result.Repairs++
	}
	return result, nil
}

func (r *reading) run(ctx context.Context, request parts.Request) ([]byte, error) {
	isFirstReading := request.Span != parts.Span{} && !request.Again
	if isFirstReading && r.kept.has(request.Span) {
		return r.reuse(r.kept.earlier[request.Span]), nil
	}
	result, err := r.client.answer(ctx, r.plan(request), r.extraction.Fallbacks)
	r.mu.Lock()
	defer r.mu.Unlock()
	if failure, ok := errors.AsType[*Error](err); ok {
		result.Bills = failure.Bills
		switch {
		case request.Schema == nil:
			err = r.deduct(failure)
		case failure.ArgumentsValid:
			result.Arguments, err = r.salvage(failure)
		}
	}
	r.bills = append(r.bills, result.Bills...)
	r.repairs += result.Repairs
	r.reread = r.reread || request.Again
	if err == nil && isFirstReading {
		part := keptPart{Span: request.Span, Answer: []byte(result.Arguments), Repairs: result.Repairs, Bills: result.Bills}
		if err := r.kept.save(part); err != nil {
			r.client.config.Logger.WarnContext(ctx, "terra: cannot keep the answer of a part", "error", err)
		}
	}
	return result.Arguments, err
}

// reuse counts a part that an earlier call has read, and returns its answer.
func (r *reading) reuse(part keptPart) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.earlierBills = append(r.earlierBills, part.Bills...)
	r.repairs += part.Repairs
	return part.Answer
}

// salvage takes the valid answer out of a part's failure, where it would pass for the
// document's value. It returns the answer if the reading can go on with it.
func (r *reading) salvage(failure *Error) ([]byte, error) {
	answer := failure.Arguments
	failure.Arguments = nil
	failure.ArgumentsValid = false
	switch {
	case failure.Reason == ReasonMissingUsage, failure.Reason == ReasonInvalidUsage:
		r.late = failure // as with one run, the caller gets both this error and the value
	case classifyForParts(failure) != parts.Passing:
		return nil, failure
	}
	return answer, nil
}

// deduct leaves to the parts what the failed run of the whole document has left of MaxCents.
func (r *reading) deduct(failure *Error) *Error {
	if r.ownCap == nil || classifyForParts(failure) != parts.TooLong {
		return failure
	}
	cost := failure.Cost()
	left := r.extraction.MaxCents.Sub(cost.Cents).Sub(cost.EstimatedCents).Truncate(18)
	if !left.IsPositive() {
		return failure.overCap("reading in parts")
	}
	r.ownCap = NewCap(left)
	return failure
}

func (r *reading) plan(request parts.Request) plan {
	e := r.extraction
	e.Input = request.Input
	e.Images = request.Images
	e.Instructions = strings.TrimSpace(e.Instructions + "\n\n" + request.Instructions)
	var p plan
	if request.Schema == nil {
		p = e.plan(r.whole.tools[0].InputSchema)
		p.Check = r.whole.Check
		p.strict = r.whole.strict
	} else {
		p = e.plan(request.Schema)
		p.decodeInto(request.Check)
	}
	p.source = request.Source
	p.imagesInText = !r.unread
	if r.ownCap != nil && request.Schema != nil {
		p.caps = append([]*Cap{r.ownCap}, p.caps...)
	}
	return p
}

// check gives a joined value to the caller's Go type, whose methods may panic.
func (r *reading) check(value []byte) (violations []schema.Violation) {
	if r.whole.Check == nil {
		return nil
	}
	if err := guard.Do(func() { violations = r.whole.Check(value) }); err != nil {
		return []schema.Violation{{Keyword: schema.Panicked, Message: err.Error()}}
	}
	return violations
}

// reasonsForEveryPart would end the other parts too, and a second try that came at once.
var reasonsForEveryPart = []Reason{ReasonStartFailed, ReasonNotLoggedIn, ReasonUnauthorized, ReasonUsageLimit, ReasonModelNotServed}

func classifyForParts(err error) parts.Failure {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return parts.Final
	}
	switch {
	case e.Reason == ReasonContextExceeded, e.Reason == ReasonOutputCut:
		return parts.TooLong
	case e.Kind == Canceled, e.Kind == InvalidInput, slices.Contains(reasonsForEveryPart, e.Reason):
		return parts.Final
	case e.Retryable, fault.Reason(e.Reason).LiesWithModel():
		return parts.Passing
	}
	return parts.Final
}

func errorOfReading(ctx context.Context, err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	invalid, isInvalid := errors.AsType[*parts.InvalidError](err)
	switch {
	case errors.Is(err, parts.ErrSchema):
		return newError(ReasonInvalidSchema, "%v", err)
	case !isInvalid:
		return errorOf(pipeline.Expired(ctx, "while joining the parts"))
	case invalid.Violations[0].Keyword == schema.Panicked:
		return newError(ReasonInternal, "decoding the joined value did not return: %s", invalid.Violations[0].Message)
	}
	e := newError(ReasonInvalidArguments, "%v", invalid)
	e.Arguments = invalid.Value
	e.Violations = publicViolations(invalid.Violations)
	return e
}

// checkDocument refuses what any one run would refuse, before a part is paid for.
func (c *Client) checkDocument(ctx context.Context, e Extraction, p plan) *Error {
	if e.Input != "" || len(e.Images) > 0 {
		return newError(ReasonInvalidRequest, "give either Document, or Input and Images")
	}
	p.Model = cmp.Or(p.Model, c.config.Model)
	p.Log = slog.New(slog.DiscardHandler)
	if failure := c.prepare(ctx, &p); failure != nil {
		return errorOf(failure)
	}
	return nil
}
