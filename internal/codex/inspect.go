package codex

// The requests that look at Codex and change nothing.

// ReadConfig returns the request for the configuration, and for each of its layers.
func ReadConfig(dir string) []byte {
	return request(ConfigID, "config/read", struct {
		Dir    string `json:"cwd"`
		Layers bool   `json:"includeLayers"`
	}{dir, true})
}

// ReadRequirements returns the request for what an administrator has pinned.
func ReadRequirements() []byte {
	return request[*struct{}](RequirementsID, "configRequirements/read", nil)
}

// ListSkills returns the request whose response names the skills.
func ListSkills(dir string) []byte {
	return request(SkillsID, "skills/list", struct {
		Dirs   []string `json:"cwds"`
		Reload bool     `json:"forceReload"` // a thread can find a skill that Codex's cached list lacks
	}{[]string{dir}, true})
}

// ListDefaults returns the request for the features of this release.
func ListDefaults() []byte {
	return request(DefaultsID, "experimentalFeature/list", struct{}{})
}

// ListFeatures returns the request for the features of an open thread.
func ListFeatures(threadID string) []byte {
	return request(FeaturesID, "experimentalFeature/list", map[string]string{"threadId": threadID})
}

// ReadLogin returns the request for the kind of login. Unlike account/read, it
// needs no network.
func ReadLogin() []byte { return request(LoginID, "getAuthStatus", struct{}{}) }

// ReadLimits returns the request for how much of its limits the account has used.
func ReadLimits() []byte { return request[*struct{}](LimitsID, "account/rateLimits/read", nil) }
