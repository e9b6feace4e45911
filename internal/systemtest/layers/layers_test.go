// Package layers_test holds the packages to what they may import.
package layers_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestImports(t *testing.T) {
	t.Parallel()
	const module = "github.com/codex-terra/terra"
	const transports = `terra/internal/(codex|openai|ollama|direct)`
	for packages, forbidden := range map[string]string{
		module + " " + module + "/ledger": `modernc|pgx|goose|pdfium|wazero|kong|xdg|x/term|uniseg|opentelemetry|goleak|rapid|klauspost|excelize|enmime|terra/document`,
		module + "/stages/reader":         `stages/(scope|tooling|usage)`,
		module + "/stages/scope":          `stages/(reader|tooling|usage)`,
		module + "/stages/tooling":        `stages/(reader|scope|usage)`,
		module + "/stages/usage":          `stages/(reader|scope|tooling)`,
		module + "/fakeserver":            transports + `|terra/(pipeline|stages)`,
		module + "/ledger":                transports + `|terra/(pipeline|stages)`,
		module + "/pipeline":              transports + `|terra/stages`,
		module + "/stages/...":            transports,
		module + "/internal/agent":        transports,
		module + "/internal/account":      transports,
	} {
		list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, strings.Fields(packages)...)...)
		testenv.Equal(t, "a forbidden import of "+packages, string(regexp.MustCompile(`.*(`+forbidden+`).*`).Find(testenv.Must(list.Output()))), "")
	}
}
