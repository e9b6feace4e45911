// Package lockdown decides what Codex must switch off, so that the model is
// offered the caller's tools and no others. It does no I/O.
//
// It fails closed. A feature is off unless it is known to be harmless, and what
// cannot be switched off, or is not known at all, is a [Breach] that keeps the turn
// from starting. docs/lockdown.md has the whole picture.
package lockdown

import (
	"maps"
	"slices"
	"strconv"
)

const (
	// ToolOutputTokens is the size up to which Codex passes a tool's result on.
	ToolOutputTokens = 180_000

	// ContextWindow is out of reach. Codex compacts at a share of the window,
	// whatever the compaction limit says.
	ContextWindow = 1_000_000_000
)

// startOff are the features that a process starts without: those that are on by
// default, that act outside a thread, or that come on without being named. If a
// file asks for any other, the process is replaced: see [Off].
var startOff = []string{
	"apps", "browser_use", "code_mode", "code_mode_only", "computer_use", "fast_mode", "goals", "hooks",
	"image_generation", "memories", "multi_agent", "multi_agent_v2", "plugins", "remote_plugin",
	"shell_snapshot", "shell_tool", "skill_search", "sleep_tool", "tool_suggest",
	"unbounded_connection_retries", "unified_exec", "view_image",
	"current_time_reminder", // the effort "persistent" brings its tool
	"incremental_tools",     // with it, the base instructions are sent and paid for twice
	"rollout_budget",        // Codex does not start if this is on without a budget
	"statsig_gates",         // lets a server switch features on
	"token_budget",          // a model's catalog entry can ask for its tools
}

// startOffTools are the tables under "tools" that are on by default.
var startOffTools = []string{"experimental_request_user_input", "update_plan"}

// guarded are the settings that the lock-down rests on. Each value is both TOML
// and JSON.
var guarded = map[string]string{
	"agents.enabled":                          `false`,
	"cloud.skills.enabled":                    `false`,
	"include_apps_instructions":               `false`,
	"include_collaboration_mode_instructions": `false`,
	"include_environment_context":             `false`,
	"include_permissions_instructions":        `false`,
	"model_auto_compact_token_limit":          `9223372036854775807`,
	"model_context_window":                    strconv.Itoa(ContextWindow),
	"notify":                                  `[]`,
	"orchestrator.mcp.enabled":                `false`,
	"orchestrator.skills.enabled":             `false`,
	"project_doc_max_bytes":                   `0`,
	"skills.bundled.enabled":                  `false`,
	"skills.include_instructions":             `false`,
	"tool_output_token_limit":                 strconv.Itoa(ToolOutputTokens),
	"web_search":                              `"disabled"`,
}

// preferred are the settings that a managed file may outrank without giving the
// model a tool.
var preferred = []string{
	`agents.interrupt_message=false`, // it would tell the model that a timeout was the user's wish
	`approval_policy="never"`,
	`developer_instructions=""`,
	`sandbox_mode="read-only"`,
}

// Flags returns the arguments that an app-server starts with.
func Flags(off Off) []string {
	var args []string
	if len(off) > 0 { // first, since a table replaces the flags before it
		args = append(args, "-c", "features="+off.toml())
	}
	for _, name := range startOff {
		if _, done := off[name]; !done {
			args = append(args, "-c", "features."+name+"=false")
		}
	}
	for _, name := range startOffTools {
		args = append(args, "-c", "tools."+name+".enabled=false")
	}
	for _, key := range slices.Sorted(maps.Keys(guarded)) {
		args = append(args, "-c", key+"="+guarded[key])
	}
	for _, setting := range preferred {
		args = append(args, "-c", setting)
	}
	return args
}
