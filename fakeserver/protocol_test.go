package fakeserver_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// A protocol checks messages against the schemas that Codex generates.
type protocol struct {
	t        *testing.T
	dir      string
	compiler *jsonschema.Compiler
}

var responseSchemas = map[string]string{
	"initialize":     "v1/InitializeResponse",
	"config/read":    "v2/ConfigReadResponse",
	"skills/list":    "v2/SkillsListResponse",
	"thread/start":   "v2/ThreadStartResponse",
	"thread/resume":  "v2/ThreadResumeResponse",
	"turn/start":     "v2/TurnStartResponse",
	"turn/interrupt": "v2/TurnInterruptResponse",

	"configRequirements/read":  "v2/ConfigRequirementsReadResponse",
	"experimentalFeature/list": "v2/ExperimentalFeatureListResponse",
	"account/rateLimits/read":  "v2/GetAccountRateLimitsResponse",
}

// The union of notifications leaves the raw ones out.
var rawSchemas = map[string]string{
	"rawResponse/completed":     "v2/RawResponseCompletedNotification",
	"rawResponseItem/completed": "v2/RawResponseItemCompletedNotification",
}

type wireMessage struct {
	ID, Params, Result, Error json.RawMessage
	Method                    string
}

func (p protocol) validate(schema string, data []byte) {
	p.t.Helper()
	compiled, err := p.compiler.Compile(filepath.Join(p.dir, schema+".json"))
	if err != nil {
		p.t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err == nil {
		err = compiled.Validate(value)
	}
	if err != nil {
		p.t.Errorf("%s: %s\n%.1000v", schema, data, err)
	}
}

// known fails for a parameter that Codex would ignore, as its schemas allow any.
func (p protocol) known(m wireMessage) {
	p.t.Helper()
	if string(m.Params) == "null" {
		return
	}
	text, err := os.ReadFile(filepath.Join(p.dir, strings.Replace(responseSchemas[m.Method], "Response", "Params.json", 1)))
	if err != nil {
		p.t.Fatal(err)
	}
	properties := rig.Decode[struct{ Properties map[string]json.RawMessage }](p.t, text).Properties
	for name := range rig.Decode[map[string]json.RawMessage](p.t, m.Params) {
		if properties[name] == nil {
			p.t.Errorf("%s has no parameter %q", m.Method, name)
		}
	}
}

func (p protocol) session(s fake.Session, seen map[string]bool) {
	methods := map[string]string{} // by request ID
	for _, line := range s.Received {
		switch m := rig.Decode[wireMessage](p.t, []byte(line)); {
		case m.Method == "":
			p.validate("DynamicToolCallResponse", m.Result)
		case m.Method == "getAuthStatus": // Codex generates no schema for it
			methods[string(m.ID)] = m.Method
		case m.ID == nil:
			p.validate("ClientNotification", []byte(line))
		default:
			p.validate("ClientRequest", []byte(line))
			p.known(m)
			methods[string(m.ID)] = m.Method
			seen[m.Method] = true
		}
	}
	for _, line := range s.Sent {
		switch m := rig.Decode[wireMessage](p.t, []byte(line)); {
		case m.Error != nil:
			p.validate("JSONRPCError", []byte(line))
		case m.Method == "" && methods[string(m.ID)] == "getAuthStatus":
		case m.Method == "":
			p.validate(responseSchemas[methods[string(m.ID)]], m.Result)
		case m.ID != nil:
			p.validate("ServerRequest", []byte(line))
		case rawSchemas[m.Method] != "":
			p.validate(rawSchemas[m.Method], m.Params)
		default:
			p.validate("ServerNotification", []byte(line))
		}
	}
}

func TestBothSidesSpeakTheGeneratedProtocol(t *testing.T) {
	t.Parallel()
	p := protocol{t, testenv.Protocol(t), jsonschema.NewCompiler()}
	var sessions []fake.Session
	for _, script := range rig.Endings() {
		r := rig.OnFake(t, script)
		_, _ = r.Client().Run(t.Context(), rig.Report) // TestScenarios judges these
		sessions = append(sessions, r.Server.Sessions()...)
	}
	r := rig.OnFake(t, rig.Rounds(rig.BothCalls, rig.Done, rig.Done))
	r.MustTurn(terra.TurnRequest{ThreadID: r.MustTurn(rig.WithTools, nil).ThreadID}, nil)
	testenv.Must(r.Client().Check(t.Context()))

	seen := map[string]bool{}
	for _, s := range append(sessions, r.Server.Sessions()...) {
		p.session(s, seen)
	}
	testenv.Equal(t, "kinds of request", len(seen), len(responseSchemas))
}

// turnOrder lists the messages of a turn. Raw events are left out: Codex sends
// them in no fixed order.
func turnOrder(tb testing.TB, output string) (order []string) {
	tb.Helper()
	for line := range strings.Lines(output) {
		m := rig.Decode[struct {
			Method string
			Params struct{ Item struct{ Type string } }
		}](tb, []byte(line))
		if strings.HasPrefix(m.Method, "turn/") || strings.HasPrefix(m.Method, "item/") || m.Method == rig.UsageUpdate {
			order = append(order, m.Method+" "+m.Params.Item.Type)
		}
	}
	return order
}

func TestTheFakesWireOrderIsTheRealOne(t *testing.T) {
	t.Parallel()
	testenv.NeedProc(t) // for the shell
	scripted := rig.OnFake(t, rig.Happy)
	actual := rig.OnCodex(t, rig.Happy)
	record := actual.RecordOutput()
	scripted.MustRun(rig.Report)
	actual.MustRun(rig.Report)

	got := turnOrder(t, strings.Join(scripted.Server.Sessions()[0].Sent, ""))
	want := turnOrder(t, string(testenv.Must(os.ReadFile(record))))
	if !slices.Equal(got, want) || !slices.Contains(want, rig.ToolCall+" ") {
		t.Errorf("the fake sends %q\nCodex sends %q", got, want)
	}
}
