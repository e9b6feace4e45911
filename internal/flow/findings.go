package flow

import (
	"time"

	"github.com/codex-terra/terra/internal/lockdown"
	"github.com/codex-terra/terra/ledger"
)

// Findings are what the handshake has found out about Codex.
type Findings struct {
	Login ledger.Login // what the provider is paid with; empty if unknown

	// These three are as in [lockdown.Plan].
	Breaches     []lockdown.Breach
	Instructions []string
	WarmUp       bool

	// Only a probe finds the rest.
	LockedDown bool // the thread is open, and has no breach
	Limits     []Limit
	Exhausted  bool // the account can start no turn now
	LoginDead  bool // OpenAI refused the login when it was asked for the limits
}

// A Limit is one of an account's usage limits. It has the fields of terra.Limit.
type Limit struct {
	Name        string
	UsedPercent int
	Window      time.Duration
	ResetsAt    time.Time
}
