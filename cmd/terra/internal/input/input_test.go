package input_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// folder makes files in a new working directory.
func folder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// want compares each input, as "source id=text" or "source id! error", with the
// start of a line.
func want(t *testing.T, s input.Set, lines ...string) {
	t.Helper()
	var got []string
	for in := range s.All() {
		line := fmt.Sprintf("%s %s=%s", filepath.ToSlash(in.Source()), in.ID, in.Data)
		if in.Err != nil {
			line = fmt.Sprintf("%s %s! %v", filepath.ToSlash(in.Source()), in.ID, in.Err)
		}
		if i := len(got); i < len(lines) && in.Err != nil && strings.HasPrefix(line, lines[i]) {
			line = lines[i]
		}
		got = append(got, line)
	}
	testenv.Equal(t, "inputs", fmt.Sprintf("%.300q", got), fmt.Sprintf("%.300q", lines))
	if n, known := s.Count(nil); known {
		testenv.Equal(t, "count", n, len(lines))
	}
}

func TestFiles(t *testing.T) {
	folder(t, map[string]string{
		"in/b.txt": "B", "in/a.txt": "A", "in/sub/c.txt": "C", "in/big.txt": strings.Repeat("x", 1<<20+1), "in/out.csv": "ours",
		"in/.DS_Store": "x", "in/Thumbs.db": "x", "in/~$open.docx": "x", "in/.git/HEAD": "x", "dash/-": "a file",
	})
	set := func(paths ...string) input.Set {
		return input.Set{
			Paths: paths, Stdin: strings.NewReader("piped"), MaxBytes: 1 << 20,
			Skip: func(_ string, info fs.FileInfo) bool { return info.Name() == "out.csv" },
		}
	}
	t.Run("a folder is read by name, without litter", func(t *testing.T) {
		want(t, set("in"), "in/a.txt =A", "in/b.txt =B", "in/big.txt ! it is larger than the limit of 1 MiB", "in/sub/c.txt =C")
	})
	t.Run("a file that is named is read, and only once", func(t *testing.T) {
		want(t, set("in/sub", "./in/sub/c.txt", "in/.DS_Store", "in/.DS_Store"), "in/sub/c.txt =C", "in/.DS_Store =x")
	})
	t.Run("a missing file is one bad input", func(t *testing.T) {
		want(t, set("nope", "-"), "nope ! cannot read it", "<stdin> =piped")
	})
	t.Run("a pipe cannot be counted", func(t *testing.T) {
		_, known := set("in", "-").Count(nil)
		testenv.Equal(t, "known", known, false)
	})
	t.Run("a link to a folder is not followed in circles", func(t *testing.T) {
		if err := os.Symlink("..", "in/sub/up"); err != nil {
			t.Skip(err)
		}
		want(t, set("in/sub"), "in/sub/c.txt =C", "in/sub/up ! it is a link to a folder")
	})
	t.Run("a file named - is not standard input", func(t *testing.T) {
		t.Chdir("dash")
		want(t, set("."), "./- =a file")
	})
}
