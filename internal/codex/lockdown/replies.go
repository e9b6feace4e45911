package lockdown

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A table is a part of the configuration. Its values can be the user's secrets,
// so only its keys are ever quoted.
type table map[string]jsontext.Value

// at returns the value under a dotted key, or nil.
func (t table) at(key string) jsontext.Value {
	name, rest, nested := strings.Cut(key, ".")
	if nested {
		return t.sub(name).at(rest)
	}
	if t[name].Kind() == 'n' {
		return nil
	}
	return t[name]
}

// sub returns the table under name, which is empty if anything else is there.
func (t table) sub(name string) (inner table) {
	if t[name].Kind() == '{' {
		_ = json.Unmarshal(t[name], &inner) // it has been parsed once
	}
	return inner
}

// text returns the string under name, which is empty if anything else is there.
func (t table) text(name string) string {
	unquoted, _ := jsontext.AppendUnquote(nil, t[name])
	return string(unquoted)
}

// on reports whether the switch under name may be on. Codex takes both a boolean
// and a table, and only a plain "no" counts as off.
func (t table) on(name string) bool {
	return t[name] != nil && t[name].Kind() != 'n' && t[name].Kind() != 'f' && t.sub(name)["enabled"].Kind() != 'f'
}

// switches returns the names of the members that are true.
func (t table) switches() (names []string) {
	for name, value := range t {
		if value.Kind() == 't' {
			names = append(names, name)
		}
	}
	return names
}

// Config is the result of config/read.
type Config struct {
	// Merged has every setting that this Codex knows, set or not.
	Merged table `json:"config"`
	// Layers are what each source says, the strongest first.
	Layers []layer `json:"layers"`
}

type layer struct {
	Source struct {
		Type   string `json:"type"`
		File   string `json:"file"`
		Folder string `json:"dotCodexFolder"`
	} `json:"name"`
	Config   table  `json:"config"`
	Disabled string `json:"disabledReason"` // such as a project that is not trusted
}

func (l layer) name() string {
	return cmp.Or(l.Source.File, l.Source.Folder, "the configuration of type "+l.Source.Type)
}

// Requirements is the result of configRequirements/read. They outrank every layer.
type Requirements struct {
	Fields table `json:"requirements"`
}

// Skills is the result of skills/list.
type Skills struct {
	Data []struct {
		Skills []struct {
			Path string `json:"path"`
		} `json:"skills"`
	} `json:"data"`
}

// Features is the result of experimentalFeature/list.
type Features struct {
	Data []struct {
		Name    string `json:"name"`
		Stage   string `json:"stage"`
		On      bool   `json:"enabled"`
		Default bool   `json:"defaultEnabled"`
	} `json:"data"`
	Next string `json:"nextCursor"`
}

// Defaults returns the features that a thread would have without being asked, and
// must not. Only a release that Terra is not tested with has any.
func (f Features) Defaults() (names []string) {
	for _, feature := range f.Data {
		if feature.Default && feature.Stage != "removed" && !harmlessFeatures[feature.Name] && !isStartOff[feature.Name] {
			names = append(names, feature.Name)
		}
	}
	return names
}

var isStartOff = set(strings.Join(startOff, " "))

// Breaches judges the features of an open thread.
func (f Features) Breaches() (breaches []Breach) {
	if len(f.Data) == 0 || f.Next != "" {
		return []Breach{{"features", "a list that Codex does not give whole"}}
	}
	for _, feature := range f.Data {
		if feature.On && feature.Stage != "removed" && !harmlessFeatures[feature.Name] {
			breaches = append(breaches, Breach{"features." + feature.Name, "Codex itself"})
		}
	}
	return breaches
}
