package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
)

// Config configures a [Worker].
type Config struct {
	// Run is the Run method of a [terra.Client], or a function around it. Required.
	//
	// Such a function may make any number of runs. All that it makes under the
	// context it is given are billed to the job, whatever it returns, and are
	// canceled when it returns. It should wrap a run's error with %w: any other
	// error, like a panic, fails the job as "internal", unless it is [Passing].
	Run func(context.Context, terra.ToolRun) (terra.ToolRunResult, error)

	// Publisher takes markers, bills and results. The worker never closes it.
	// Required. It gets no bills from a client whose ledger has both a store and a
	// publisher: that ledger's outbox delivers them, even after a crash.
	Publisher message.Publisher

	// Name is this process on its markers. Empty means the host's name and the
	// process ID.
	Name string

	// Concurrency is how many jobs are worked on at once. A job keeps its place
	// until its result is published, pauses included. Zero means 4.
	Concurrency int

	// MaxAttempts is how many runs a job gets if they fail for a passing reason.
	// Zero means 4. A run that pauses the worker, as at a usage limit, does not count,
	// except under a value of 1, which means that no job is ever tried again.
	MaxAttempts int

	// Backoff is the pause after the first attempt. It doubles up to 32 times its
	// length, and each pause varies by up to a quarter. Zero means two seconds.
	Backoff time.Duration

	// MaxResultBytes is the largest payload that the broker takes. A job with a
	// larger result fails as [ReasonResultTooLarge], and one whose labels leave
	// no room for its bill is not run. Zero means 1,000,000.
	MaxResultBytes int

	// Logger gets the life of each job, and never its text. Nil means no logging.
	Logger *slog.Logger
}

// prepare checks c and fills in its defaults.
func (c *Config) prepare() error {
	switch {
	case c.Run == nil || c.Publisher == nil:
		return errors.New("worker: Config.Run and Config.Publisher are required")
	case c.Concurrency < 0 || c.MaxAttempts < 0 || c.Backoff < 0 || c.MaxResultBytes < 0:
		return errors.New("worker: Config.Concurrency, MaxAttempts, Backoff and MaxResultBytes must not be negative")
	}
	if c.Name == "" {
		host, _ := os.Hostname() // the process ID alone will do
		c.Name = fmt.Sprintf("%s:%d", host, os.Getpid())
	}
	c.Concurrency = cmp.Or(c.Concurrency, 4)
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 4)
	c.Backoff = cmp.Or(c.Backoff, 2*time.Second)
	c.MaxResultBytes = cmp.Or(c.MaxResultBytes, 1_000_000)
	return nil
}
