package launch

import (
	"os"
	"regexp"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/codex/lockdown"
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

// writeCatalog writes a catalog of one model.
func writeCatalog(path, model string) error {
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
		ContextWindow:    lockdown.ContextWindow,
		MaxContextWindow: lockdown.ContextWindow,
	}
	entry.Truncation.Mode = "tokens"
	entry.Truncation.Limit = lockdown.ToolOutputTokens

	catalog, err := json.Marshal(map[string][]catalogEntry{"models": {entry}})
	if err != nil {
		return err
	}
	return os.WriteFile(path, catalog, 0o600)
}

// CatalogRisks returns the fields of a caller's catalog that undo a part of the
// lock-down, each as "model: field". A file that Codex will refuse has none.
func CatalogRisks(path string) (risks []string) {
	var catalog struct {
		Models []struct {
			Slug       string   `json:"slug"`
			ToolMode   string   `json:"tool_mode"`
			MultiAgent string   `json:"multi_agent_version"`
			Tools      []string `json:"experimental_supported_tools"`
			MaxWindow  int64    `json:"max_context_window"`
		} `json:"models"`
	}
	data, _ := os.ReadFile(path)
	_ = json.Unmarshal(data, &catalog)
	for _, m := range catalog.Models {
		note := func(field string, risky bool) {
			if risky {
				risks = append(risks, m.Slug+": "+field)
			}
		}
		note("tool_mode", m.ToolMode != "" && m.ToolMode != "direct")
		note("multi_agent_version", m.MultiAgent != "" && m.MultiAgent != "disabled")
		note("experimental_supported_tools", len(m.Tools) > 0)
		note("max_context_window", m.MaxWindow != 0 && m.MaxWindow < lockdown.ContextWindow)
	}
	return risks
}
