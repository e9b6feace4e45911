package output

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/testenv"
)

var testdata = testenv.Must(filepath.Abs("testdata"))

// The files that a release wrote must be read and resumed by every later one.
func TestEveryVersion(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		inBoth(t, version, func(t *testing.T, format Format) {
			path := filepath.Join(testdata, version+"."+filepath.Base(t.Name()))
			records := testenv.Must(Read(path, jsontext.Value(schema))).Records
			testenv.Equal(t, "value", string(records[0].Value), `{"text":"1,\n\"é\""}`)
			testenv.Equal(t, "error", records[1].Error.Message, "a message,\non two lines")

			write(t, "out", testenv.Must(os.ReadFile(path)))
			f := testenv.Must(Open("out", format, batchKey))
			found := testenv.Must(f.Store.Claim(Record{Source: "a"}, 0, records[0].Key))
			testenv.Equal(t, "value that is resumed", string(found.Value), string(records[0].Value))
			retried := Record{Source: "b", Value: jsontext.Value("{}"), Key: records[1].Key}
			testenv.Equal(t, "error", f.Write(retried, Origin{Position: 1}), nil)
			// A kill at this point would leave a file that opens.
			testenv.Equal(t, "error", testenv.Must(Load("out", format, batchKey)).Close(), nil)
			testenv.Must(f.Close(true))
			testenv.Equal(t, "failures left", strings.Contains(string(testenv.Must(os.ReadFile("out"))), "no_call"), false)
		})
	}
}

func TestTodaysFormatKeepsEveryField(t *testing.T) {
	settings := &Settings{
		Schema: "schema.json", Folder: "..", Provider: "ollama", Effort: "low", Instructions: "0123456789ab",
		Pages: "1-3", Pictures: document.AllPages, Encoding: "latin1", Columns: []string{"text"}, ID: "id",
	}
	records := []Record{
		{
			Source: "a", Value: jsontext.Value(`{"text":"1,\n\"é\""}`), Warnings: []string{"one", "two"},
			Evidence: map[string]Evidence{"/text": {Match: "close", File: "x.pdf", Page: 2, Quote: "1, é", Boxes: [][4]float64{{0.1, 0.2, 0.3, 0.4}}}},
			Review:   []string{"/text: why"}, Reviewed: Corrected, Model: "new", Settings: settings,
			Earlier: []Earlier{{Value: jsontext.Value(`{"text":0.10}`), Reviewed: Accepted, Model: "old", Cents: new("0.5"), Usage: "partial"}},
			SameAs:  "c", Cents: new("0"), Key: batchKey.For("", []byte("1")),
		},
		{
			Source: "b", Error: &Failure{Reason: "no_call", Message: "a message,\non two lines", Value: jsontext.Value(`{"text":7}`)},
			Usage: "unknown", Key: batchKey.For("", []byte("2")),
		},
	}
	encode := func(format Format, records []Record) string {
		content := format.Header()
		for _, r := range records {
			content = append(content, testenv.Must(format.Encode(r))...)
		}
		return string(content)
	}
	inBoth(t, "v2", func(t *testing.T, format Format) {
		path := filepath.Join(testdata, "v2."+filepath.Base(t.Name()))
		golden := string(testenv.Must(os.ReadFile(path)))
		testenv.Equal(t, "written", encode(format, records), golden)
		testenv.Equal(t, "read and written", encode(format, testenv.Must(Read(path, jsontext.Value(schema))).Records), golden)
	})
}

