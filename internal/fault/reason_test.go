package fault_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestEveryReasonIsExportedUnderItsNameAndDocumented(t *testing.T) {
	read := func(path string) string { return string(testenv.Must(os.ReadFile(path))) }
	found := regexp.MustCompile(`(\w+) += "(\w+)"`).FindAllStringSubmatch(read("fault.go"), -1)
	testenv.Equal(t, "there are reasons", len(found) > 20, true)
	for _, match := range found {
		name := match[1]
		value := match[2]
		testenv.Equal(t, "the value of "+name, value, strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(name, "_$0")))
		if !regexp.MustCompile(`Reason` + name + ` +Reason = fault\.` + name + `\b`).MatchString(read("../../reason.go")) {
			t.Errorf("package terra does not export %s", name)
		}
		if reason := fault.Reason(value); reason.Kind() == 0 || reason.Cure() == "" {
			t.Errorf("the table lacks %s", name)
		}
		rig.Contains(t, "docs/errors.md", read("../../docs/errors.md"), "`"+value+"`")
	}
}

func TestTheManualSaysWhatIsWorthTrying(t *testing.T) {
	manual := string(testenv.Must(os.ReadFile("../../docs/errors.md")))
	rows := regexp.MustCompile("(?m)^\\|[^|]*\\| `([a-z_]+)` \\|[^|]*\\|([^|]*)\\|$").FindAllStringSubmatch(manual, -1)
	testenv.Equal(t, "there are rows", len(rows) > 20, true)
	for _, row := range rows {
		reason := fault.Reason(row[1])
		testenv.Equal(t, row[1]+" later", reason.Retryable(), strings.Contains(row[2], "later"))
		testenv.Equal(t, row[1]+" on a fallback", reason.LiesWithModel(), strings.Contains(row[2], "fallback"))
	}
}
