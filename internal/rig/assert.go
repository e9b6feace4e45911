package rig

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/ledger"
)

// Having counts the lines that contain part.
func Having(lines []string, part string) int {
	return len(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, part) }))
}

// NoLeaks checks for goroutines after the test's other clean-ups.
func NoLeaks(t *testing.T) {
	t.Helper()
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
}

func WantError(tb testing.TB, err error, kind terra.Kind, reason terra.Reason) *terra.Error {
	tb.Helper()
	e, ok := errors.AsType[*terra.Error](err)
	if !ok || e.Kind != kind || e.Reason != reason {
		tb.Fatalf("error: %v\nwant: %v (%s)", err, kind, reason)
	}
	return e
}

// Cents is the price of usage as text, and empty if it is unknown.
func Cents(usage ledger.Usage) string {
	if sum, known := usage.Cents(); known {
		return sum.String()
	}
	return ""
}

// Charged returns the counts of the requests that the provider accepted.
func Charged(exchanges []fake.Exchange) (rounds []ledger.Counts) {
	for _, exchange := range exchanges {
		if exchange.Outcome != fake.Refused {
			rounds = append(rounds, ledger.Counts(exchange.Charged))
		}
	}
	return rounds
}

func Contains(tb testing.TB, what, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%s lacks %q: %.2000s", what, part, text)
		}
	}
}

func Lacks(tb testing.TB, what, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Errorf("%s has %q: %.2000s", what, part, text)
		}
	}
}

func Decode[T any](tb testing.TB, data []byte) (v T) {
	tb.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		tb.Fatalf("%v: %.300s", err, data)
	}
	return v
}

func WriteFile(tb testing.TB, path, content string) string {
	tb.Helper()
	// A process that another test forks now would hold the file open for writing, and
	// running it would then fail as "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
		tb.Fatal(err)
	}
	return path
}

func LiveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}
