package dialect_test

import (
	"fmt"
	"testing"

	"github.com/codex-terra/terra/internal/codex/wire"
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
		{other, "unexpected status 504 Gateway Timeout", "provider_unavailable other 504"},
		{other, retired, "model_not_served other 0"},
		{other, "Please sign in again.", "unauthorized other 401"},
		{other, "Failed to refresh token: 502", "unauthorized other 401"},
		{other, "workspace routing discovery failed", "provider_unavailable other 0"},
		{other, "stream disconnected before completion", "provider_unavailable other 0"},
		{status(404), "Model not found m", "model_not_served httpConnectionFailed 404"},
		{other, `{"detail":"The 'm' model requires a newer version of Codex."}`, "model_not_served other 0"},
		{`"cyberPolicy"`, "", "refusal cyberPolicy 0"},
		{`"bioPolicy"`, "", "refusal bioPolicy 0"},
		{other, "builder error for url (" + wire.NoRenewal + ")", "unauthorized other 401"},
		{other, incomplete + "max_output_tokens", "output_cut other 0"},
		{other, incomplete + "content_filter", "refusal other 0"},
	} {
		f := last[*pipeline.Failure](t, warm(toolRun).running().feed(failed(c.info, c.message)))
		testenv.Equal(t, c.info+" "+c.message, fmt.Sprintf("%s %s %d", f.Reason, f.Provider.Code, f.Provider.HTTPStatus), c.want)
	}
	for message, says := range map[string]string{"": "gave no cause", retired: `"m" is not served`, incomplete: "cut"} {
		contains(t, last[*pipeline.Failure](t, warm(toolRun).running().feed(failed(other, message))).Message, says, message)
	}
}

func TestRetries(t *testing.T) {
	retry := func(members string) msgs { return msgs{event("error", `{"willRetry":true,"error":{`+members+`}}`)} }
	because := func(cause string) msgs {
		return retry(fmt.Sprintf(`"message":"Reconnecting","codexErrorInfo":{"responseStreamDisconnected":{}},"additionalDetails":%q`, cause))
	}
	noRenewal := because("builder error for url (" + wire.NoRenewal + ")")
	check(t, warm(toolRun).running(), map[string]claim{
		"of a refusal":         {because("unexpected status 503"), "refused and retried, INFO"},
		"of no connection":     {because("Connection failed: error sending request"), "refused and retried, INFO"},
		"of a broken stream":   {because("stream disconnected before completion"), "lost and retried, INFO"},
		"of a filtered one":    {because(incomplete + "content_filter"), "lost and retried, INFO"},
		"renew the login once": {append(noRenewal, noRenewal...), "refused and retried, INFO, renew, refused and retried, INFO"},
		"not at a spent limit": {retry(`"codexErrorInfo":"usageLimitExceeded"`), "refused, > turn/interrupt, FAIL usage_limit"},
		"nor for a lost model": {because("Model not found m"), "refused, > turn/interrupt, FAIL model_not_served"},
		"nor for a cut output": {because(incomplete + "max_output_tokens"), "lost and retried, > turn/interrupt, FAIL output_cut"},
		"of another shape":     {retry(`"message":7`), malformed},
	})
	testenv.Equal(t, "the cause", last[pipeline.RequestFailed](t, warm(toolRun).running().feed(because("bad key sk-12**34")...)).Cause, "bad key [key]")
}

func TestTheLastErrorIsOneRequest(t *testing.T) {
	const broken = "stream disconnected before completion"
	check(t, warm(toolRun).running(), map[string]claim{
		"though Codex reports it twice": {
			msgs{failed(`"other"`, broken), ended("u", `"status":"failed","error":{"codexErrorInfo":"other","message":"`+broken+`"}`)},
			"lost, FAIL provider_unavailable, FAIL provider_unavailable, end",
		},
		"without a cause it is not free": {msgs{ended("u", `"status":"failed"`)}, "lost, FAIL turn_failed, end"},
	})
}

func TestAnInterruptionShowsAStreamThatWasNotReported(t *testing.T) {
	limits := about("", "", wire.RateLimits, `{}`)
	interrupted := ended("u", `"status":"interrupted"`)
	check(t, warm(toolRun).running(), map[string]claim{
		"by an update of the limits": {msgs{limits, interrupted}, "accepted, FAIL interrupted, end"},
		"and not without one":        {msgs{interrupted}, "FAIL interrupted, end"},
		"nor by a spent limit's": {
			msgs{limits, failed(`"usageLimitExceeded"`, ""), interrupted},
			"refused, FAIL usage_limit, FAIL interrupted, end",
		},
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
		limits := about("", "", wire.RateLimits, fmt.Sprintf(`{"rateLimits":{"primary":`+window+`,"secondary":`+window+`}}`, c.primary, 20, c.secondary, 10))
		f := last[*pipeline.Failure](t, warm(toolRun).running().feed(limits, failed(c.info, "")))
		testenv.Equal(t, name, max(0, f.ResetsAt.Unix()), c.want)
	}
}
