// Package testenv is what the project's tests share: assertions, finding the
// real Codex, and finding what a test has left behind.
package testenv

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/codex-terra/terra/fakeserver"
)

// Patience is how long a test waits for what must happen. It only ends a hang. Under the
// race detector on a busy machine, one run with a line of 8 MiB can take over a minute.
const Patience = 5 * time.Minute

// codexVariable names the real Codex. "make test" sets it.
const codexVariable = "TERRA_TEST_CODEX"

// Codex returns the path of the real Codex. It skips the test if none is named,
// and fails it if the one named is missing.
func Codex(tb testing.TB) string {
	tb.Helper()
	return executable(tb, codexVariable)
}

// OldestCodex is like [Codex], for the oldest release that Terra supports.
func OldestCodex(tb testing.TB) string {
	tb.Helper()
	return executable(tb, "TERRA_TEST_OLDEST_CODEX")
}

func executable(tb testing.TB, variable string) string {
	tb.Helper()
	path := os.Getenv(variable)
	if path == "" {
		tb.Skipf("needs the real Codex: run \"make test\", or set %s", variable)
	}
	if _, err := os.Stat(path); err != nil {
		tb.Fatalf("%s: %v", variable, err)
	}
	return path
}

// Protocol returns a folder with the JSON Schemas of the real Codex's protocol.
func Protocol(tb testing.TB) string {
	tb.Helper()
	codex := Codex(tb)
	dir := tb.TempDir()
	provider := fakeserver.NewProvider(fakeserver.Script{})
	defer provider.Close()
	cmd := exec.CommandContext(tb.Context(), codex, "app-server", "generate-json-schema", "--experimental", "--out", dir)
	cmd.Env = append(os.Environ(), "CODEX_HOME="+provider.Home)
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, out)
	}
	return dir
}

// Main runs a package's tests under goleak, and says if it skips the real Codex.
// Property tests get a fixed seed, unless the command line gives another.
func Main(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // fails in a package that has none
	_ = flag.Set("rapid.nofailfile", "true")
	if os.Getenv(codexVariable) == "" {
		fmt.Printf("skipping the tests on the real Codex: %s is not set (\"make test\" sets it)\n", codexVariable)
	}
	// regexp2 times its matches by a clock that stops a second after the last one.
	goleak.VerifyTestMain(pipeCheck{m}, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock"))
}

// pipeCheck fails a package whose tests leave a pipe open. It counts when no test
// is running, since tests run in parallel.
type pipeCheck struct{ m *testing.M }

func (c pipeCheck) Run() int {
	before := Pipes()
	status := c.m.Run()
	if after := Pipes(); status == 0 && after > before {
		fmt.Printf("FAIL: the tests left %d pipes open\n", after-before)
		return 1
	}
	return status
}

// NeedProc skips the test where there is no /proc like Linux's.
func NeedProc(tb testing.TB) {
	tb.Helper()
	if runtime.GOOS != "linux" {
		tb.Skip("needs Linux's /proc")
	}
}

// Processes returns the IDs of the live processes whose environment has entry.
// That finds orphans too. It needs Linux's /proc, and finds none elsewhere.
func Processes(entry string) []int {
	var pids []int
	folders, _ := os.ReadDir("/proc")
	for _, folder := range folders {
		pid, err := strconv.Atoi(folder.Name())
		if err != nil {
			continue
		}
		env, _ := os.ReadFile("/proc/" + folder.Name() + "/environ")
		if strings.Contains("\x00"+string(env), "\x00"+entry+"\x00") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Groups returns the process groups of [Processes], in order. There is one for each
// Codex, whatever small programs that Codex is running at the moment.
func Groups(entry string) []string {
	var groups []string
	for _, pid := range Processes(entry) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			continue // it has ended
		}
		// The name in brackets is followed by the state, the parent and the group.
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		if fields := strings.Fields(string(afterName)); len(fields) > 2 {
			groups = append(groups, fields[2])
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// Descriptors returns how many files of any kind this process has open. It needs
// Linux's /proc, and is zero elsewhere.
func Descriptors() int {
	files, _ := os.ReadDir("/proc/self/fd")
	return len(files)
}

// Pipes returns how many pipes and process handles this process has open. It
// needs Linux's /proc, and is zero elsewhere.
func Pipes() int {
	n := 0
	files, _ := filepath.Glob("/proc/self/fd/*")
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "pipe:") || strings.Contains(target, "pidfd") {
			n++
		}
	}
	return n
}
