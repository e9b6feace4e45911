package scope_test

import (
	"fmt"
	"testing"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/flow"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

const incomplete = "stream disconnected before completion: Incomplete response returned, reason: "

func status(code int) string {
	return fmt.Sprintf(`{"httpConnectionFailed":{"httpStatusCode":%d}}`, code)
}

func failed(info, message string) *pipeline.Frame {
	return event("error", fmt.Sprintf(`{"error":{"codexErrorInfo":%s,"message":%q}}`, info, message))
}

func TestTheReasonOfAProvidersError(t *testing.T) {
	const other, retired = `"other"`, "The model m has been retired."
	for _, c := range []struct{ info, message, want string }{
		{`"usageLimitExceeded"`, "", "usage_limit usageLimitExceeded 0"},
		{`"serverOverloaded"`, retired, "provider_unavailable serverOverloaded 0"},
		{`"modelNotFound"`, "", "model_not_served modelNotFound 0"},
		{`"new"`, "stream disconnected; sign in again", "turn_failed new 0"},
		{`[]`, "", "turn_failed  0"},
		{status(401), "", "unauthorized httpConnectionFailed 401"},
		{status(429), "", "rate_limit httpConnectionFailed 429"},
		{status(400), "", "turn_failed httpConnectionFailed 400"},
		{status(404), "model_not_found", "model_not_served httpConnectionFailed 404"},
		{status(408), "", "provider_unavailable httpConnectionFailed 408"},
		{status(503), retired, "provider_unavailable httpConnectionFailed 503"},
		{other, "", "turn_failed other 0"},
		{other, retired, "model_not_served other 0"},
		{other, "Please sign in again.", "unauthorized other 401"},
		{other, "Failed to refresh token: 502", "unauthorized other 401"},
		{other, "workspace routing discovery failed", "provider_unavailable other 0"},
		{other, "stream disconnected before completion", "provider_unavailable other 0"},
		{other, incomplete + "max_output_tokens", "output_cut other 0"},
		{other, incomplete + "content_filter", "refusal other 0"},
	} {
		f := last[*pipeline.Failure](t, warm(flow.Tool).running().feed(failed(c.info, c.message)))
		testenv.Equal(t, c.info+" "+c.message, fmt.Sprintf("%s %s %d", f.Reason, f.Provider.Code, f.Provider.HTTPStatus), c.want)
	}
	for message, says := range map[string]string{"": "gave no cause", retired: `"m" is not served; choose another in Config.Model`, incomplete: "cut"} {
		contains(t, last[*pipeline.Failure](t, warm(flow.Tool).running().feed(failed(other, message))).Message, says, message)
	}
}

func TestRetries(t *testing.T) {
	retry := func(members string) msgs { return msgs{event("error", `{"willRetry":true,"error":{`+members+`}}`)} }
	const cut = incomplete + "max_output_tokens"
	check(t, warm(flow.Tool).running(), map[string]claim{
		"go on":                {retry(`"message":"Reconnecting"`), "retry Reconnecting, INFO"},
		"keep the cause":       {retry(`"message":"Reconnecting","additionalDetails":"503"`), "retry 503, INFO"},
		"not at a spent limit": {retry(`"codexErrorInfo":"usageLimitExceeded"`), "retry, > turn/interrupt, FAIL usage_limit"},
		"nor for a cut output": {retry(`"additionalDetails":"` + cut + `"`), "retry " + cut + ", > turn/interrupt, FAIL output_cut"},
		"of another shape":     {retry(`"message":7`), malformed},
	})
}

func TestWhenALimitResets(t *testing.T) {
	const window = `{"usedPercent":%d,"resetsAt":%d}`
	for name, c := range map[string]struct {
		info               string
		primary, secondary int // the shares that are used of a window that resets at 20, and of one that does at 10
		want               int64
	}{
		"the full window":   {`"usageLimitExceeded"`, 99, 100, 10},
		"the later of two":  {`"usageLimitExceeded"`, 100, 100, 20},
		"none is full":      {`"usageLimitExceeded"`, 99, 99, 0},
		"a rate limit":      {status(429), 100, 0, 20},
		"not another error": {status(500), 100, 0, 0},
	} {
		limits := about("", "", codex.RateLimits, fmt.Sprintf(`{"rateLimits":{"primary":`+window+`,"secondary":`+window+`}}`, c.primary, 20, c.secondary, 10))
		f := last[*pipeline.Failure](t, warm(flow.Tool).running().feed(limits, failed(c.info, "")))
		testenv.Equal(t, name, max(0, f.Provider.ResetsAt.Unix()), c.want)
	}
}
