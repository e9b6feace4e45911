package output

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/testenv"
)

const schema = `{"type":"object","properties":{"text":{}}}`

var batchKey = testenv.Must(NewKey(jsontext.Value(schema)))

// inBoth runs a test for each format, in a folder with the files a, b and t.csv.
func inBoth(t *testing.T, claim string, test func(*testing.T, Format)) {
	for name, format := range map[string]Format{"jsonl": JSONLines{}, "csv": NewCSV(jsontext.Value(schema), false)} {
		t.Run(claim+"/"+name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, name := range []string{"a", "b", "t.csv"} {
				write(t, name, nil)
			}
			test(t, format)
		})
	}
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	testenv.Equal(t, "error", os.WriteFile(path, content, 0o600), nil)
}

// batch takes inputs like "a=text" through the file "out", and returns the
// sources that were not done. A text that begins with "!" fails.
func batch(t *testing.T, format Format, complete bool, inputs ...string) (ran string, kept Kept) {
	t.Helper()
	f := testenv.Must(Open("out", format, batchKey))
	var records []func()
	for position, in := range inputs {
		source, text, _ := strings.Cut(in, "=")
		r := Record{Source: source, Key: batchKey.For("", []byte(strings.TrimPrefix(text, "!")))}
		if strings.HasPrefix(text, "!") {
			r.Error = &Failure{Reason: "no_call", Message: "a message,\non two lines"}
		} else {
			r.Value = jsontext.Value(`{"text":"` + text + `,\n\"é\""}`)
		}
		from := Origin{Position: position, Unreadable: text == "!unreadable"}
		if testenv.Must(f.Store.Claim(r, position, r.Key)) == nil {
			ran += source + " "
			records = append(records, func() { testenv.Equal(t, "error", f.Write(r, from), nil) })
		}
	}
	for i := range records {
		records[len(records)-1-i]() // runs end in any order
	}
	return strings.TrimSpace(ran), testenv.Must(f.Close(complete))
}

