package fakeserver

import "net/http"

// describe answers a question about a configuration that has nothing in it.
func (h *host) describe(m incoming) {
	config := object{"mcp_servers": object{}}
	if script := h.scripts[0]; script.CustomProvider {
		config["model_provider"] = script.homeProvider()
	}
	h.respond(m, map[string]object{
		"config/read":             {"config": config, "origins": object{}, "layers": []object{}},
		"configRequirements/read": {"requirements": nil},
		"skills/list":             {"data": []object{{"cwd": h.dir, "skills": []object{}, "errors": []object{}}}},
		"experimentalFeature/list": {"data": []object{
			{"name": "shell_tool", "stage": "stable", "enabled": false, "defaultEnabled": true},
		}},
	}[m.Method])
}

// account answers a question about the login, which is that of the first script.
func (h *host) account(m incoming) {
	switch script := h.scripts[0]; {
	case m.Method == "getAuthStatus":
		h.respond(m, object{"authMethod": map[Login]any{ChatGPT: "chatgpt", APIKey: "apikey"}[script.Login], "requiresOpenaiAuth": true})
	case script.Login == ChatGPT:
		h.respond(m, object{"rateLimits": object{
			"primary": object{"usedPercent": script.usedPercent(), "windowDurationMins": limitMinutes, "resetsAt": ResetsAt},
		}})
	default:
		h.refuse(m, "chatgpt authentication required to read rate limits")
	}
}

const limitMinutes = 300

func (s Script) usedPercent() int {
	if s.LimitReached {
		return 100
	}
	return 0
}

// serveLimits answers the real Codex's question about the account's limits.
func (p *Provider) serveLimits(w http.ResponseWriter, _ *http.Request) {
	_, _ = w.Write(encode(object{"plan_type": "plus", "rate_limit": object{
		"allowed": !p.script.LimitReached, "limit_reached": p.script.LimitReached,
		"primary_window": object{
			"used_percent": p.script.usedPercent(), "limit_window_seconds": limitMinutes * 60, "reset_after_seconds": 0, "reset_at": ResetsAt,
		},
	}}))
}

// serveAccounts answers the question with which Codex's built-in provider begins
// under a ChatGPT login.
func serveAccounts(w http.ResponseWriter, _ *http.Request) {
	_, _ = w.Write(encode(object{"accounts": []object{
		{"id": accountID, "workspace_backend_origin": "NO_CONSTRAINT", "account_routing_override": "NO_CONSTRAINT"},
	}}))
}
