package agent

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/codex-terra/terra/internal/history"
)

// maxName is the length of the longest name that a provider takes for a tool.
const maxName = 64

var (
	notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	// Codex refuses the first two forms, and silently withholds the others.
	reservedName = regexp.MustCompile(`^(mcp|mcp__.*|exec_command|shell_command)$`)
)

// IsPlainName reports whether every transport takes a tool of this name as it is.
func IsPlainName(name string) bool { return name != "" && plain(name) == name }

func plain(name string) string {
	name = notInName.ReplaceAllString(name, "_")
	if reservedName.MatchString(name) {
		name = "tool_" + name
	}
	return name[:min(len(name), maxName)]
}

// Names are the names that the model knows tools by, where those are not the caller's.
// MCP allows more in a name than providers do, such as the dot in "kb.search".
type Names struct{ forModel, forCaller map[string]string }

// NewNames finds a free plain name for each tool that needs one.
func NewNames(tools []string) Names {
	n := Names{forModel: map[string]string{}, forCaller: map[string]string{}}
	for _, name := range tools {
		if name == plain(name) || n.forModel[name] != "" {
			continue
		}
		alias := plain(name)
		for i := 2; slices.Contains(tools, alias) || n.forCaller[alias] != ""; i++ {
			suffix := "_" + strconv.Itoa(i)
			alias = alias[:min(len(plain(name)), maxName-len(suffix))] + suffix
		}
		n.forModel[name] = alias
		n.forCaller[alias] = name
	}
	return n
}

// ForModel returns the model's name for a tool. It is plain even if the tool is gone.
func (n Names) ForModel(name string) string {
	if alias, ok := n.forModel[name]; ok {
		return alias
	}
	return plain(name)
}

// ForCaller returns the caller's name for a tool.
func (n Names) ForCaller(alias string) string {
	if name, ok := n.forCaller[alias]; ok {
		return name
	}
	return alias
}

// Rename returns items with the name of each call changed.
func Rename(items []history.Item, to func(string) string) []history.Item {
	items = slices.Clone(items)
	for i := range items {
		if items[i].Kind == history.Call {
			items[i].Name = to(items[i].Name)
		}
	}
	return items
}
