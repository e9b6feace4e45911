package types_test

import (
	"encoding/json"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

const (
	action = `{"oneOf":[` +
		`{"type":"object","properties":{"do":{"const":"refund"},"cents":{"type":"integer"}},"required":["do","cents"]},` +
		`{"type":"object","properties":{"do":{"const":"reply"},"text":{"type":"string"}},"required":["do","text"]}]}`
	refund    = `{"do":"refund","cents":9007199254740993}`
	badRefund = `{"do":"refund","cents":"all"}`
)

func wrappedCall(arguments string) fake.Round {
	return fake.Call("act", `{"terra_arguments":`+arguments+`}`)
}

// wantPlainObject checks the tool of the first request, and returns it.
func wantPlainObject(t *testing.T, r *rig.Rig) string {
	t.Helper()
	parameters := r.Prompt(0).Offered()[0].Parameters
	root := rig.Decode[struct {
		Type         string
		OneOf, AnyOf json.RawMessage
		Properties   map[string]json.RawMessage
	}](t, parameters)
	if root.Type != "object" || root.OneOf != nil || root.AnyOf != nil || root.Properties["terra_arguments"] == nil {
		t.Errorf("the provider got %s", parameters)
	}
	return string(parameters)
}

func TestARootThatIsNoPlainObjectInARun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ schema, bad, good, shown, repair string }{
		"a union": {action, badRefund, refund, `"reply"`, `- at "/terra_arguments/cents": got string, want integer`},
		"null":    {`{"type":"null"}`, `{}`, `null`, `"null"`, `- at "/terra_arguments": got object, want null`},
		"a recursive array": {
			`{"type":"array","items":{"$ref":"#"}}`, `[1]`, `[[]]`,
			`"$defs":{"terra_arguments":{"type":"array"`, `- at "/terra_arguments/0": got number, want array`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.OnCodex(t, rig.Rounds(wrappedCall(c.bad), wrappedCall(c.good), rig.Done))
			got := r.MustRun(terra.ToolRun{ToolName: "act", ToolDescription: "Act.", InputSchema: []byte(c.schema), Attempts: 2})
			testenv.Equal(t, "the arguments", string(got.Arguments), c.good)
			rig.Contains(t, "the tool", wantPlainObject(t, r), c.shown)
			testenv.Equal(t, "the repair", r.Prompt(1).LastResult(),
				"The call was rejected and does not count. Call the tool again with these corrected:\n"+c.repair)
		})
	}
}

func TestAUnionAsTheRootInATurnAndAfterAResume(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		// The last call is a script's that knows nothing of the envelope.
		r := on(t, rig.Rounds(wrappedCall(badRefund), rig.Done, wrappedCall(refund), fake.Call("act", refund), rig.Done))
		first := r.MustTurn(terra.TurnRequest{Tools: []terra.Tool{{Name: "act", Description: "Act.", InputSchema: []byte(action)}}}, nil)
		testenv.Equal(t, "the first call", string(first.Calls[0].Arguments)+first.Calls[0].Violations[0].Pointer, badRefund+"/cents")
		if r.Provider != nil {
			wantPlainObject(t, r)
		}
		resumed := r.MustTurn(terra.TurnRequest{ThreadID: first.ThreadID}, nil)
		testenv.Equal(t, "calls", len(resumed.Calls), 2)
		for _, call := range resumed.Calls {
			testenv.Equal(t, "the arguments", string(call.Arguments), refund)
			testenv.Equal(t, "violations", len(call.Violations), 0)
		}
	})
}
