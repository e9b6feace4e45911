package testservers

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestPostgresKeepsItsDataOverARestart(t *testing.T) {
	p := Postgres(t, "fsync=off")
	sql := func(url, query string) string {
		return output(t, p.program(filepath.Join(p.bin, "psql"), "-XAtc", query, url))
	}
	sql(p.URL, "create table kept as select 7")
	p.Stop()
	testenv.Equal(t, "answers while stopped", p.ready(), false)
	p.Start()
	testenv.Equal(t, "the row", sql(p.URL, "table kept"), "7")
	testenv.Equal(t, "fsync", sql(p.URL, "show fsync"), "off")
	testenv.Equal(t, "the table, in another database", sql(p.Database(t), "select to_regclass('kept')"), "")
}

func TestRedisKeepsItsDataOverARestart(t *testing.T) {
	s := Redis(t)
	ask := func(args ...string) string {
		return output(t, s.program(find(t, "redis-cli"), append([]string{"-h", "127.0.0.1", "-p", s.port()}, args...)...))
	}
	ask("SET", "kept", "7")
	before := s.process.Pid
	s.Restart()
	testenv.Equal(t, "the same process", s.process.Pid == before, false)
	testenv.Equal(t, "the value", ask("GET", "kept"), "7")
}

func TestServersDieWithTheTestBinary(t *testing.T) {
	const child = "TERRA_TEST_SERVERS_CHILD"
	if os.Getenv(child) != "" {
		p := Postgres(t)
		r := Redis(t)
		fmt.Println("started", p.dir, p.process.Pid, r.dir, r.process.Pid)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	testenv.NeedProc(t)
	find(t, "postgres")
	find(t, "redis-server")
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), child+"=1")
	testenv.Must(cmd.StdinPipe())
	lines := bufio.NewScanner(testenv.Must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "started") {
		t.Log(lines.Text())
	}
	var dirs [2]string
	var pids [2]int
	_, err := fmt.Sscanf(lines.Text(), "started %s %d %s %d", &dirs[0], &pids[0], &dirs[1], &pids[1])
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if err != nil {
		t.Fatal(err)
	}
	for i, pid := range pids {
		for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
			// A zombie's command line is empty.
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(line) == 0 {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("still running: %q", line)
			}
		}
		_ = os.RemoveAll(dirs[i])
	}
}
