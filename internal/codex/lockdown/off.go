package lockdown

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Off is the features that a process starts without, beyond the usual ones, each
// with its parts. It is never changed once made.
//
// They cannot be left to the thread. Codex sets some features up when it starts, and
// then gives their tools and requests even to a thread that reports them as off.
type Off map[string][]string

// plainName keeps what a file may call a feature from breaking the command line.
var plainName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

func (o Off) toml() string {
	var members []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		value := "false"
		if parts := o[name]; len(parts) > 0 {
			value = `{"` + strings.Join(parts, `"=false,"`) + `"=false}`
		}
		members = append(members, `"`+name+`"=`+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// A Restart says that a process has features on, and how to start one that has not.
type Restart struct {
	On  []Breach
	Off Off
}

func (*Restart) Error() string { return "Codex must start again, without these features" }

// checkFeatures asks for a restart if a file, or the release, has a feature on.
func (s *Survey) checkFeatures(p *Plan) {
	features := s.Config.Merged.sub("features")
	on := map[string]string{}
	for _, name := range s.Defaults {
		if _, off := s.Off[name]; !off {
			on[name] = "Codex itself"
		}
	}
	for _, name := range unsafeFeatures(features) {
		on[name] = "Codex's configuration"
	}
	if len(on) == 0 {
		return
	}
	p.Restart = &Restart{Off: Off{}}
	maps.Copy(p.Restart.Off, s.Off)
	for _, name := range slices.Sorted(maps.Keys(on)) {
		parts := slices.Concat(features.sub(name).switches(), s.Off[name])
		if len(parts) > 0 {
			parts = slices.Compact(slices.Sorted(slices.Values(append(parts, "enabled"))))
		}
		if !plainName.MatchString(name + strings.Join(parts, "")) {
			p.breach("features."+name, on[name])
		}
		p.Restart.Off[name] = parts
		p.Restart.On = append(p.Restart.On, Breach{"features." + name, on[name]})
	}
}
