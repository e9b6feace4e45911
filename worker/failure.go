package worker

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra"
)

// Failure is why a job has no arguments.
type Failure struct {
	Reason  terra.Reason `json:"reason"`  // one of package terra's, or of those below
	Message string       `json:"message"` // for people; it can quote the job

	// Passing reports that the worker ran out of attempts, and that the same work
	// may succeed later as a new job.
	Passing  bool      `json:"passing,omitzero"`
	ResetsAt time.Time `json:"resets_at,omitzero"` // when a usage or rate limit resets

	Violations []terra.Violation `json:"violations,omitempty"`
}

// The reasons that only a worker gives.
const (
	ReasonInvalidJob         terra.Reason = "invalid_job"         // the message is not a job
	ReasonUnsupportedVersion terra.Reason = "unsupported_version" // the job is newer than the worker
	ReasonResultTooLarge     terra.Reason = "result_too_large"    // see Config.MaxResultBytes
)

// Passing marks an error of Config.Run as one that says nothing against the job,
// such as an outage of the caller's own database, so that the job is tried again.
// It returns nil for nil.
func Passing(err error) error {
	if err == nil {
		return nil
	}
	return passingError{err}
}

type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

func newFailure(reason terra.Reason, err error) *Failure {
	return &Failure{Reason: reason, Message: fmt.Sprintf("%.4000s", err)}
}

// jobFailure describes an error of decodeJob.
func jobFailure(err error) *Failure {
	if errors.Is(err, errNewerFormat) {
		return newFailure(ReasonUnsupportedVersion, err)
	}
	return newFailure(ReasonInvalidJob, err)
}

// billRoom is what a bill takes beside its labels.
const billRoom = 2048

// labelFailure refuses labels with which the broker would not take the job's bill.
func labelFailure(labels map[string]string, limit int) *Failure {
	encoded, _ := json.Marshal(labels) // they were decoded from JSON
	if room := max(limit-billRoom, limit/2); len(labels) > 0 && len(encoded) > room {
		return newFailure(terra.ReasonInvalidRequest,
			fmt.Errorf("the labels have %d bytes, and the broker's limit leaves room for %d", len(encoded), room))
	}
	return nil
}

// runFailure describes an error of Config.Run.
func runFailure(err error) *Failure {
	f := newFailure(terra.ReasonInternal, err)
	if e, ok := errors.AsType[*terra.Error](err); ok {
		f.Reason = e.Reason
		f.ResetsAt = e.ResetsAt.UTC()
		f.Violations = e.Violations
		f.Passing = e.Retryable
	}
	if f.ResetsAt.Year() > 9999 {
		f.ResetsAt = time.Time{} // the provider's figure, and RFC 3339 has no form for it
	}
	if _, marked := errors.AsType[passingError](err); marked {
		f.Passing = true
	}
	return f
}

// pausesWorker reports whether a reason lies with the worker's account, its books or its
// Codex, and so would fail every job until it is mended.
func pausesWorker(job Job, reason terra.Reason) bool {
	switch reason {
	case terra.ReasonInvalidConfig:
		return job.ReasoningEffort == "" // that is the one setting which a job can get wrong
	case terra.ReasonUsageLimit, terra.ReasonUnauthorized, terra.ReasonNotLoggedIn,
		terra.ReasonLedgerUnavailable, terra.ReasonLedgerBacklog, terra.ReasonLedgerClosed,
		terra.ReasonStartFailed, terra.ReasonNotLockedDown, terra.ReasonPoolClosed:
		return true
	}
	return false
}

// sparesAnswer reports whether a valid call still stands if the run then fails with
// e. It does not if the model went on to another call, if another model made it, or
// if Codex cannot be trusted.
func sparesAnswer(e *terra.Error) bool {
	switch e.Reason {
	case terra.ReasonOverCap, terra.ReasonOverBudget, terra.ReasonOutputCut, terra.ReasonContextExceeded, terra.ReasonModelNotServed,
		terra.ReasonTurnFailed, terra.ReasonMissingUsage, terra.ReasonInvalidUsage:
		return true
	}
	return e.Retryable && e.Reason != terra.ReasonNotLockedDown
}
