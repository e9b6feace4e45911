package codex

import (
	"errors"
	"os"
	"regexp"

	"github.com/go-json-experiment/json"
)

// catalogEntry describes a model to Codex. The bundled entries ask for code
// mode and sub-agents, which outranks every feature flag; this one does not.
type catalogEntry struct {
	Slug             string   `json:"slug"`
	DisplayName      string   `json:"display_name"`
	BaseInstructions string   `json:"base_instructions"`
	ShellType        string   `json:"shell_type"`
	Visibility       string   `json:"visibility"`
	SupportedInAPI   bool     `json:"supported_in_api"`
	Priority         int      `json:"priority"`
	ReasoningLevels  []string `json:"supported_reasoning_levels"`
	ReasoningSummary string   `json:"default_reasoning_summary"`
	Tools            []string `json:"experimental_supported_tools"`
	SupportVerbosity bool     `json:"support_verbosity"`
	Verbosity        string   `json:"default_verbosity"`
	ResponsesLite    bool     `json:"use_responses_lite"`
	ContextWindow    int      `json:"context_window"`
	MaxContextWindow int      `json:"max_context_window"`
	Truncation       struct {
		Mode  string `json:"mode"`
		Limit int    `json:"limit"`
	} `json:"truncation_policy"`
}

// beforeResponsesLite matches the models up to gpt-5.5, which take the older
// request format.
var beforeResponsesLite = regexp.MustCompile(`^gpt-5(\.[0-5])?(-|$)`)

// writeCatalog writes a catalog of one model to a temporary file. If it returns
// a path, even with an error, the caller removes the file.
func writeCatalog(model string) (path string, err error) {
	entry := catalogEntry{
		Slug:             model,
		DisplayName:      model,
		ShellType:        "disabled",
		Visibility:       "list",
		SupportedInAPI:   true,
		ReasoningSummary: "none",
		SupportVerbosity: true,
		Verbosity:        "low",
		ResponsesLite:    !beforeResponsesLite.MatchString(model),
		ContextWindow:    contextWindow,
		MaxContextWindow: contextWindow,
	}
	entry.Truncation.Mode, entry.Truncation.Limit = "tokens", toolOutputTokens

	f, err := os.CreateTemp("", "terra-catalog-*.json")
	if err != nil {
		return "", err
	}
	err = json.MarshalWrite(f, map[string][]catalogEntry{"models": {entry}})
	return f.Name(), errors.Join(err, f.Close())
}
