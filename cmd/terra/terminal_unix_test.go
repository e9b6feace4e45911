//go:build unix

package main

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/codex-terra/terra/internal/testenv"
)

// onTerminal runs a command on a pseudo-terminal, and returns all that it wrote.
func (d *desk) onTerminal(line string, columns uint16, status int) string {
	c := d.command(line)
	c.Stdout = nil
	c.Stderr = nil
	terminal := testenv.Must(pty.StartWithSize(c.Cmd, &pty.Winsize{Rows: 24, Cols: columns}))
	text, _ := io.ReadAll(terminal) // ends with an error when the command does
	testenv.Equal(d, "error", terminal.Close(), nil)
	c.stderr.Write(text)
	c.ends(status)
	return string(text)
}

// visible returns the lines that stay on the screen.
func visible(text string) (lines []string) {
	for line := range strings.SplitSeq(regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(text, ""), "\n") {
		var cells []rune
		for part := range strings.SplitSeq(line, "\r") {
			over := []rune(part)
			cells = append(over, cells[min(len(over), len(cells)):]...)
		}
		lines = append(lines, strings.TrimRight(string(cells), " "))
	}
	return lines
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	d.rows(variations("#slow", 3)...)

	t.Run("progress shows, and leaves the records whole", func(t *testing.T) {
		text := d.onTerminal(extractRows+"-j 1", 80, exitDone)
		if !regexp.MustCompile(`\r\[█+\S? +\] 1/3  0\.24 cents  \w+s left`).MatchString(text) {
			t.Errorf("no status line in %q", text)
		}
		contains(t, text, "\x1b[1m3 done")
		lines := visible(text)
		testenv.Equal(t, "lines", len(lines), 5)
		testenv.Equal(t, "records", len(outcomes(t, strings.Join(lines[:3], "\n"))), 3)
		testenv.Equal(t, "summary", regexp.MustCompile(`^3 done, 0 failed in \S+ Cost: 0.717 cents\. To review: 3\.$`).MatchString(lines[3]), true)
	})
	t.Run("NO_COLOR, and a narrow window", func(t *testing.T) {
		d.env = append(d.env, "NO_COLOR=1")
		text := d.onTerminal(extractRows+"-j 1 -o out.csv", 30, exitDone)
		contains(t, text, "\r1/3  0.24 cents  ")
		testenv.Equal(t, "an escape or a bar", strings.ContainsAny(text, "\x1b█"), false)
	})
	t.Run("a record cannot command it", func(t *testing.T) {
		d.write("a\u009b2J\u202e.txt", "text")
		contains(t, d.onTerminal(extract+"a\u009b2J\u202e.txt", 80, exitDone), `"source":"a\u009b2J\u202e.txt"`)
	})
	t.Run("it does not wait for input that nobody meant to type", func(t *testing.T) {
		contains(t, d.onTerminal(extract, 80, exitCouldNotRun), "Name files or folders")
	})
}