func TestResultsLeadBackToTheirSchemaAndSources(t *testing.T) {
	inBoth(t, "from another folder", func(t *testing.T, format Format) {
		write(t, "schema.json", []byte("\ufeff"+schema))
		write(t, "a", []byte("A"))
		write(t, "b", []byte("changed"))
		write(t, "t.csv", []byte("n,text\n0,added\n1,S\xf8ren\n"))
		testenv.Equal(t, "error", os.Mkdir("results", 0o700), nil)
		out := absolute(filepath.Join("results", "out."+filepath.Base(t.Name())))
		files := &Settings{Schema: "schema.json", Folder: Folder(out)}
		rows := &Settings{Schema: "schema.json", Folder: Folder(out), Rows: true, Columns: []string{"text"}, Encoding: "latin1"}
		f := testenv.Must(Open(out, format, batchKey))
		for i, r := range []Record{
			{Source: "a", Settings: files, Key: batchKey.For("", []byte("A"))},
			{Source: "b", Settings: files, Key: batchKey.For("", []byte("B"))},
			{Source: "gone", Settings: files, Key: batchKey.For("", []byte("C"))},
			{Source: "t.csv:2", Settings: rows, Key: batchKey.For("", []byte("Søren"))},
		} {
			r.Value = jsontext.Value(`{"text":1}`)
			testenv.Equal(t, "error", f.Write(r, Origin{Position: i}), nil)
		}
		testenv.Must(f.Close(true))

		schemaPath := absolute("schema.json")
		t.Chdir(t.TempDir())
		results := testenv.Must(Read(out, nil))
		testenv.Equal(t, "schema", string(results.Schema), schema)
		var got []string
		for i, in := range results.Inputs() {
			got = append(got, fmt.Sprintf("%d %s %v", i, in.Data, in.Err))
		}
		testenv.Equal(t, "inputs", strings.Join(got, "|"), fmt.Sprintf("0 A <nil>|1  %v|2  %v|3 Søren <nil>", ErrSourceChanged, ErrSourceGone))

		write(t, schemaPath, []byte(`{"type":"object"}`))
		results, err := Read(out, nil)
		if IsCSV(out) {
			testenv.Equal(t, "refused without its schema", errors.Is(err, ErrNoSchema), true)
			return
		}
		testenv.Equal(t, "a changed schema", string(results.Schema), "")
	})
}

func TestReadTakesWhatAPersonWrote(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a", []byte("A"))
	write(t, "truth.jsonl", []byte("\ufeff{\"source\": \"a\", \"value\": {\"text\": 1}}\r\n\r\n"))
	results := testenv.Must(Read("truth.jsonl", nil))
	testenv.Equal(t, "records", len(results.Records), 1)
	for _, in := range results.Inputs() {
		testenv.Equal(t, "input", string(in.Data), "A")
	}
}

func TestReadDropsNoRecordInSilence(t *testing.T) {
	inBoth(t, "a last record that is cut short", func(t *testing.T, format Format) {
		out := "out." + filepath.Base(t.Name())
		line := testenv.Must(format.Encode(Record{Source: "a", Value: jsontext.Value(`{"text":1}`), Key: batchKey}))
		write(t, out, slices.Concat(format.Header(), line, line[:len(line)/2]))
		_, err := Read(out, jsontext.Value(schema))
		testenv.Equal(t, "error", err, ErrCutShort)
	})
}

func TestAKillLeavesNoRecordTwice(t *testing.T) {
	t.Chdir(t.TempDir())
	old := Record{Source: "a", Value: jsontext.Value("1"), Key: batchKey}
	redone := Record{Source: "a", Value: jsontext.Value("2"), Earlier: old.History(), Key: batchKey}
	write(t, "out", append(testenv.Must(JSONLines{}.Encode(old)), testenv.Must(JSONLines{}.Encode(redone))...))
	values := func() (all string) {
		for _, r := range testenv.Must(Read("out", nil)).Records {
			all += string(r.Value)
		}
		return all
	}
	testenv.Equal(t, "values that are read", values(), "2")
	testenv.Must(testenv.Must(Open("out", JSONLines{}, batchKey)).Close(false))
	testenv.Equal(t, "file", string(testenv.Must(os.ReadFile("out"))), string(testenv.Must(JSONLines{}.Encode(redone))))
}
