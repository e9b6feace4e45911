package fault_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestEveryReasonIsExportedUnderItsNameAndDocumented(t *testing.T) {
	read := func(path string) string { return string(testenv.Must(os.ReadFile(path))) }
	found := regexp.MustCompile(`(\w+) += "(\w+)"`).FindAllStringSubmatch(read("fault.go"), -1)
	testenv.Equal(t, "there are reasons", len(found) > 20, true)
	for _, match := range found {
		name, value := match[1], match[2]
		testenv.Equal(t, "the value of "+name, value, strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(name, "_$0")))
		if !regexp.MustCompile(`Reason` + name + ` +Reason = fault\.` + name + `\b`).MatchString(read("../../reason.go")) {
			t.Errorf("package terra does not export %s", name)
		}
		rig.Contains(t, "docs/errors.md", read("../../docs/errors.md"), "`"+value+"`")
	}
}
