package storetest_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

const diskVariable = "TERRA_TEST_DISK"

// onSmallDisk runs the test again in a mount namespace of its own, where the folder
// for temporary files is a small file system. There it returns that folder.
func onSmallDisk(t *testing.T) string {
	if disk := os.Getenv(diskVariable); disk != "" {
		if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=128m,mode=1777"); err != nil {
			t.Skipf("cannot mount a file system: %v", err)
		}
		return disk
	}
	disk := testenv.Must(os.MkdirTemp("", "disk")) // PostgreSQL's user could not enter t.TempDir
	defer func() { storetest.Is(t, os.Remove(disk), nil) }()
	cmd := exec.CommandContext(t.Context(), testenv.Must(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), diskVariable+"="+disk, "TMPDIR="+disk)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	out, err := cmd.CombinedOutput()
	switch {
	case errors.Is(err, os.ErrPermission), err == nil && strings.Contains(string(out), "--- SKIP"):
		t.Skipf("a full disk needs the right to mount one: %v\n%s", err, out)
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%s", out)
	return ""
}

func TestFullDisk(t *testing.T) {
	disk := onSmallDisk(t)
	if disk == "" {
		return
	}
	for store, complaint := range map[string]string{"sqlite": "disk is full", "postgres": "No space left on device"} {
		t.Run(store, func(t *testing.T) {
			kind, _ := kindOf(t, store)
			books := kind.Books(t)
			p := books.Start()
			bill := storetest.Bill("", "1")
			p.Put(ledger.Budget{Label: "tenant", Cents: storetest.D("10000")})
			p.Pay(bill)
			bills := int64(2)
			inFlight := p.Begin(bill)

			filler := filepath.Join(disk, "filler")
			storetest.Is(t, os.WriteFile(filler, make([]byte, 128<<20), 0o600), syscall.ENOSPC)
			for ; bills < 10000; bills++ { // pages that are already there take a few more
				entry, err := p.Ledger.Begin(t.Context(), bill, ledger.Admission{})
				if err != nil {
					t.Log(err)
					storetest.Is(t, err, ledger.ErrUnavailable)
					storetest.Says(t, err, complaint)
					break
				}
				entry.Close(storetest.Within(t, 200*time.Millisecond), bill)
			}
			inFlight.Close(storetest.Within(t, 200*time.Millisecond), bill)
			testenv.Equal(t, "the books can be read", len(p.All(ledger.Query{})) > 0, true)

			storetest.Is(t, os.Remove(filler), nil)
			storetest.Is(t, p.Shutdown(storetest.Within(t, time.Minute)), nil)
			p.Kill()
			next := books.Start()
			testenv.Equal(t, "health", next.Health(), ledger.Health{Unpublished: int(bills)})
			testenv.Equal(t, "cents", testenv.Must(next.Statement(t.Context(), ledger.Query{})).Total.Cents.IntPart(), bills)
			testenv.Equal(t, "spent", testenv.Must(next.Balances(t.Context(), storetest.Acme))[0].Spent.IntPart(), bills)
		})
	}
}
