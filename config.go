package terra

import (
	"cmp"
	"fmt"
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

	// Provider is an [OpenAI] or an [Ollama]. Nil means Codex. With a Provider, OneRound
	// is always on, and Codex's settings are refused: Executable, WorkingDirectory,
	// CodexHome, AllowInstructionFiles, Env, Pool, ModelCatalog and AllowUnknownEvents.
	Provider Provider

	// MaxOutputTokens, unless zero, limits the output of each request, reasoning included.
	// A response that reaches it fails the run with [ReasonOutputCut]. It needs a Provider.
	MaxOutputTokens int

	// Executable is the path of Codex, or its name on PATH. Required without a Provider.
	Executable string

	// WorkingDirectory is where Codex runs. The model cannot read it. Empty means
	// the directory of the calling process.
	WorkingDirectory string

	// Timeout bounds a whole operation, from checking the input to the exit of
	// the process. Time for which the calling process is stopped, as by Ctrl-Z, does
	// not count. Required.
	Timeout time.Duration

	// CodexHome holds the login and the resumable threads. Empty means Codex's own default.
	CodexHome string

	// AllowInstructionFiles lets Codex add the AGENTS.md of its home, and an
	// administrator's instructions, to every prompt. It has no setting that leaves them
	// out, so without this a run in such a home fails with [ReasonNotLockedDown].
	AllowInstructionFiles bool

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

	// Prices replaces [DefaultPrices]. It must cover Model, except with Ollama.
	// Without it, a model that DefaultPrices lacks is billed as unpriced units.
	Prices *PriceTable

	// ReasoningEffort is a level such as "low" or "high". Empty means "medium" with
	// Codex, and the model's own default with a Provider.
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
	var problem string
	if c.Provider == nil {
		problem = c.codexProblem()
		c.ReasoningEffort = cmp.Or(c.ReasoningEffort, "medium")
	} else {
		problem = c.directProblem()
		c.OneRound = true
	}
	c.Model = cmp.Or(c.Model, DefaultModel)
	c.Env = slices.Clone(c.Env)
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	problem = cmp.Or(c.commonProblem(), problem, c.preparePrices())
	if problem != "" {
		return newError(ReasonInvalidConfig, "Config.%s", problem)
	}
	return nil
}

func (c *Config) commonProblem() string {
	switch {
	case c.Ledger == nil:
		return "Ledger is required"
	case c.Timeout <= 0:
		return "Timeout must be positive"
	case !isIdentifier(c.Model):
		return "Model must be " + identifierRule
	case !isEffort(c.ReasoningEffort):
		return "ReasoningEffort must be " + effortRule
	case !utf8.ValidString(c.BaseInstructions):
		return "BaseInstructions is not valid UTF-8"
	}
	return ""
}

func (c *Config) codexProblem() string {
	badEntry := func(entry string) bool { return strings.Index(entry, "=") < 1 || strings.Contains(entry, "\x00") }
	switch {
	case c.Executable == "":
		return "Executable is required, or else a Provider: terra.OpenAI with an API key, or terra.Ollama"
	case c.MaxOutputTokens != 0:
		return "MaxOutputTokens needs a Provider: Codex cannot limit output"
	case c.Pool != nil && c.Pool.hosts == nil:
		return "Pool must come from NewPool, with no negative limit"
	case strings.Contains(c.Executable, "\x00") || strings.Contains(c.CodexHome, "\x00"):
		return "Executable and CodexHome must not contain NUL"
	case !isText(c.WorkingDirectory) || !isText(c.ModelCatalog):
		return "WorkingDirectory and ModelCatalog must be UTF-8 without NUL"
	case slices.ContainsFunc(c.Env, badEntry):
		return `Env entries must have the form "NAME=value"`
	}
	return ""
}

func (c *Config) preparePrices() (problem string) {
	if c.Prices == nil {
		c.Prices = defaultPrices
		if c.onOllama() {
			c.Prices = &PriceTable{} // a local model may have any name
		}
		return ""
	}
	c.Prices = c.Prices.clone()
	if _, priced := c.Prices.Models[c.Model]; !priced && !c.onOllama() {
		return cmp.Or(c.Prices.problem(), fmt.Sprintf("Prices has no entry for %q, the client's Model", c.Model))
	}
	return c.Prices.problem()
}

const effortRule = `one lower-case word, such as "low"`

func isEffort(s string) bool { return strings.Trim(s, "abcdefghijklmnopqrstuvwxyz") == "" }

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
