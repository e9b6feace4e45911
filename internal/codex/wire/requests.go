package wire

// Initialize returns the first request.
func Initialize() Message {
	type params struct {
		ClientInfo   map[string]string `json:"clientInfo"`
		Capabilities map[string]bool   `json:"capabilities"`
	}
	return request(InitializeID, "initialize", params{
		ClientInfo:   map[string]string{"name": "terra", "version": "1"},
		Capabilities: map[string]bool{"experimentalApi": true},
	})
}

// Initialized returns the notification that follows the first response.
func Initialized() Message { return Message{Method: "initialized"} }

// ReadConfig returns the request for the configuration, and for each of its layers.
func ReadConfig(dir string) Message {
	return request(ConfigID, "config/read", struct {
		Dir    string `json:"cwd"`
		Layers bool   `json:"includeLayers"`
	}{dir, true})
}

// ReadRequirements returns the request for what an administrator has pinned.
func ReadRequirements() Message {
	return request[*struct{}](RequirementsID, "configRequirements/read", nil)
}

// ListSkills returns the request whose response names the skills.
func ListSkills(dir string) Message {
	return request(SkillsID, "skills/list", struct {
		Dirs   []string `json:"cwds"`
		Reload bool     `json:"forceReload"` // a thread can find a skill that Codex's cached list lacks
	}{[]string{dir}, true})
}

// ListDefaults returns the request for the features of this release.
func ListDefaults() Message {
	return request(DefaultsID, "experimentalFeature/list", struct{}{})
}

// ListFeatures returns the request for the features of an open thread.
func ListFeatures(threadID string) Message {
	return request(FeaturesID, "experimentalFeature/list", map[string]string{"threadId": threadID})
}

// ReadLogin returns the request for the kind of login. Unlike account/read, it
// needs no network.
func ReadLogin() Message { return request(LoginID, "getAuthStatus", struct{}{}) }

// RenewLogin returns a request that is answered once the login is renewed. Unless it is
// forced, Codex renews only a login that is about to expire.
func RenewLogin(forced bool) Message {
	return request(LoginID, "getAuthStatus", map[string]bool{"refreshToken": forced})
}

// ReadLimits returns the request for how much of its limits the account has used.
func ReadLimits() Message { return request[*struct{}](LimitsID, "account/rateLimits/read", nil) }

// ListTurn returns the request for one turn with its messages: the latest, or the one
// that cursor points to.
func ListTurn(threadID, cursor string) Message {
	return request(TurnsID, "thread/turns/list", turnPage{ThreadID: threadID, Cursor: cursor, Limit: 1, Order: "desc", Items: "summary"})
}

// Revert returns the request that takes a turn, and all after it, out of a thread.
func Revert(threadID, turnID string) Message {
	return request(RevertID, "thread/revert", map[string]string{"threadId": threadID, "beforeTurnId": turnID})
}

// Interrupt returns the request that ends a turn, and makes Codex report the usage of
// its last round.
func Interrupt(threadID, turnID string) Message {
	return request(InterruptID, InterruptMethod, map[string]string{"threadId": threadID, "turnId": turnID})
}

// Unsubscribe returns the request that lets Codex unload a thread.
func Unsubscribe(threadID string) Message {
	return request(UnsubscribeID, "thread/unsubscribe", map[string]string{"threadId": threadID})
}
