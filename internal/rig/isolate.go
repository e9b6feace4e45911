package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

const isolatedVariable = "TERRA_TEST_ISOLATED"

// Isolated runs test in a process of its own, with an empty temporary folder. It is
// for a test that looks at that folder, the heap or the descriptors, which parallel
// tests share. Terra must leave the folder empty.
func Isolated(t *testing.T, test func()) {
	t.Helper()
	if os.Getenv(isolatedVariable) == t.Name() {
		test()
		return
	}
	var pattern []string
	for name := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(name)+"$")
	}
	temp := t.TempDir()
	cmd := exec.CommandContext(t.Context(), testenv.Must(os.Executable()), "-test.v", "-test.run="+strings.Join(pattern, "/"))
	cmd.Env = append(os.Environ(), isolatedVariable+"="+t.Name(), "TMPDIR="+temp, "TMP="+temp, "GORACE=atexit_sleep_ms=0")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err == nil && strings.Contains(string(output), "--- SKIP: "+t.Name()+" ") {
		t.SkipNow()
	}
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Errorf("the test did not pass in its own process: %v", err)
	}
	if left, _ := filepath.Glob(filepath.Join(temp, "terra-*")); len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}
}

// Isolate returns a test that runs as [Isolated] says.
func Isolate(test func(*testing.T, Backend)) func(*testing.T, Backend) {
	return func(t *testing.T, on Backend) {
		t.Helper()
		Isolated(t, func() { test(t, on) })
	}
}
