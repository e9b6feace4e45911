package lockdown

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Survey is what Codex has said that the next thread would inherit.
type Survey struct {
	Config       Config
	Requirements Requirements
	Skills       Skills
	Defaults     []string // see [Features.Defaults]
	Off          Off      // what the process started without
	Version      string   // of Codex
}

// A Plan is how to open a thread, unless it has breaches or a restart.
type Plan struct {
	Overrides Overrides
	Provider  string // to use in place of the configured one, if any
	// ProviderURL is where the configuration has moved the provider to, if anywhere.
	ProviderURL string

	Breaches []Breach
	Restart  *Restart
	// Instructions names the managed sources whose text enters every prompt.
	Instructions []string
	// OwnInstructions: the configuration has base instructions. A new thread's
	// outrank them. A resumed one's do not, and no setting takes them away.
	OwnInstructions bool
	// OwnKey: the provider has a key of its own, and does not use the login.
	OwnKey bool
	// WarmUp: the provider gets a request whose usage Codex does not report.
	WarmUp bool
}

// Overrides is the configuration of one thread. Its tables are nested, because a
// dotted key would split a name that has a dot. Such a table replaces the one
// that [Flags] made, so it repeats that.
type Overrides struct {
	Tools      map[string]off      `json:"tools,omitempty"`
	MCPServers map[string]off      `json:"mcp_servers,omitempty"`
	Skills     []off               `json:"skills.config,omitempty"`
	Providers  map[string]provider `json:"model_providers,omitempty"`
}

type off struct {
	Path    string `json:"path,omitempty"`
	Enabled bool   `json:"enabled"`
}

// A Breach is a setting that Terra can neither switch off nor vouch for.
type Breach struct{ Setting, Source string }

func (b Breach) String() string { return fmt.Sprintf("%.100q, from %.300s", b.Setting, b.Source) }

const requirementsSource = "the managed requirements (requirements.toml)"

// Plan works out what to switch off, and what stays on all the same.
func (s *Survey) Plan() Plan {
	merged := s.Config.Merged
	p := Plan{OwnInstructions: merged.at("instructions") != nil || merged.at("model_instructions_file") != nil}
	s.switchOff(&p.Overrides)
	s.checkFeatures(&p)
	if merged == nil {
		p.breach("config", "a reply that lacks it")
	}

	// What comes before Terra's flags outranks them, and the thread's overrides too.
	var managed []layer
	outranks := true
	for _, l := range s.Config.Layers {
		if l.Source.Type == "sessionFlags" {
			outranks = false
			continue
		}
		if l.Disabled != "" {
			continue
		}
		if outranks {
			managed = append(managed, l)
			p.checkManaged(l)
		}
		p.checkKnown(l, merged)
	}
	p.checkRequirements(s.Requirements.Fields)
	s.avoidWarmUp(&p, managed)
	slices.SortFunc(p.Breaches, func(a, b Breach) int { return cmp.Compare(a.Setting, b.Setting) })
	return p
}

func (s *Survey) switchOff(o *Overrides) {
	var tools []string
	for _, l := range s.Config.Layers {
		for name := range l.Config.sub("tools") {
			// The table web_search only has options for a tool that is off.
			if name != "web_search" && !slices.Contains(startOffTools, name) {
				tools = append(tools, name)
			}
		}
	}
	if len(tools) > 0 {
		o.Tools = all(off{}, slices.Concat(startOffTools, tools))
	}
	o.MCPServers = all(off{}, slices.Collect(maps.Keys(s.Config.Merged.sub("mcp_servers"))))
	for _, entry := range s.Skills.Data {
		for _, skill := range entry.Skills {
			o.Skills = append(o.Skills, off{Path: skill.Path})
		}
	}
}

// unsafeFeatures counts a feature that is off if a part of it is on: a part can be
// a feature in its own right.
func unsafeFeatures(features table) (names []string) {
	for name := range features {
		if (features.on(name) || len(features.sub(name).switches()) > 0) && !harmlessFeatures[name] {
			names = append(names, name)
		}
	}
	return names
}

func all[V any](value V, names []string) map[string]V {
	m := make(map[string]V, len(names))
	for _, name := range names {
		m[name] = value
	}
	return m
}

func (p *Plan) breach(setting, source string) {
	p.Breaches = append(p.Breaches, Breach{setting, source})
}

// checkKnown looks for a setting that Codex knows and Terra does not. One that
// neither knows is a typo, or a leftover, and does nothing.
func (p *Plan) checkKnown(l layer, merged table) {
	for key := range l.Config {
		if !knownSettings[key] && merged[key] != nil && l.Config.on(key) {
			p.breach(key, l.name())
		}
	}
}

func (p *Plan) checkManaged(l layer) {
	for _, name := range unsafeFeatures(l.Config.sub("features")) {
		p.breach("features."+name, l.name())
	}
	for _, group := range []string{"tools", "mcp_servers"} {
		members := l.Config.sub(group)
		for name := range members {
			if members.sub(name)["enabled"].Kind() == 't' {
				p.breach(group+"."+name+".enabled", l.name())
			}
		}
	}
	for key, want := range guarded {
		if value := l.Config.at(key); value != nil && string(value) != want {
			p.breach(key, l.name())
		}
	}
	if l.Config.at("model_catalog_json") != nil {
		p.breach("model_catalog_json", l.name())
	}
	if l.Config.at("skills.config") != nil && len(p.Overrides.Skills) > 0 {
		p.breach("skills.config", l.name())
	}
	if l.Config.text("developer_instructions") != "" {
		p.Instructions = append(p.Instructions, l.name())
	}
}

func (p *Plan) checkRequirements(fields table) {
	for _, name := range unsafeFeatures(fields.sub("featureRequirements")) {
		p.breach("features."+name, requirementsSource)
	}
	for name := range fields {
		if !knownRequirements[name] && fields.on(name) {
			p.breach(name, requirementsSource)
		}
	}
	if fields.at("modelCatalogJson") != nil {
		p.breach("model_catalog_json", requirementsSource)
	}
	if fields.text("additionalDeveloperInstructions") != "" {
		p.Instructions = append(p.Instructions, requirementsSource)
	}
}
