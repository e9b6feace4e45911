package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

const (
	extract     = "extract -s schema.json "
	extractRows = extract + "--rows --column text rows.csv "
)

func TestExtract(t *testing.T) {
	t.Parallel()
	t.Run("each file gives a record, and one that is bad an error", func(t *testing.T) {
		t.Parallel()
		d := newDesk(t, answers())
		d.write("in/a.txt", testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Søren\r\npaid")))
		d.write("in/b.png", string(sample.PNG(sample.Quarters(64, 48))))
		d.write("in/c.png", string(sample.PNG(sample.Quarters(64, 48))[:60]))
		d.write("in/d.txt", "#invalid")
		d.write("in/e.txt", "#repair")
		d.write("in/f.docx", "PK\x03\x04\x14\x00")
		c := d.command(extract + "in - missing.txt -i Be-brief. --model gpt-5.6-terra")
		c.Stdin = strings.NewReader("piped")
		c.start().ends(exitSomeFailed, "4 done, 4 failed", "1.673 cents", "failed missing.txt: cannot read it", "/name: got number, want string")

		got := outcomes(t, c.stdout.String())
		slices.Sort(got)
		testenv.Equal(t, "records", strings.Join(got, ", "), "<stdin> 0.239, in/a.txt 0.239, in/b.png 0.239, in/c.png unreadable, "+
			"in/d.txt invalid_arguments, in/e.txt 0.478, in/f.docx unreadable, missing.txt unreadable")
		testenv.Equal(t, "requests with the text", d.asked(`Søren\npaid`), 1)
		testenv.Equal(t, "requests with the image", d.asked("data:image/"), 1)
		testenv.Equal(t, "requests with the instructions", d.asked(`\n\nBe-brief.`), 7)
		testenv.Equal(t, "progress or colour in a pipe", strings.ContainsAny(c.stderr.String(), "\r\x1b"), false)
		d.terra("spend", exitDone).prints("1.673")
	})

	t.Run("rows become a table in their own order", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.write("schema.json", "\ufeff"+testSchema)
		d.write("rows.csv", "\ufeffID;Text;Secret\r\n007;#slow;hush\r\n;;\r\nb;;hush\r\nc;quick;hush\r\n")
		d.terra(extract+"--rows --column text --id id . -o out.csv", exitSomeFailed, "2 done, 1 failed", "Records: out.csv").prints()
		rows := testenv.Must(csv.NewReader(strings.NewReader(d.read("out.csv"))).ReadAll())
		var table []string
		for _, row := range rows {
			table = append(table, strings.Join(row[:5], "|")+"|"+row[9])
		}
		testenv.Equal(t, "table", strings.Join(table, "\n"),
			"\ufeffsource|id|name|total|error|cents\n"+
				"rows.csv:2|'007|'=Ada|12345678901234567890.10||0.239\n"+
				`rows.csv:4|b|||unreadable: the row has no text under "text"|0`+"\n"+
				"rows.csv:5|c|'=Ada|12345678901234567890.10||0.239")
		testenv.Equal(t, "requests with another column", d.asked("hush"), 0)
	})

	t.Run("a table without --rows is one input, with a hint", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.rows("a", "b")
		d.terra(extract+"rows.csv -o -", exitDone, "1 done", "with --rows").prints(`"source":"rows.csv"`)
	})

	t.Run("the runs share one Codex, whose instruction files need leave", func(t *testing.T) {
		t.Parallel()
		d := newDesk(t, answers())
		testenv.Equal(t, "error", os.WriteFile(filepath.Join(d.provider.Home, "AGENTS.md"), []byte("Rhyme."), 0o600), nil)
		d.rows("a", "#long", "#slow 1", "#slow 2")
		c := d.command(extractRows + "-j 1 --allow-instruction-files").start()
		d.waitFor("the third row", func() bool { return d.asked("#slow") > 0 })
		third := testenv.Groups("XDG_DATA_HOME=" + d.data)
		d.waitFor("the fourth row", func() bool { return d.asked("#slow") > 1 })
		testenv.Equal(t, "processes", fmt.Sprint(testenv.Groups("XDG_DATA_HOME="+d.data)), fmt.Sprint(third))
		c.ends(exitSomeFailed, "3 done, 1 failed")
		d.terra(extractRows, exitCouldNotRun, "AGENTS.md", "--allow-instruction-files")
	})

	t.Run("a record's cost is that of all its tries", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.write("a.txt", "#invalid")
		d.terra(extract+"a.txt --attempts 1 --model gpt-5.6-luna --fallback gpt-5.6-terra", exitSomeFailed).prints(`"cents":"0.2629"`)
	})

	t.Run("a closed pipe stops it, with the books in order", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.rows(numbered(20)...)
		c := d.command(extractRows + "-j 1")
		r, w, _ := os.Pipe()
		c.Stdout = w
		testenv.Equal(t, "error", r.Close(), nil)
		c.start().ends(exitCouldNotRun, "cannot write the records")
		testenv.Equal(t, "error", w.Close(), nil)
		testenv.Equal(t, "requests", len(d.provider.Requests()), 1)
		d.terra("spend", exitDone).prints(runCents)
	})
}

func numbered(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf("row-%d.", i))
	}
	return texts
}

// variations returns n texts that differ, and all have word in them.
func variations(word string, n int) []string {
	texts := numbered(n)
	for i := range texts {
		texts[i] += word
	}
	return texts
}

