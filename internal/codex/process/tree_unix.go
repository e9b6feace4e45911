//go:build unix

package process

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// tree is a process group. Killing the child alone is not enough: the npm
// package's executable is a wrapper, and the real Codex would outlive it.
type tree struct{ group int }

func startTree(cmd *exec.Cmd) (*tree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &tree{group: cmd.Process.Pid}, nil
}

func (t *tree) kill()       { _ = syscall.Kill(-t.group, syscall.SIGKILL) }
func (t *tree) alive() bool { return syscall.Kill(-t.group, 0) == nil }
func (t *tree) release()    {}

// readRemains reads from a pipe without waiting, past its deadline.
func readRemains(pipe *os.File, b []byte) (n int, err error) {
	conn, err := pipe.SyscallConn()
	if err == nil {
		err = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), b) })
	}
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
