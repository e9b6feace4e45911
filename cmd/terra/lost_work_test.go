package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestAWrongCommandCostsNoFinishedValue(t *testing.T) {
	t.Parallel()
	const (
		table = "id,text,note\n1,row-1.,x\n2,row-2.,y\n"
		lines = `{"id":1,"text":"row-1."}` + "\n" + `{"id":2,"text":"row-2."}` + "\n"
		right = " --rows --column text --id id"
	)
	for _, c := range []struct {
		slip, file, content string
		flags, damaged      string
		status              int
		stay                bool // the values never leave the output
	}{
		{"a misspelt column", "t.jsonl", lines, " --rows --column txet --id id", lines, exitSomeFailed, true},
		{"a stray quote", "t.csv", table, right, strings.Replace(table, "row-1", `"row-1`, 1), exitSomeFailed, true},
		{"no --rows", "t.csv", table, "", table, exitDone, true},
		{"no --id", "t.csv", table, " --rows --column text", table, exitDone, true},
		{"another column", "t.csv", table, " --rows --column note --id id", table, exitDone, false},
	} {
		t.Run(c.slip, func(t *testing.T) {
			t.Parallel()
			d := onOpenAI(t, answers())
			line := extract + c.file + " -o out.jsonl"
			d.write(c.file, c.content)
			d.terra(line+right, exitDone)
			finished := d.read("out.jsonl")

			d.write(c.file, c.damaged)
			d.terra(line+c.flags, c.status)
			testenv.Equal(t, "values stay", strings.Count(d.read("out.jsonl"), `"columns":["text"]`) >= 2 && len(d.values("out.jsonl")) >= 2, c.stay)

			d.write(c.file, c.content)
			d.terra(line+right, exitDone, "0 done, 0 failed, 2 done earlier", "Cost: 0 cents")
			testenv.Equal(t, "output", d.read("out.jsonl"), finished)
		})
	}
}

// values returns those of the records that have one.
func (d *desk) values(name string) (all []string) {
	for _, r := range d.records(name) {
		if r.Error == nil {
			all = append(all, string(r.Value))
		}
	}
	return all
}

func TestOtherPagesAreRefused(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	d.write("a.pdf", string(new(sample.PDF).Page(sample.Lines("The first page")).Page(sample.Lines("The second page")).Bytes()))
	const line = extract + "a.pdf -o out.csv --pages "
	d.terra(line+"1", exitDone)
	before := d.read("out.csv")
	d.terra(line+"2", exitCouldNotRun, "a.pdf already has a value, from other --pages", "an --out of its own")
	testenv.Equal(t, "output", d.read("out.csv"), before)
	d.terra(line+"2 --redo all", exitDone)
	testenv.Equal(t, "requests with each page", [2]int{d.asked("The first page"), d.asked("The second page")}, [2]int{1, 1})
}

func TestAnEditorSavesTheOutput(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	d.rows(variations("#slow", 6)...)
	c := d.command(extractRows + "-j 1 -o out.jsonl").start()
	d.waitFor("a record", func() bool { return d.read("out.jsonl") != "" })
	d.write("saved", "my notes\n")
	if err := os.Rename(filepath.Join(d.dir, "saved"), filepath.Join(d.dir, "out.jsonl")); err != nil {
		c.ends(exitDone)
		t.Skip(err) // Windows
	}
	c.ends(exitDone, "6 done", "another program saved out.jsonl", "out.edited-")
	testenv.Equal(t, "values", len(d.values("out.jsonl")), 6)
}

func TestReadingHasTheTimeout(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	d.write("slow.pdf", string(testenv.Must(os.ReadFile("testdata/slow-to-draw.pdf"))))
	d.terra(extract+"slow.pdf -o out.jsonl --timeout 1s --pictures all", exitSomeFailed, "slow.pdf: reading it took longer than the --timeout of 1s")
	testenv.Equal(t, "records", fmt.Sprint(outcomes(t, d.read("out.jsonl"))), "[slow.pdf unreadable]")
}

func TestIdenticalInputsArePaidForOnce(t *testing.T) {
	t.Parallel()
	for _, parallel := range []string{"1", "8"} {
		t.Run("at -j "+parallel, func(t *testing.T) {
			t.Parallel()
			d := onOpenAI(t, answers())
			d.write("rows.csv", "id,text\na,same\nb,#invalid\nc,other\nd,more\ne,same\nf,#invalid\n")
			line := extractRows + "--id id -o out.jsonl --attempts 1 -j " + parallel
			d.terra(line, exitSomeFailed, "4 done, 2 failed", "2 inputs matched another exactly", "Cost: 0.956 cents")
			testenv.Equal(t, "requests", len(d.provider.Requests()), 4)
			copied := d.records("out.jsonl")[4]
			testenv.Equal(t, "copy", fmt.Sprint(copied.ID, " ", copied.SameAs, " ", *copied.Cents, " ", copied.Value), "e rows.csv:2 0 "+testValue)

			d.write("rows.csv", "id,text\nnew,other\nc,other\n")
			d.terra(line, exitDone, "1 done, 0 failed, 1 done earlier", "Cost: 0 cents")
			testenv.Equal(t, "the earlier row keeps its cost", *d.records("out.jsonl")[1].Cents, runCents)
		})
	}
}

