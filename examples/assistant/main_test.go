package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// start serves until the test ends, and returns the line that it printed.
func start(t *testing.T, codex string) string {
	t.Helper()
	printed, out := io.Pipe()
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		testenv.Equal(t, "serve", serve(t.Context(), codex, "127.0.0.1:0", out), nil)
		_ = out.Close()
	})
	return testenv.Must(bufio.NewReader(printed).ReadString('\n'))
}

func post(ctx context.Context, url, body string) (status int, text string) {
	request := testenv.Must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body)))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(testenv.Must(io.ReadAll(response.Body)))
}

func names(events string) string {
	return strings.ReplaceAll(strings.Join(slices.Compact(regexp.MustCompile(`event: \w+`).FindAllString(events, -1)), ""), "event:", "")
}

func askForARefund(t *testing.T, printed string) {
	t.Helper()
	chat := strings.Fields(printed)[0] + "/chats/1/"
	_, events := post(t.Context(), chat+"messages", `{"text":"Please refund order 1041."}`)
	// A round's cost may come before its call or after it.
	calls := strings.ReplaceAll(names(events), " Cost", "")
	testenv.Equal(t, "events", calls, " FunctionCall FunctionResult FunctionCall FunctionResult Pending")
	testenv.Equal(t, "costs", strings.Count(events, "event: Cost"), 2)
	rig.Contains(t, "the events", events, "desk lamp")

	_, data, _ := strings.Cut(events, "event: Pending\ndata: ")
	id := rig.Decode[[]struct{ ID json.RawMessage }](t, []byte(data))[0].ID
	approval := `{"call":` + string(id) + `,"approved":true}`
	_, events = post(t.Context(), chat+"messages", `{"text":"Hello?"}`)
	testenv.Equal(t, "events while it waits", names(events), " Error")
	_, events = post(t.Context(), chat+"approvals", approval)
	testenv.Equal(t, "events after the approval", names(events), " MessageStart TextDelta MessageEnd Cost Done")

	status, _ := post(t.Context(), chat+"approvals", approval)
	testenv.Equal(t, "the status of a second approval", status, http.StatusConflict)
	status, _ = post(t.Context(), chat+"messages", "text=hello")
	testenv.Equal(t, "the status of a form", status, http.StatusBadRequest)
}

func TestTheScriptedServiceSaysSo(t *testing.T) {
	printed := start(t, "")
	rig.Contains(t, "the notice", printed, "scripted")
	askForARefund(t, printed)
}

func TestCodexIsToldOfTheApproval(t *testing.T) {
	codex := testenv.Codex(t)
	provider := fakeserver.NewProvider(script)
	defer provider.Close()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("CODEX_HOME", provider.Home)
	askForARefund(t, start(t, codex))
	if last := provider.Requests()[2]; !bytes.Contains(last, []byte("desk lamp")) || !bytes.Contains(last, []byte("Approved and paid.")) {
		t.Errorf("the last prompt lacks a result: %s", last)
	}
}
