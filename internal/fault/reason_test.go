package fault_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

// The stages have their own names for the reasons, and the manual has a third list.
func TestEveryReasonIsExportedAndDocumented(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile("../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	each := func(path string, do func(value string)) {
		found := regexp.MustCompile(`Reason += "(\w+)"`).FindAllStringSubmatch(read(path), -1)
		testenv.Equal(t, path+" has reasons", len(found) > 20, true)
		for _, match := range found {
			do(match[1])
		}
	}
	each("internal/fault/fault.go", func(value string) { rig.Contains(t, "reason.go", read("reason.go"), `"`+value+`"`) })
	each("reason.go", func(value string) { rig.Contains(t, "docs/errors.md", read("docs/errors.md"), "`"+value+"`") })
}