// holds checks a file's records, given as inputs are to batch.
func holds(t *testing.T, format Format, path string, want ...string) {
	t.Helper()
	file := testenv.Must(os.Open(path))
	defer file.Close() //nolint:errcheck // it was only read
	var got []string
	testenv.Must(format.scan(testenv.Must(contentOf(file)), func(r Record, _ int) error {
		got = append(got, fmt.Sprint(r.Source, " ", r.Error == nil, " ", r.Key))
		return nil
	}))
	for i, in := range want {
		source, text, _ := strings.Cut(in, "=")
		text, failed := strings.CutPrefix(text, "!")
		want[i] = fmt.Sprint(source, " ", !failed, " ", batchKey.For("", []byte(text)))
	}
	testenv.Equal(t, "records", strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func TestSecondBatch(t *testing.T) {
	for _, c := range []struct {
		claim, first, second string
		interrupted          bool
		ran, kept, aside     string
	}{
		{"does what is missing or failed", "a=1 b=!2", "a=1 b=2 t.csv=3", false, "b t.csv", "a=1 b=2 t.csv=3", ""},
		{"keeps one failure of two", "a=!1", "a=!1", true, "a", "a=!1", ""},
		{"keeps the records of other inputs", "a=1 t.csv=!3", "b=2", false, "b", "a=1 t.csv=!3 b=2", ""},
		{"drops the failure of a file that is gone", "gone=!1 went=2", "a=3", false, "a", "went=2 a=3", ""},
		{"knows another spelling of a path", "a=1", "./a=1", false, "", "./a=1", ""},
		{"knows a file that moved", "-old=1", "a=1", false, "", "a=1", ""},
		{"gives equal files a record each", "a=1", "b=1", false, "b", "a=1 b=1", ""},
		{"gives equal rows a record each", "t.csv:2=1", "t.csv:2=1 t.csv:3=1", false, "t.csv:3", "t.csv:2=1 t.csv:3=1", ""},
		{"follows rows that shift", "t.csv:2=1 t.csv:3=2", "t.csv:2=0 t.csv:3=2 t.csv:4=1", false, "t.csv:2", "t.csv:2=0 t.csv:3=2 t.csv:4=1", ""},
		{"sets aside the value of a changed file", "a=1 b=2", "a=9 b=2", false, "a", "a=9 b=2", "a=1"},
		{"sets aside nothing before the end", "t.csv:2=1", "t.csv:2=0", true, "t.csv:2", "t.csv:2=1 t.csv:2=0", ""},
		{"keeps the values of a file that it cannot read", "t.csv:2=1", "t.csv=!unreadable", false, "t.csv", "t.csv:2=1 t.csv=!unreadable", ""},
		{"keeps the rows that a bad one hides", "t.csv:2=1 t.csv:3=2", "t.csv:2=!unreadable", false, "t.csv:2", "t.csv:2=1 t.csv:3=2 t.csv:2=!unreadable", ""},
		{"sets aside a changed row beside a bad one", "t.csv:2=1", "t.csv:2=9 t.csv:3=!unreadable", false, "t.csv:2 t.csv:3", "t.csv:2=9 t.csv:3=!unreadable", "t.csv:2=1"},
		{"keeps the rows of a table that is read whole", "t.csv:2=1", "t.csv=2", false, "t.csv", "t.csv:2=1 t.csv=2", ""},
		{"sets aside the whole once its rows are read", "t.csv=2", "t.csv:2=1", false, "t.csv:2", "t.csv:2=1", "t.csv=2"},
		{"adds what another pipe brings", "<stdin>:1=1", "<stdin>:1=2", false, "<stdin>:1", "<stdin>:1=1 <stdin>:1=2", ""},
	} {
		inBoth(t, c.claim, func(t *testing.T, format Format) {
			batch(t, format, true, strings.Fields(c.first)...)
			holds(t, format, "out", strings.Fields(c.first)...)
			ran, kept := batch(t, format, !c.interrupted, strings.Fields(c.second)...)
			testenv.Equal(t, "ran", ran, c.ran)
			holds(t, format, "out", strings.Fields(c.kept)...)
			testenv.Equal(t, "replaced", kept.Replaced, len(strings.Fields(c.aside)))
			if c.aside != "" {
				holds(t, format, kept.ReplacedPath, c.aside)
				testenv.Equal(t, "ours", Owns("out", kept.ReplacedPath, testenv.Must(os.Stat(kept.ReplacedPath))), true)
			}
			testenv.Equal(t, "files", len(testenv.Must(os.ReadDir("."))), 4+min(kept.Replaced, 1))
		})
	}
}

func TestKill(t *testing.T) {
	inBoth(t, "at any byte, only the record that was cut is done again", func(t *testing.T, format Format) {
		batch(t, format, true, "a=1", "b=2")
		whole := testenv.Must(os.ReadFile("out"))
		second := bytes.Index(whole, []byte(batchKey.For("", []byte("1")))) + len(batchKey)
		second += bytes.IndexByte(whole[second:], '\n')
		for size := len(format.Header()); size <= len(whole); size++ {
			write(t, "out", whole[:size])
			want := ""
			if size < len(whole)-1 {
				want = "b"
			}
			if size < second {
				want = "a b"
			}
			ran, _ := batch(t, format, true, "a=1", "b=2")
			testenv.Equal(t, fmt.Sprintf("ran after %q", whole[:size]), ran, want)
			testenv.Equal(t, "file", string(testenv.Must(os.ReadFile("out"))), string(whole))
		}
	})
}

func TestValuesThatWereSetAside(t *testing.T) {
	inBoth(t, "come back with their inputs", func(t *testing.T, format Format) {
		batch(t, format, true, "t.csv:2=1", "t.csv:3=2")
		batch(t, format, true, "t.csv:2=8", "t.csv:3=9")
		ran, _ := batch(t, format, true, "t.csv:2=1", "t.csv:3=2")
		testenv.Equal(t, "ran", ran, "")
		holds(t, format, "out", "t.csv:2=1", "t.csv:3=2")
	})
	inBoth(t, "stay out of an output that starts afresh", func(t *testing.T, format Format) {
		batch(t, format, true, "a=1")
		batch(t, format, true, "a=2")
		testenv.Equal(t, "error", os.Remove("out"), nil)
		ran, _ := batch(t, format, true, "a=1")
		testenv.Equal(t, "ran", ran, "a")
	})
}

func TestAnotherProgramSavesTheFile(t *testing.T) {
	for name, save := range map[string]func(*testing.T){
		"in place": func(t *testing.T) { write(t, "out", []byte("mine")) },
		"by renaming": func(t *testing.T) {
			write(t, "new", []byte("mine"))
			if err := os.Rename("new", "out"); err != nil {
				t.Skip(err)
			}
		},
	} {
		inBoth(t, name, func(t *testing.T, format Format) {
			f := testenv.Must(Open("out", format, batchKey))
			add := func(position int, source string) {
				r := Record{Source: source, Value: jsontext.Value("{}"), Key: batchKey.For("", []byte(source))}
				testenv.Equal(t, "error", f.Write(r, Origin{Position: position}), nil)
			}
			add(0, "a")
			save(t)
			add(1, "b")
			add(2, "c")
			holds(t, format, "out", "a=a", "b=b", "c=c") // already now, as a kill would leave it
			save(t)
			kept := testenv.Must(f.Close(true))
			holds(t, format, "out", "a=a", "b=b", "c=c")
			testenv.Equal(t, "copies", len(kept.Edited), 2)
			testenv.Equal(t, "copy", string(testenv.Must(os.ReadFile(kept.Edited[0]))), "mine")
		})
	}
}

func TestOpen(t *testing.T) {
	refuses := func(t *testing.T, format Format, key Key, content string, want error) {
		t.Helper()
		write(t, "out", []byte(content))
		if _, err := Open("out", format, key); !errors.Is(err, want) {
			t.Errorf("Open of %.200q = %v, want %v", content, err, want)
		}
		testenv.Equal(t, "untouched", string(testenv.Must(os.ReadFile("out"))) == content, true)
		testenv.Equal(t, "files", len(testenv.Must(os.ReadDir("."))), 4)
	}
	inBoth(t, "leaves a file that is not ours", func(t *testing.T, format Format) {
		batch(t, format, true, "a=1")
		ours := string(testenv.Must(os.ReadFile("out")))
		last := strings.TrimPrefix(ours, string(format.Header()))
		for _, content := range []string{
			"notes", `{"source":"x"}`, `{"a":`, "source,text\na,b\n", "\x00\x01", ours + "my own line\n",
			ours + "\"stray\n" + last, strings.Replace(ours, "t1-", "t2-", 1),
		} {
			refuses(t, format, batchKey, content, errForeign)
		}
	})
	inBoth(t, "leaves the results of another schema", func(t *testing.T, format Format) {
		batch(t, format, true, "a=1")
		ours := string(testenv.Must(os.ReadFile("out")))
		refuses(t, format, testenv.Must(NewKey(jsontext.Value(strings.Replace(schema, "{}", `{"maxLength":9}`, 1)))), ours, errSchema)
		if _, ok := format.(CSV); ok {
			refuses(t, NewCSV(jsontext.Value(`{"properties":{"x":{}}}`), false), batchKey, ours, errSchema)
		}
	})
	inBoth(t, "takes the same schema in another layout", func(t *testing.T, format Format) {
		batch(t, format, true, "a=1")
		key := testenv.Must(NewKey(jsontext.Value(`{ "properties": {"text": {}}, "type": "object" }`), []byte("Be brief.")))
		f := testenv.Must(Open("out", format, key))
		found := testenv.Must(f.Store.Claim(Record{Source: "a"}, 0, key.For("", []byte("1"))))
		testenv.Equal(t, "found", found != nil, true)
		testenv.Must(f.Close(true))
	})
	inBoth(t, "lets one batch in at a time, and leaves no empty file", func(t *testing.T, format Format) {
		f := testenv.Must(Open("out", format, batchKey))
		_, err := Open("out", format, batchKey)
		testenv.Equal(t, "error", fmt.Sprint(err), "another terra is writing to it")
		testenv.Must(f.Close(false))
		testenv.Equal(t, "files", len(testenv.Must(os.ReadDir("."))), 3)
	})
	inBoth(t, "keeps a link and the mode", func(t *testing.T, format Format) {
		if err := errors.Join(os.Symlink("b", "out"), os.Chmod("b", 0o640)); err != nil {
			t.Skip(err)
		}
		batch(t, format, true, "a=1")
		holds(t, format, "b", "a=1")
		testenv.Equal(t, "link", testenv.Must(filepath.EvalSymlinks("out")), "b")
		testenv.Equal(t, "mode", testenv.Must(os.Stat("b")).Mode(), 0o640)
	})
	inBoth(t, "lets no batch in through a hard link", func(t *testing.T, format Format) {
		batch(t, format, true, "a=1")
		if err := os.Link("out", "link"); err != nil {
			t.Skip(err)
		}
		f := testenv.Must(Open("out", format, batchKey))
		_, err := Open("link", format, batchKey)
		testenv.Equal(t, "error", err, errInUse)
		testenv.Must(f.Close(false))
	})
}
