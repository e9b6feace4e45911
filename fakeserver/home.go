package fakeserver

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// usualConfig keeps Codex's built-in provider, and only moves it to loopback.
const usualConfig = `openai_base_url = "%[1]s/v1"
chatgpt_base_url = "%[1]s/backend-api/"

[analytics]
enabled = false
`

const customConfig = `model_provider = "scripted"
chatgpt_base_url = "%[1]s/backend-api/"

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "%[1]s/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
`

// After a 401, Codex tries to renew its login at a fixed address. As its proxy, the
// provider refuses that and every other request for the outside.
const proxyEnv = `HTTPS_PROXY=%[1]s
https_proxy=%[1]s
HTTP_PROXY=%[1]s
http_proxy=%[1]s
NO_PROXY=127.0.0.1,::1
no_proxy=127.0.0.1,::1
`

const accountID = "made-up"

// newHome makes a Codex home that leads to the provider at url.
func newHome(script Script, url string) string {
	home := must(os.MkdirTemp("", "fakeserver-home-"))
	write := func(name string, content []byte) {
		check(os.WriteFile(filepath.Join(home, name), content, 0o600))
	}
	config := usualConfig
	if script.CustomProvider {
		config = customConfig
	}
	write("config.toml", fmt.Appendf(nil, config, url))
	write(".env", fmt.Appendf(nil, proxyEnv, url))
	if auth := authFile(script.Login); auth != nil {
		write("auth.json", encode(auth))
	}
	return home
}

func authFile(login Login) object {
	part := func(v object) string { return base64.RawURLEncoding.EncodeToString(encode(v)) }
	token := part(object{"alg": "none"}) + "." + part(object{"exp": time.Now().AddDate(1, 0, 0).Unix()}) + ".unsigned"
	switch login {
	case ChatGPT:
		return object{"auth_mode": "chatgpt", "last_refresh": time.Now().UTC(), "tokens": object{
			"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": accountID,
		}}
	case APIKey:
		return object{"auth_mode": "apikey", "OPENAI_API_KEY": Key}
	default:
		return nil
	}
}
