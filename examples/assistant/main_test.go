package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const conversation = `> What is in order 1041, and where is it?
[order_contents {"order":1041}: One desk lamp.]
[track_parcel {"order":1041}: Out for delivery.]
Order 1041 is a desk lamp, and it is out for delivery.
This turn: 0.524 cents

> And where is 1042?
[track_parcel {"order":1042}: At the depot; due on Friday.]
That one is at the depot, and is due on Friday.
This turn: 0.285 cents

Both turns: 0.809 cents
`

func TestTheScriptedConversationSaysSo(t *testing.T) {
	var out strings.Builder
	err := converse(t.Context(), "", &out)
	if notice, rest, _ := strings.Cut(out.String(), "\n\n"); err != nil || !strings.Contains(notice, "scripted") || rest != conversation {
		t.Errorf("error %v after:\n%s", err, &out)
	}
}

func TestCodexResumesTheConversation(t *testing.T) {
	codex, provider := testenv.Codex(t), fakeserver.NewProvider(script)
	defer provider.Close()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("CODEX_HOME", provider.Home)
	var out strings.Builder
	if err := converse(t.Context(), codex, &out); err != nil || out.String() != conversation {
		t.Fatalf("error %v after:\n%s", err, &out)
	}
	if !bytes.Contains(provider.Requests()[4], []byte("One desk lamp.")) {
		t.Error("the second turn has forgotten the first")
	}
}

func TestBadArgumentsGetAFailure(t *testing.T) {
	for _, arguments := range []string{`{"order":"1041"}`, `{"order":7}`, `{}`} {
		if result := answer(&terra.ToolCall{Name: "track_parcel", Arguments: []byte(arguments)}); result.Success || result.Text == "" {
			t.Errorf("%s: %v", arguments, result)
		}
	}
}
