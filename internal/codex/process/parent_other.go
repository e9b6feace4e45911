//go:build unix && !linux

package process

import "syscall"

// dieWithParent has no portable form. Codex still exits when the parent's death
// closes its standard input.
func dieWithParent(*syscall.SysProcAttr) {}
