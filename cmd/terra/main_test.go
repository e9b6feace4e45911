package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestHelp(t *testing.T) {
	for line, want := range map[string]string{
		"":                  "terra extract --schema",
		"--version":         "terra ",
		"version":           "terra ",
		"help extract":      "--rows --column",
		"extract --help":    "--rows --column",
		"spend --help":      "terra spend --month",
		"budget --help":     "terra budget set",
		"budget set --help": "terra budget set tenant=acme",
		"check -h":          "terra check --live",
	} {
		var stdout, stderr strings.Builder
		testenv.Equal(t, "status of "+line, run(t.Context(), strings.Fields(line), nil, &stdout, &stderr), exitDone)
		contains(t, stdout.String(), want)
		testenv.Equal(t, "standard error", stderr.String(), "")
	}
}

// What the command needs, the library's other users need too.
func TestUsesOnlyThePublicAPI(t *testing.T) {
	imports := string(testenv.Must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{join .Imports "\n"}}`, "./...").Output()))
	contains(t, imports, "codex-terra/terra/ledger")
	for _, helper := range []string{"internal/text", "internal/csvsafe", "internal/timeout", "internal/schema"} { // none of which makes a run
		imports = strings.ReplaceAll(imports, helper, "")
	}
	for _, plumbing := range []string{"internal", "pipeline", "stages", "fakeserver"} {
		testenv.Equal(t, "imports "+plumbing, strings.Contains(imports, "codex-terra/terra/"+plumbing), false)
	}
}

// "go install PACKAGE@VERSION" refuses a module with either directive.
func TestInstallable(t *testing.T) {
	module := string(testenv.Must(exec.CommandContext(t.Context(), "go", "mod", "edit", "-print").Output()))
	contains(t, module, "\nrequire")
	testenv.Equal(t, "replace or exclude", strings.Contains(module, "\nreplace") || strings.Contains(module, "\nexclude"), false)
}
