package dialect

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A union is a generated schema with one branch for each value of a tag.
type union struct {
	OneOf []struct {
		Properties struct{ Method, Type struct{ Enum []string } }
	}
}

func TestTablesClassifyAllThatCodexCanSend(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testenv.Protocol(t), "ServerNotification.json"))
	if err != nil {
		t.Fatal(err)
	}
	var schema struct {
		union
		Definitions struct{ ThreadItem union }
	}
	if err := json.Unmarshal(text, &schema); err != nil || len(schema.OneOf) == 0 || len(schema.Definitions.ThreadItem.OneOf) == 0 {
		t.Fatalf("no notifications or no items in the schema: %v", err)
	}
	for _, branch := range schema.OneOf {
		if _, ok := methods[branch.Properties.Method.Enum[0]]; !ok {
			t.Errorf("the notification %s is not classified", branch.Properties.Method.Enum)
		}
	}
	for _, branch := range schema.Definitions.ThreadItem.OneOf {
		if _, ok := items[branch.Properties.Type.Enum[0]]; !ok {
			t.Errorf("the item type %s is not classified", branch.Properties.Type.Enum)
		}
	}
}