// The files in this folder were written by the command of release 249a2c8.
func TestOutputOfTheLastReleaseResumes(t *testing.T) {
	t.Parallel()
	for out, line := range map[string]string{
		"files.jsonl": extract + "in", "files.csv": extract + "in",
		"rows-out.jsonl": extractRows + "--id id", "rows-out.csv": extractRows + "--id id",
	} {
		t.Run(out, func(t *testing.T) {
			t.Parallel()
			d := onOpenAI(t, answers())
			d.compileEngine()
			testenv.Equal(t, "error", os.CopyFS(d.dir, os.DirFS("testdata/249a2c8")), nil)
			said := d.terra(line+" --provider codex --dry-run -o "+out, exitDone).stderr.String()
			testenv.Equal(t, "other settings, on that release's provider", strings.Contains(said, "settings"), false)
			said = d.terra(line+" -o "+out, exitDone, "0 done, 0 failed, 2 done earlier").stderr.String()
			testenv.Equal(t, "requests", len(d.provider.Requests()), 0)
			testenv.Equal(t, "values", fmt.Sprint(d.values(out)), fmt.Sprint([]string{testValue, testValue}))
			notes := strings.Count(out, "files") // only the files have a PDF
			testenv.Equal(t, "notes in "+said, strings.Count(said, "PDFs are now read better"), notes)

			d.terra(line+" --redo all -o "+out, exitDone, "Redone: 2.")
			results := testenv.Must(output.Read(filepath.Join(d.dir, out), nil))
			testenv.Equal(t, "records", len(results.Records), 2)
			for _, in := range results.Inputs() {
				testenv.Equal(t, "error of a source that is read again", in.Err, nil)
			}
		})
	}
}

func TestALongDocumentGoesOnFromItsFinishedParts(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, acme())
	d.write("prices.json", `{"name":"small","date":"2027-01-15","models":{"gpt-5.6-terra":{"standard":{"input":200,"cache_write":250,"cached":20,"output":1200},
		"long_above":6000,"long":{"input":400,"cache_write":500,"cached":40,"output":1800}}}}`)
	d.write("contract.txt", "FIRST Acme\n"+strings.Repeat("The parties agree as follows.\n", 530)+"#limit 1234.50\n")
	const line = extract + "contract.txt --prices prices.json -o out.jsonl"
	d.terra(line+" --dry-run", exitDone).prints("Expected cost: 0.59 to")
	d.terra(line, exitCouldNotRun, "quota", "Cost: 0.239 cents", "Run the same command again")
	d.terra(line+" --dry-run", exitDone).prints("Expected cost: 0.29 to")

	script := acme()
	script.ByInput = nil
	d.use(script)
	d.terra(line, exitDone, "1 done", "Cost: 0.239 cents")
	testenv.Equal(t, "requests with each end", [2]int{d.asked("FIRST"), d.asked("#limit")}, [2]int{0, 1})
	r := d.records("out.jsonl")[0]
	testenv.Equal(t, "record", fmt.Sprint(r.Value, r.Review, " ", *r.Cents), acmeValue+" [] 0.478")
	testenv.Equal(t, "files", len(testenv.Must(os.ReadDir(d.dir))), 4)
}

func TestOneOutputTakesBatchesFromSeveralFolders(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	within := func(folder string, status int, says ...string) {
		c := d.command("extract -s ../schema.json . -o ../out.jsonl")
		c.Dir = filepath.Join(d.dir, folder)
		c.start().ends(status, says...)
	}
	d.write("jan/a.txt", "January")
	d.write("jan/b.txt", "#invalid")
	d.write("feb/a.txt", "February")
	d.write("feb/b.txt", "March")
	within("jan", exitSomeFailed)
	within("feb", exitDone)
	testenv.Equal(t, "records of files with the same names", fmt.Sprint(outcomes(t, d.read("out.jsonl"))),
		"[a.txt 0.239 b.txt invalid_arguments a.txt 0.239 b.txt 0.239]")

	d.write("feb/a.txt", "February, corrected")
	d.terra(extract+"feb -o out.jsonl", exitDone, "moved 1 value whose input has changed")
	testenv.Equal(t, "records", fmt.Sprint(outcomes(t, d.read("out.jsonl"))), "[a.txt 0.239 b.txt invalid_arguments feb/a.txt 0.239 feb/b.txt 0.239]")
}

func TestOnlyTheBatchsOwnFilesAreLeftOut(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	d.write("out.edited-by-ann.txt", "An invoice")
	d.write("out.edited-123.jsonl", "Saved over the output")
	c := d.command(extract + ". -o out.jsonl")
	log := testenv.Must(os.Create(filepath.Join(d.dir, "log.txt")))
	c.Stderr = log
	c.start().ends(exitDone)
	testenv.Equal(t, "error", log.Close(), nil)
	testenv.Equal(t, "records", fmt.Sprint(outcomes(t, d.read("out.jsonl"))), "[out.edited-by-ann.txt 0.239]")
}

func TestIdenticalInputsAreRedoneOnce(t *testing.T) {
	t.Parallel()
	d := onOpenAI(t, answers())
	d.rows("same", "same")
	const line = extractRows + "-o out.jsonl"
	d.terra(line, exitDone)
	d.terra(line+" --redo rows.csv:2 --effort high", exitDone, "Cost: 0.239 cents")
	d.terra(line+" --redo all --effort high", exitDone, "Cost: 0 cents", "Redone: 1.")
	d.terra(line+" --redo rows.csv --effort high", exitDone, "Cost: 0.239 cents", "Redone: 2.")

	d.use(fakeserver.Script{Rounds: answers().ByInput["#invalid"]})
	d.terra(line+" --redo review", exitSomeFailed, "2 records could not be redone", "To review: 2.")
}

func TestAnAnswerWithoutUsageIsKept(t *testing.T) {
	t.Parallel()
	script := answers()
	script.Rounds[0].Usage = fakeserver.Usage{}
	d := onOpenAI(t, script)
	d.rows("a")
	d.terra(extractRows, exitDone).prints(`"value":`+testValue, `"cents":null,"usage":"unknown"`)
}
