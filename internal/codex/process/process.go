// Package process owns a child process and everything that it starts.
package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// lingerLimit bounds the wait for killed descendants to be gone. They are not
// ours to reap, and an init process may be slow about it or never do it.
const lingerLimit = 50 * time.Millisecond

// Process is a running child. Reads come from its standard output and writes go
// to its standard input. All methods are safe for concurrent use.
type Process struct {
	// The pipes are ours, not exec.Cmd's, whose Wait discards unread output.
	stdin, stdout, stderr *os.File
	tail                  tail
	helpers               sync.WaitGroup

	mu   sync.Mutex
	tree *tree // nil once the child is reaped, when its ID may be reused

	exited chan struct{}
	err    error // set before exited is closed
}

// Start starts cmd, whose standard streams must be unset. The caller must call
// Close.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{exited: make(chan struct{})}
	var in, out, errOut *os.File
	var errs [3]error
	in, p.stdin, errs[0] = os.Pipe()
	p.stdout, out, errs[1] = os.Pipe()
	p.stderr, errOut, errs[2] = os.Pipe()
	defer closeAll(in, out, errOut)

	err := errors.Join(errs[:]...)
	if err == nil {
		cmd.Stdin = in
		cmd.Stdout = out
		cmd.Stderr = errOut
		started := make(chan error)
		p.helpers.Go(func() { p.supervise(cmd, started) })
		err = <-started
	}
	if err != nil {
		closeAll(p.stdin, p.stdout, p.stderr)
		p.helpers.Wait()
		return nil, err
	}
	p.helpers.Go(func() { _, _ = io.Copy(&p.tail, output{p.stderr}) })
	return p, nil
}

// supervise starts the child, waits for it and then kills what it left behind.
func (p *Process) supervise(cmd *exec.Cmd, started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends, so no
	// other goroutine may get the chance to end this one.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	t, err := startTree(cmd)
	p.tree = t
	started <- err
	if err != nil {
		return
	}
	p.err = cmd.Wait()

	p.mu.Lock()
	p.tree = nil
	p.mu.Unlock()
	t.kill()
	for deadline := time.Now().Add(lingerLimit); t.alive() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	t.release()

	close(p.exited)
	_ = p.stdin.Close()
	_ = p.stdout.SetReadDeadline(time.Now())
	_ = p.stderr.SetReadDeadline(time.Now())
}

// output is a pipe from the child. Its deadline passes when the tree is dead.
// From then on it ends as soon as it is empty, even if a descendant that left
// the tree holds it open.
type output struct{ pipe *os.File }

func (o output) Read(b []byte) (int, error) {
	n, err := o.pipe.Read(b)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return readRemains(o.pipe, b)
	}
	return n, err
}

// Read reads standard output. What the child wrote before it died can be read
// at any later time.
func (p *Process) Read(b []byte) (int, error) { return output{p.stdout}.Read(b) }

// Write writes to standard input. It fails at the latest when the child exits.
func (p *Process) Write(b []byte) (int, error) { return p.stdin.Write(b) }

// CloseInput closes standard input, which asks Codex to exit.
func (p *Process) CloseInput() { _ = p.stdin.Close() }

// CloseOutput makes Read fail from now on, whatever is still in the pipe.
func (p *Process) CloseOutput() { _ = p.stdout.Close() }

// Kill kills the whole tree, stopped processes included, and does not wait.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tree != nil {
		p.tree.kill()
	}
}

// Exited is closed when the child is reaped and the rest of its tree is dead.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Close kills the tree if it still runs and frees everything. It returns the
// end of standard error, without colour, and how the child exited. It is safe
// to call again.
func (p *Process) Close() (stderr string, exit error) {
	p.Kill()
	p.helpers.Wait()
	closeAll(p.stdout, p.stderr)
	return p.tail.String(), p.err
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a nil or closed file just returns an error
	}
}
