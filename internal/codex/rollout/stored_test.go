package rollout

import (
	"testing"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/pipeline"
)

func TestAStoredToolIsCheckedAsANewOne(t *testing.T) {
	for document, invalid := range map[string]string{
		`{"type":"object","properties":{"n":{"type":"integer","maximum":5}}}`:           `{"n":9}`,
		`{"type":"array","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"type":"string"}}}`: `[9]`,
		`{"type":"array","items":{"type":"integer"},"maxItems":1}`:                      `[1,2]`,
	} {
		given := testenv.Must(schema.Compile(t.Context(), []byte(document)))
		for _, kept := range []bool{true, false} { // earlier releases kept only a note
			var head storedHead
			if !kept {
				head.Instructions.Text = "Help.\n\n" + given.Note("tool")
			}
			tool := wire.Tools(&pipeline.Policy{Stored: kept, Tools: []pipeline.Tool{{Name: "tool", Schema: given}}})[0]
			found := testenv.Must(schema.Compile(t.Context(), head.schemaOf(tool)))
			testenv.Equal(t, document+": violations", len(testenv.Must(found.Validate(t.Context(), []byte(invalid)))), 1)
			testenv.Equal(t, document+": where its arguments are", found.Root(), given.Root())
		}
	}
}
