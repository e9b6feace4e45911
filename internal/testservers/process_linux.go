package testservers

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody is the user and the group that own nothing.
const nobody = 65534

// dieWithParent uses SIGQUIT because, unlike SIGKILL, it lets PostgreSQL end its
// children and free its shared memory.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
}

// handOver gives dir to nobody if this is root, and returns what makes a command
// run as dir's owner.
func handOver(dir string) (func(*exec.Cmd), error) {
	if os.Geteuid() != 0 {
		return func(*exec.Cmd) {}, nil
	}
	return func(cmd *exec.Cmd) {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}, os.Chown(dir, nobody, nobody)
}
