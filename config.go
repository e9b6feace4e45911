package terra

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/codex-terra/terra/ledger"
)

// DefaultModel is the model of [Client.Run] and [Extract].
const DefaultModel = "gpt-5.6-terra"

// Config configures a [Client]. Relative paths start from the directory of the
// calling process.
type Config struct {
	// Ledger receives the bills, and decides whether a run may start. Required.
	Ledger *ledger.Ledger

	// Executable is the path of Codex, or its name on PATH. Required.
	Executable string

	// WorkingDirectory is where Codex runs. The model cannot read it. Empty means
	// the directory of the calling process.
	WorkingDirectory string

	// Timeout bounds a whole operation, from checking the input to the exit of
	// the process. Required.
	Timeout time.Duration

	// CodexHome holds the login and the resumable threads. Empty means Codex's
	// own default. Give a service its own: Codex adds an AGENTS.md in its home
	// to every prompt, and nothing switches that off.
	CodexHome string

	// Env has "NAME=value" entries to add to the inherited environment.
	// OPENAI_API_KEY, CODEX_API_KEY, CODEX_ACCESS_TOKEN, RUST_LOG and
	// CODEX_ROLLOUT_TRACE_ROOT are removed from both.
	Env []string

	// Model is the model of Run and Extract. Empty means [DefaultModel].
	Model string

	// Pool, if set, has runs and turns share long-lived processes, which is several
	// times faster. Nil means a process for each.
	Pool *Pool

	// OneRound makes Run and Extract end with the provider request that gives a
	// valid answer, which saves the second one. A schema that OpenAI's strict mode
	// can express is enforced by the provider, and a repair is then a further turn.
	// Any other goes as a tool, and the turn is stopped at the valid call. Results
	// are validated as always, and [ledger.Event.Mode] says which way was taken.
	OneRound bool

	// Prices replaces [DefaultPrices]. It must cover Model. Without it, a model
	// that DefaultPrices lacks is billed as unpriced units.
	Prices *PriceTable

	// ReasoningEffort is one of Codex's levels, such as "low" or "high". Empty
	// means "medium".
	ReasoningEffort string

	// BaseInstructions replaces the one sentence that Terra puts in place of
	// Codex's coding prompt.
	BaseInstructions string

	// ModelCatalog is the path of a model catalog, passed to Codex as it is.
	// Empty means that Terra writes one. The catalog is part of the lock-down: an
	// entry with a tool_mode or a multi_agent_version brings built-in tools back,
	// and one with a max_context_window brings compaction back.
	ModelCatalog string

	// AllowUnknownEvents makes Run log a notification that this release does not
	// know, as Turn always does, instead of failing. Unknown requests and item
	// types fail regardless.
	AllowUnknownEvents bool

	// Logger gets the life of each run, and never input, arguments or results.
	// Nil means no logging.
	Logger *slog.Logger

	// Observer, if set, sees each run and turn begin and end. Package
	// worker/otelterra has one for OpenTelemetry.
	Observer Observer
}

// prepare checks c, fills in its defaults and copies what the caller could
// change later.
func (c *Config) prepare() error {
	c.Model = cmp.Or(c.Model, DefaultModel)
	c.ReasoningEffort = cmp.Or(c.ReasoningEffort, "medium")
	c.Env = slices.Clone(c.Env)
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	badEntry := func(entry string) bool { return strings.Index(entry, "=") < 1 || strings.Contains(entry, "\x00") }

	problem := ""
	switch {
	case c.Ledger == nil:
		problem = "Ledger is required"
	case c.Executable == "":
		problem = "Executable is required"
	case c.Pool != nil && c.Pool.hosts == nil:
		problem = "Pool must come from NewPool, with no negative limit"
	case c.Timeout <= 0:
		problem = "Timeout must be positive"
	case strings.Contains(c.Executable, "\x00") || strings.Contains(c.CodexHome, "\x00"):
		problem = "Executable and CodexHome must not contain NUL"
	case !isText(c.WorkingDirectory) || !isText(c.ModelCatalog):
		problem = "WorkingDirectory and ModelCatalog must be UTF-8 without NUL"
	case slices.ContainsFunc(c.Env, badEntry):
		problem = `Env entries must have the form "NAME=value"`
	case !isIdentifier(c.Model):
		problem = "Model must be " + identifierRule
	case !isEffort(c.ReasoningEffort):
		problem = "ReasoningEffort must be " + effortRule
	case !utf8.ValidString(c.BaseInstructions):
		problem = "BaseInstructions is not valid UTF-8"
	case c.Prices == nil:
		c.Prices = defaultPrices
	default:
		c.Prices = c.Prices.clone()
		problem = c.Prices.problem(c.Model)
	}
	if problem != "" {
		return newError(ReasonInvalidConfig, "Config.%s", problem)
	}
	return nil
}

const effortRule = `one lower-case word, such as "low"`

func isEffort(s string) bool { return strings.Trim(s, "abcdefghijklmnopqrstuvwxyz") == "" }

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
