package fakeserver_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// wording matches the part of a cause by which a client tells failures apart.
var wording = regexp.MustCompile(`^(stream disconnected.*|unexpected status [^,]*|\{.*|[^.(]*)`)

// complaints lists the errors and counts in Codex's output.
func complaints(tb testing.TB, output string) (list []string) {
	tb.Helper()
	// Terra gives the real Codex, whose home has a login, an address at which no renewal can be sent.
	output = strings.ReplaceAll(output, "builder error", "error sending request")
	for line := range strings.Lines(output) {
		m := rig.Decode[struct {
			Method string
			Params struct {
				WillRetry bool
				Error     struct {
					Message, AdditionalDetails string
					CodexErrorInfo             json.RawMessage
				}
				TokenUsage struct{ Total struct{ TotalTokens int } }
			}
		}](tb, []byte(line))
		switch e := m.Params.Error; m.Method {
		case "error":
			list = append(list, fmt.Sprintf("%t %s %s %s", m.Params.WillRetry, e.CodexErrorInfo,
				wording.FindString(e.Message), wording.FindString(e.AdditionalDetails)))
		case rig.UsageUpdate:
			list = append(list, fmt.Sprint(m.Params.TokenUsage.Total.TotalTokens, " tokens"))
		}
	}
	return list
}

func TestTheFakeFailsAsCodexDoes(t *testing.T) {
	t.Parallel()
	testenv.NeedProc(t)                            // for the shell
	rig.OnCodex(t, fake.Script{}).Needs("0.177.3") // the fake follows it
	noWait := map[string]string{"Retry-After": "0"}
	for name, round := range map[string]fake.Round{
		"401":                    {Failure: fake.Unauthorized, Times: 3},
		"403":                    {Error: fake.Error{Status: 403, Message: "No.", Header: noWait}},
		"429":                    {Failure: fake.RateLimit},
		"429 with Retry-After":   {Failure: fake.RateLimit, Error: fake.Error{Header: noWait}},
		"500":                    {Failure: fake.ServerError},
		"500, retried unseen":    {Failure: fake.ServerError, Times: 4},
		"503":                    {Error: fake.Error{Status: 503, Body: "down", Header: noWait}, Times: 11},
		"400":                    {Error: fake.Error{Status: 400, Code: "invalid_encrypted_content", Message: "No."}},
		"a policy":               {Error: fake.Error{Code: "bio_policy", Message: "No."}},
		"no quota":               {Error: fake.Error{Status: 429, Type: "insufficient_quota"}},
		"an error in the stream": {Error: fake.Error{Code: "server_error", Message: "No."}, Times: 1},
		"the usage limit":        {Failure: fake.UsageLimit},
		"an overload":            {Failure: fake.Overloaded},
		"a full context":         {Failure: fake.ContextExceeded},
		"a retired model":        {Failure: fake.Retired},
		"incomplete":             rig.Failing(rig.Done, fake.Incomplete),
		"a cut stream":           rig.Failing(rig.Done, fake.StreamCut),
		"an early break":         {Failure: fake.EarlyBreak, Times: 2},
		"a filter":               {Failure: fake.ContentFilter, Usage: rig.Done.Usage, Times: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := rig.Rounds(rig.ClockCall, round, rig.Done)
			scripted := rig.OnFake(t, script)
			actual := rig.OnCodex(t, script)
			record := actual.RecordOutput()
			_, _ = scripted.Turn(rig.WithTools, nil) // the messages are judged, not the result
			_, _ = actual.Turn(rig.WithTools, nil)

			got := complaints(t, strings.Join(scripted.Server.Sessions()[0].Sent, ""))
			want := complaints(t, string(testenv.Must(os.ReadFile(record))))
			if fmt.Sprint(got) != fmt.Sprint(want) || len(want) < 2 {
				t.Errorf("the fake sends %q\nCodex sends %q", got, want)
			}
		})
	}
}
