package terra

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/lockdown"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// preflight is what a client keeps from one start of Codex to the next.
type preflight struct {
	warned  sync.Once
	renewer codex.Renewer
	restart atomic.Pointer[lockdown.Restart] // the latest
}

// ready comes before every use of Codex.
func (c *Client) ready(ctx context.Context, p *plan) {
	warn := func(problems []Problem) {
		for _, problem := range problems {
			p.Log.Warn("terra: "+problem.What, "cure", problem.Cure)
		}
	}
	c.preflight.warned.Do(func() { warn(c.catalogProblems()) })
	warn(effortProblems(cmp.Or(p.Effort, c.config.ReasoningEffort)))
	c.preflight.renewer.Renew(ctx, c.launcher, p.Thread.Model)
}

// maxRestarts allows for a file that changes between two starts.
const maxRestarts = 2

// chain runs a checked plan. A process that turns out to have a feature on is given
// up before it has a thread, and from then on the client starts Codex without that.
func (c *Client) chain(ctx context.Context, p *plan, event ledger.Event, entry flow.Entry) (pipeline.Outcome, error) {
	c.ready(ctx, p)
	for restarts := 0; ; restarts++ {
		out, err := c.chainOnce(ctx, p, event, entry)
		restart, again := errors.AsType[*lockdown.Restart](err)
		if !again || restarts == maxRestarts {
			return out, err
		}
		p.Log.Debug("terra: starting Codex again, with features switched off", "features", restart.On)
		c.preflight.restart.Store(restart)
		if p.stream != nil {
			p.stream.Reopen()
		}
	}
}

func (c *Client) lockedLauncher() codex.Launcher {
	launcher := c.launcher
	if restart := c.preflight.restart.Load(); restart != nil {
		launcher.Off = restart.Off
	}
	return launcher
}
