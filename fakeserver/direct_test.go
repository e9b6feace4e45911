package fakeserver_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func newProvider(tb testing.TB, script fake.Script) *fake.Provider {
	tb.Helper()
	p := fake.NewProvider(script)
	tb.Cleanup(p.Close)
	return p
}

// post returns the status and the body, as one text.
func post(tb testing.TB, url, key, body string) string {
	tb.Helper()
	request := testenv.Must(http.NewRequestWithContext(tb.Context(), http.MethodPost, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	return fmt.Sprintf("HTTP %d\n%s", response.StatusCode, testenv.Must(io.ReadAll(response.Body)))
}

func respond(tb testing.TB, p *fake.Provider, fields string) string {
	tb.Helper()
	return post(tb, p.URL+"/v1/responses", fake.Key, `{"model":"m","stream":true,`+fields+`}`)
}

func chat(tb testing.TB, p *fake.Provider, fields string) string {
	tb.Helper()
	return post(tb, p.URL+"/api/chat", "", `{"model":"m",`+fields+`}`)
}

func TestAStatelessClientIsPlacedByItsHistory(t *testing.T) {
	t.Parallel()
	p := newProvider(t, rig.Rounds(rig.BadCall, rig.BadCall, rig.GoodCall, rig.Done))
	input := `{"role":"user","content":"Hello."}`
	messages := input
	for _, arguments := range []string{`{"city":7}`, `{"city":7}`, `{"city":"Oslo"}`} {
		rig.Contains(t, "the response", respond(t, p, `"input":[`+input+`]`), fmt.Sprintf(`"arguments":%q`, arguments))
		rig.Contains(t, "the chat", chat(t, p, `"messages":[`+messages+`]`), `"arguments":`+arguments)
		input += fmt.Sprintf(`,{"type":"function_call","arguments":%q}`, arguments)
		messages += `,{"role":"assistant","tool_calls":[{"function":{"arguments": ` + strings.Replace(arguments, ":", ": ", 1) + `}}]}`
	}
	rig.Contains(t, "the response", respond(t, p, `"input":[`+input+`]`), `"delta":"done"`)
	rig.Contains(t, "the chat", chat(t, p, `"messages":[`+messages+`]`), `"content":"done"`, `"done_reason":"stop"`)
}

func TestEachRunMeetsAFailureSoManyTimes(t *testing.T) {
	t.Parallel()
	p := newProvider(t, rig.Rounds(fake.Round{Failure: fake.RateLimit, Times: 2}, rig.Done))
	for _, want := range []string{"429", "429", "200", "429", "429", "200"} {
		rig.Contains(t, "the response", respond(t, p, `"input":"Hello."`), "HTTP "+want)
	}
}

func TestTheProviderCountsWhatItWouldCharge(t *testing.T) {
	t.Parallel()
	for failure, want := range map[fake.Failure]fake.Outcome{
		0: fake.Reported, fake.Incomplete: fake.Reported, fake.ContentFilter: fake.Reported,
		fake.EarlyBreak: fake.Lost, fake.StreamCut: fake.Lost,
		fake.RateLimit: fake.Refused, fake.Overloaded: fake.Refused, fake.ContextExceeded: fake.Refused,
	} {
		p := newProvider(t, rig.Rounds(rig.Failing(rig.Done, failure)))
		response := respond(t, p, `"input":"Hello."`)
		exchange := p.Exchanges()[0]
		what := fmt.Sprint("failure ", failure)
		testenv.Equal(t, what+": outcome", exchange.Outcome, want)
		testenv.Equal(t, what+": is charged", exchange.Charged == rig.Done.Usage, want != fake.Refused)
		testenv.Equal(t, what+": has usage", strings.Contains(response, `"input_tokens":1100`), want == fake.Reported)
		testenv.Equal(t, what+": header", exchange.Header.Get("Authorization"), "Bearer "+fake.Key)
	}
}

func TestTheResponsesAPI(t *testing.T) {
	t.Parallel()
	greedy := rig.GoodCall
	greedy.UseAllOutput = true
	p := newProvider(t, fake.Script{Rounds: rig.Happy.Rounds, ByInput: map[string][]fake.Round{"all": {greedy}}})
	format := func(schema string) string {
		return `"input":"","text":{"format":{"type":"json_schema","strict":true,"schema":` + schema + `}}`
	}
	for fields, want := range map[string][]string{
		`"input":"","max_output_tokens":15`:     {"HTTP 400", "max_output_tokens"},
		`"input":"","max_output_tokens":49`:     {"response.incomplete", `"output_tokens":49,`},
		`"input":"","max_output_tokens":50`:     {"response.completed", `"output_tokens":50,`},
		`"input":"all","max_output_tokens":777`: {"response.completed", `"output_tokens":777,`},
		format(rig.CitySchema):                  {`"type":"output_text","text":"{\"city\":\"Oslo\"}"`},
		format(`{"type":"string"}`):             {"HTTP 400", "invalid_json_schema"},
	} {
		rig.Contains(t, fields, respond(t, p, fields), want...)
	}
	rig.Contains(t, "a wrong key", post(t, p.URL+"/v1/responses", "sk-wrong", `{}`), "HTTP 401", "sk-wrong")
}

func TestOllamasAPI(t *testing.T) {
	t.Parallel()
	p := newProvider(t, fake.Script{
		Rounds: rig.Happy.Rounds,
		Ollama: fake.OllamaModel{Capabilities: []string{"completion"}, ContextLength: 8000},
	})
	tokens := func(n int) string {
		return `"messages":[{"role":"user","content":"` + strings.Repeat("word", n) + `"}]`
	}
	for _, c := range []struct{ input, settings, want string }{
		{tokens(5000), `"stream":true`, "HTTP 200"},
		{tokens(5000), `"truncate":false`, "exceeds the context length"},
		{tokens(5000), `"truncate":false,"options":{"num_ctx":6000}`, "HTTP 200"},
		{tokens(9000), `"truncate":false,"options":{"num_ctx":10000}`, "exceeds the context length"},
		{tokens(1), `"tools":[{}]`, "does not support tools"},
		{tokens(1), `"think":"low"`, "does not support thinking"},
		{tokens(1), `"options":{"num_predict":20}`, `"done_reason":"length","eval_count":20`},
		{tokens(1), `"stream":false,"format":{}`, `"content":"{\"city\":\"Oslo\"}"`},
	} {
		rig.Contains(t, c.settings, chat(t, p, c.input+","+c.settings), c.want)
	}
	rig.Contains(t, "the model", post(t, p.URL+"/api/show", "", `{"model":"m"}`), `["completion"]`, `"llama.context_length":8000`)
}

func TestTheProviderIsNoProxy(t *testing.T) {
	t.Parallel()
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request was forwarded") }))
	defer target.Close()
	p := newProvider(t, rig.Happy)
	request := testenv.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, target.URL+"/v1/responses", nil))
	transport := &http.Transport{Proxy: http.ProxyURL(testenv.Must(request.URL.Parse(p.URL)))}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	testenv.Equal(t, "status", response.StatusCode, http.StatusForbidden)
}

func BenchmarkProvider(b *testing.B) {
	p := newProvider(b, fake.Script{Rounds: rig.Happy.Rounds, Unrecorded: true})
	b.ReportAllocs()
	for b.Loop() {
		respond(b, p, `"input":"I live in Oslo.","text":{"format":{"strict":true,"schema":`+rig.CitySchema+`}}`)
	}
}
