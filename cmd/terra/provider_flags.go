package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/ledger"
)

// The values of --provider.
const (
	codexProvider  = "codex"
	openAIProvider = "openai"
	ollamaProvider = "ollama"
)

// providerFlags are those of the commands that call a model. None takes a key,
// because other users of a machine can read a command line.
type providerFlags struct {
	Name    string        `name:"provider" env:"TERRA_PROVIDER" placeholder:"codex" help:"Where the model is: codex, openai (with a key in OPENAI_API_KEY) or ollama."`
	BaseURL string        `name:"base-url" placeholder:"URL" help:"The server of openai or ollama. The default is OPENAI_BASE_URL or OLLAMA_HOST, or else the usual one."`
	Model   string        `placeholder:"${model}" help:"The model. Ollama has no default."`
	Effort  string        `placeholder:"LEVEL" help:"Its reasoning effort, such as low or high."`
	Prices  string        `placeholder:"FILE" help:"A price table as JSON, for a model that Terra has no price for."`
	Timeout time.Duration `default:"5m" help:"The time that one run may take, or the reading of one file."`

	MaxOutputTokens int `placeholder:"N" help:"With openai or ollama, the most tokens of reasoning and answer in one request."`

	Codex                 string `default:"codex" env:"TERRA_CODEX" placeholder:"PATH" help:"The Codex executable. CODEX_HOME says where its login is."`
	AllowInstructionFiles bool   `help:"Let Codex add the AGENTS.md of its home to every prompt."`
}

var (
	modelName  = regexp.MustCompile(`^[!-~]{1,256}$`)
	effortName = regexp.MustCompile(`^[a-z]*$`)
)

// leastOutputTokens is the lowest limit that the library takes.
const leastOutputTokens = 16

func (f providerFlags) name() string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(f.Name)), codexProvider)
}

func (f providerFlags) model() string { return cmp.Or(f.Model, terra.DefaultModel) }

// check refuses, in the names of the flags, what the library would refuse in its own.
func (f providerFlags) check() error {
	name := f.name()
	switch {
	case name != codexProvider && name != openAIProvider && name != ollamaProvider:
		return errors.New("--provider, or TERRA_PROVIDER, must be codex, openai or ollama")
	case name == codexProvider && f.BaseURL != "":
		return errors.New("--base-url needs --provider openai or ollama")
	case name == codexProvider && f.MaxOutputTokens != 0:
		return errors.New("--max-output-tokens needs --provider openai or ollama, because Codex cannot limit output")
	case name != codexProvider && f.AllowInstructionFiles:
		return errors.New("--allow-instruction-files applies only to Codex")
	case name == ollamaProvider && f.Model == "":
		return errors.New(`--provider ollama needs a --model; "ollama list" shows yours`)
	case f.MaxOutputTokens != 0 && f.MaxOutputTokens < leastOutputTokens:
		return fmt.Errorf("--max-output-tokens must be at least %d", leastOutputTokens)
	case !modelName.MatchString(f.model()):
		return errors.New("--model takes the name of a model, which has no spaces")
	case !effortName.MatchString(f.Effort):
		return errors.New("--effort takes one lower-case word, such as low or high")
	case f.Timeout <= 0:
		return errors.New("--timeout must be above zero")
	}
	return nil
}

// config returns a client's configuration, with a ledger in memory. Offline is
// for a client that will make no request, and so needs no key.
func (f providerFlags) config(offline bool) (terra.Config, error) {
	config := terra.Config{
		Ledger:          ledger.New(),
		Model:           f.model(),
		ReasoningEffort: f.Effort,
		Timeout:         f.Timeout,
		MaxOutputTokens: f.MaxOutputTokens,
	}
	switch f.name() {
	case openAIProvider:
		provider := terra.OpenAI{APIKey: os.Getenv("OPENAI_API_KEY"), BaseURL: cmp.Or(f.BaseURL, os.Getenv("OPENAI_BASE_URL"))}
		if offline {
			provider.APIKey = "unused"
		}
		if strings.TrimSpace(provider.APIKey+provider.BaseURL) == "" {
			return config, &problem{"--provider openai has no key", "Set OPENAI_API_KEY, or name a server that needs none with --base-url."}
		}
		config.Provider = provider
	case ollamaProvider:
		config.Provider = terra.Ollama{URL: f.BaseURL}
	default:
		config.Executable = f.Codex
		config.AllowInstructionFiles = f.AllowInstructionFiles
	}
	if _, err := terra.New(config); err != nil {
		return config, &problem{explain(err).what, providerSettings[f.name()]}
	}
	if f.Prices == "" {
		return config, nil
	}
	return f.withPrices(config)
}

// providerSettings says where each provider's settings come from.
var providerSettings = map[string]string{
	codexProvider:  "Check --codex or TERRA_CODEX.",
	openAIProvider: "Check OPENAI_API_KEY, and --base-url or OPENAI_BASE_URL.",
	ollamaProvider: "Check --base-url or OLLAMA_HOST.",
}

func (f providerFlags) withPrices(config terra.Config) (terra.Config, error) {
	table, err := readText("--prices", f.Prices)
	if err != nil {
		return config, err
	}
	err = json.Unmarshal(table, &config.Prices, json.RejectUnknownMembers(true))
	if err == nil {
		_, err = terra.New(config)
	}
	if err != nil {
		return config, &problem{fmt.Sprintf("--prices %s: %s", f.Prices, strings.TrimPrefix(explain(err).what, "Config.Prices: ")), curePrices}
	}
	return config, nil
}

const curePrices = `A price table has cents for a million tokens: {"name": "mine", "date": "2027-01-15", ` +
	`"models": {"MODEL": {"standard": {"input": 200, "cache_write": 250, "cached": 20, "output": 1200}}}}`
