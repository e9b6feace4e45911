package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

// A shelf is a folder of results, for the commands that need no Codex. They run in
// this process.
type shelf struct {
	*testing.T
	dir string
}

func newShelf(t *testing.T, files map[string]string) shelf {
	s := shelf{t, t.TempDir()}
	for name, content := range files {
		testenv.Equal(t, "error", os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600), nil)
	}
	return s
}

// terra runs a command line in which "@" stands for the folder, and returns all that
// it printed.
func (s shelf) terra(line string, status int) string {
	s.Helper()
	prefix := s.dir + string(filepath.Separator)
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "@", prefix)
	}
	var out strings.Builder
	if got := run(s.Context(), args, nil, &out, &out); got != status {
		s.Fatalf("%s ended with %d, want %d:\n%s", line, got, status, &out)
	}
	return strings.ReplaceAll(out.String(), prefix, "")
}

func (s shelf) read(name string) string {
	return string(testenv.Must(os.ReadFile(filepath.Join(s.dir, name))))
}

const exportedResults = `{"source":"a.csv","id":"007","value":{"id":1,"lines":[{"n":1.50},{"n":2}]},"reviewed":"corrected","earlier":[{"value":{},"cents":"0.25"}],"cents":"0.5"}
{"source":"b.pdf","value":{"id":2,"lines":[]},"review":["/id: not found"],"cents":"0.1","usage":"partial"}
{"source":"c.pdf","error":{"reason":"timeout","message":"too slow","value":{"id":3}},"cents":null,"usage":"unknown"}
`

func TestExportSaysWhatIsKnownOfEachRecord(t *testing.T) {
	t.Parallel()
	s := newShelf(t, map[string]string{"r.jsonl": exportedResults})
	contains(t, s.terra("export @r.jsonl", 0), `source,id,value.id,lines,reviewed,review,warnings,error,cents,usage
a.csv,'007,1,"[{""n"":1.50},{""n"":2}]",corrected,,,,0.75,
b.pdf,,2,[],,/id: not found,,,0.1,partial
c.pdf,,,,,,,timeout: too slow,,unknown
`)
	for range 2 { // an earlier export may be replaced
		contains(t, s.terra("export @r.jsonl --each lines --out @lines.CSV", 0), "1 record failed", "1 record still to review", "4 rows from 3 records")
		s.terra("export @r.jsonl --out @all.csv", 0)
	}
	testenv.Equal(t, "lines", s.read("lines.CSV"), "\ufeff"+`source,id,value.id,lines.n,reviewed,review,warnings,error
a.csv,'007,1,1.50,corrected,,,
a.csv,'007,1,2,corrected,,,
b.pdf,,2,,,/id: not found,,
c.pdf,,,,,,,timeout: too slow
`)
}

func TestAChangeThatBreaksTheSchemaIsStillToReview(t *testing.T) {
	t.Parallel()
	s := newShelf(t, map[string]string{
		"schema.json": `{"type":"object","properties":{"net":{"type":"number"},"total":{"type":"number"}},"x-terra-rules":["net <= total"]}`,
		"r.jsonl": `{"source":"a","value":{"net":10,"total":1},"reviewed":"corrected"}
{"source":"b","value":{"net":10,"total":12},"reviewed":"corrected","review":["an old reason"],"settings":{"schema":"moved.json"}}
{"source":"c","value":{"net":10,"total":12},"reviewed":"corrected","review":["changed, but not yet accepted"]}
{"source":"d","value":{"net":10,"total":"1,200"},"review":["a doubt"]}
`,
	})
	contains(t, s.terra("export @r.jsonl --schema @schema.json", 0), `a,10,1,corrected,"net <= total`, "b,10,12,corrected,,", "a doubt; net", "; /total: got string", "3 records still to review")
	contains(t, s.terra("export @r.jsonl", 0), "corrections are not checked")
}

func TestTheSchemaGivesTheColumnsOfAnExport(t *testing.T) {
	t.Parallel()
	s := newShelf(t, map[string]string{
		"schema.json": `{"properties":{"name":{},"tax":{},"lines":{"items":{"properties":{"item":{},"unit":{},"n":{}}}}}}`,
		"r.jsonl":     `{"source":"a","value":{"more":1,"lines":[{"n":2,"item":"Ink"}],"name":"Ada"}}`,
	})
	contains(t, s.terra("export @r.jsonl --schema @schema.json --each lines", 0), "source,name,tax,lines.item,lines.unit,lines.n,more,", "a,Ada,,Ink,,2,1,")
	contains(t, s.terra("export @r.jsonl --schema @schema.json", 0), `a,Ada,,"[{""item"":""Ink"",""n"":2}]",1,`)
}

func TestNoResultsAndNoSourceAreOverwritten(t *testing.T) {
	t.Parallel()
	const paid = "\ufeffsource,name,error,warnings,cents,usage,key\na.txt,Ada,,,0.2,,t1-000000000000-0000-000000000000000000000000\n"
	files := map[string]string{
		"r.jsonl": exportedResults + `{"source":"receipt.html","value":{}}` + "\n", "paid.csv": paid,
		"noted.csv": "source;name;error;warnings;review;reviewed;model;cents;usage;evidence;details;key;note\n" + strings.ReplaceAll(paid, ",", ";"),
		"a.csv":     "text\n", "receipt.html": "<p>Paid", "empty.jsonl": "", "notes.jsonl": "Dear Ada",
	}
	s := newShelf(t, files)
	for line, says := range map[string]string{
		"export @r.jsonl --out @paid.csv":            "has results, which would be lost",
		"export @r.jsonl --out @noted.csv":           "has results, which would be lost",
		"export @noted.csv":                          "Undo that",
		"export @r.jsonl --out @a.csv":               "is the source of a record",
		"review @r.jsonl --out @receipt.html":        "is the source of a record",
		"review @r.jsonl --out @r.jsonl":             "must end in .html",
		"export @r.jsonl --out @r.xls":               "must end in .csv or .xlsx",
		"export @r.jsonl --each id --out @lines.csv": "no list of that name, only lines",
		"export @r.jsonl --out @nowhere/lines.csv":   "--out nowhere",
		"export @paid.csv":                           "--schema",
		"export @empty.jsonl":                        "has no records",
		"export @notes.jsonl":                        "line 1",
	} {
		contains(t, s.terra(line, exitCouldNotRun), says)
	}
	testenv.Equal(t, "files", len(testenv.Must(os.ReadDir(s.dir))), len(files))
	for name, content := range files {
		testenv.Equal(t, name, s.read(name), content)
	}
}