func TestStops(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cause, text, flags string
		requests           int
		says               []string
	}{
		{"a usage limit", "#limit", "", 1, []string{"usage limit", "resets at 2030-03-17 17:46 UTC"}},
		{"a refused key", "#expired", "--provider openai", 1, []string{"key"}},
		{"an outage", "#outage", "", outageRuns, []string{"5 runs in a row failed", "--parallel"}},
		{"the cap", "text", "--max-cents 0.7", 2, []string{"Cost: 0.478 cents", "the cap of 0.7 cents", "With --out"}},
		{"the cap, with many runs at once", "#slow", "--max-cents 1.5 -j 8", 6, []string{"Cost: 1.434 cents"}},
		{"a cap on a model without a price", "text", "--provider openai --max-cents 5 --model gpt-x", 0, []string{"--prices"}},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, answers())
			d.rows(variations(c.text, 30)...)
			d.terra(extractRows+"-j 1 "+c.flags, exitCouldNotRun, c.says...)
			d.terra("spend --format json", exitDone).prints(fmt.Sprintf(`"runs": %d,`, c.requests))
		})
	}

	t.Run("a stop does not wait for a silent pipe", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		c := d.command(extract + "--rows")
		_, _ = fmt.Fprintln(testenv.Must(c.StdinPipe()), `"#limit"`)
		c.start().ends(exitCouldNotRun, "quota")
	})
}

func TestEveryRefusalHasItsCure(t *testing.T) {
	t.Parallel()
	d := newDesk(t, answers())
	d.env = []string{"OPENAI_API_KEY=", "OPENAI_BASE_URL="}
	d.write("a.txt", "text")
	d.write("broken.json", "{\n\"type\": object}")
	d.write("example.json", `{"name": "Ada"}`)
	d.write("wrong.json", `{"type": "thing"}`)
	d.write("empty/.keep", "")
	d.write("prices.json", `{"name": "mine"}`)
	d.rows("a")
	for line, says := range map[string]string{
		"extrct":                                            `did you mean "extract"`,
		"extract a.txt":                                     "terra extract --help",
		"extract a.txt -s nope.json":                        `A small one: {"type"`,
		"extract a.txt -s broken.json":                      "broken.json is not JSON: line 2",
		"extract a.txt -s example.json":                     "example.json is not a JSON Schema",
		"extract a.txt -s wrong.json -o out":                "the file that --schema names",
		extract + "a.txt --provider openai":                 "Set OPENAI_API_KEY",
		extract + "a.txt --provider ollama":                 "needs a --model",
		extract + "a.txt --provider claude":                 "codex, openai or ollama",
		extract + "a.txt --base-url http://127.0.0.1:1":     "needs --provider",
		extract + "a.txt --provider openai --base-url nope": "OPENAI_BASE_URL",
		extract + "a.txt --max-output-tokens 99":            "Codex cannot limit output",
		extract + "a.txt --redo all":                        "needs the --out",
		extract + "a.txt --codex none":                      "--provider openai and --provider ollama",
		extract + "a.txt --codex nope":                      "npm install",
		extract + "a.txt --max-cents $5":                    "500 for $5",
		extract + "a.txt --max-cents 0":                     "above zero",
		extract + "a.txt --column text":                     "need --rows",
		extract + "a.txt --attempts 17":                     "1 to 16",
		extract + "a.txt --label =x":                        "NAME=VALUE",
		extract + "a.txt --pages x":                         "--pages: bad page range",
		extract + "a.txt --ledger a.txt":                    "--ledger",
		extract + "a.txt -o out.xlsx":                       ".csv",
		extract + "a.txt -o a.txt":                          "terra did not write it",
		extract + "a.txt -o empty":                          "not a regular file",
		extract + "a.txt -o nope/out.csv":                   "cannot write in its folder",
		extract + "a.txt --label a=1 --label a=2":           "two values",
		extract + "a.txt --fallback ø":                      "names of models",
		extract + "a.txt --prices schema.json":              `"cache_write"`,
		extract + "a.txt --prices prices.json":              `"cache_write"`,
		extractRows + "--id id -o out.csv":                  `rows.csv: there is no column "id", only "text"`,
		extract + "empty":                                   "there are no inputs",
	} {
		testenv.Equal(t, "output of "+line, d.terra(line, exitCouldNotRun, says).stdout.String(), "")
	}
	testenv.Equal(t, "requests", len(d.provider.Requests()), 0)
	testenv.Equal(t, "the input", d.read("a.txt"), "text")
	testenv.Equal(t, "files left", fmt.Sprint(testenv.Must(filepath.Glob(filepath.Join(d.dir, "*out*")))), "[]")

	d.use(fakeserver.Script{Login: fakeserver.LoggedOut})
	d.terra(extract+"a.txt", exitCouldNotRun, "codex login", "ChatGPT")
}

func TestTheCap(t *testing.T) {
	t.Parallel()
	t.Run("counts lost requests", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.rows(variations("#hang", 30)...)
		d.terra(extractRows+"-j 1 --max-cents 1 --timeout 3s", exitCouldNotRun, "--max-cents", "Lost requests cost an estimated")
		testenv.Equal(t, "requests", len(d.provider.Requests()), 1)
	})
	t.Run("refuses an input that alone costs more", func(t *testing.T) {
		t.Parallel()
		d := newDesk(t, answers())
		d.write("contract.txt", strings.Repeat("The parties agree as follows.\n", 10_000))
		d.terra(extract+"contract.txt --max-cents 1", exitCouldNotRun, "--max-cents")
		testenv.Equal(t, "requests", len(d.provider.Requests()), 0)
	})
}
