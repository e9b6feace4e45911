package output

import (
	"bytes"
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/testenv"
)

const (
	sheetSchema = `{"type":"object","additionalProperties":false,"properties":{"total":{"type":"number"},"litres":{"type":"number"},
		"count":{"type":"integer"},"net":{"type":"string","pattern":"^-?[0-9]+(\\.[0-9]+)?$"},"part":{"type":"string"},
		"ean":{"type":"string"},"due":{"type":"string","format":"date"},"paid":{"type":"boolean"}}}`
	sheetValue = `{"total":1284.50,"litres":1.125,"count":1200,"net":"12.05","part":"1.10","ean":"4006381333931","due":"2026-03-05","paid":true}`
)

// resave writes a file of one record as a spreadsheet would, with other text in one column.
func resave(t *testing.T, comma rune, column, cell string) string {
	format := NewCSV(jsontext.Value(sheetSchema), false)
	line := testenv.Must(format.Encode(Record{Source: "a", Value: jsontext.Value(sheetValue), Cents: new("0.239"), Key: batchKey}))
	cells := testenv.Must(csv.NewReader(bytes.NewReader(line)).Read())
	cells[slices.Index(format.names(), column)] = cell

	var saved bytes.Buffer
	w := csv.NewWriter(&saved)
	w.Comma = comma
	w.UseCRLF = true
	testenv.Equal(t, "error", w.WriteAll([][]string{format.names(), cells, make([]string, len(cells))}), nil)
	path := filepath.Join(t.TempDir(), "out.csv")
	write(t, path, saved.Bytes())
	return path
}

func TestWhatASpreadsheetRewroteIsReadAsItWas(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"total", "1284,5"}, {"total", "1.284,50"}, {"total", "1\u202f284,50"}, {"total", "1'284.50"}, {"total", "1284.5"},
		{"litres", "1,125"}, {"net", "12,05"}, {"part", "1,1"}, {"cents", "239"}, {"cents", "0,239"},
		{"due", "05.03.2026"}, {"due", "5/3/2026"}, {"paid", "WAHR"},
	} {
		record := testenv.Must(Read(resave(t, ';', c[0], c[1]), jsontext.Value(sheetSchema))).Records[0]
		testenv.Equal(t, c[1], string(record.Value)+*record.Cents, sheetValue+"0.239")
	}
}

func TestAChangedCellIsReadOrRefusedByName(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		comma              rune
		column, cell, want string
	}{
		{';', "total", "-1.300,25", `"total":-1300.25,`},
		{';', "litres", "2,125", `"litres":2.125,`},
		{',', "litres", "2.125", `"litres":2.125,`},
		{';', "litres", "1125,0", `"litres":1125.0,`},
		{'\t', "net", "7,5", `"net":"7.5",`},
		{';', "part", "2,5", `"part":"2,5",`},
		{';', "part", "A-7", `"part":"A-7",`},
		{',', "due", "3/5/2026", `"due":"3/5/2026",`},
		{',', "due", "3/25/2026", `"due":"2026-03-25",`},
		{',', "due", "06.03.2026", `"due":"2026-03-06",`},
		{';', "error", "timeout: too slow", "line 2 has both values and an error"},
		{';', "count", "1.200", `line 2, column count: "1.200" may have thousands or a fraction`},
		{',', "count", "1,200", "may have thousands or a fraction"},
		{',', "litres", "1125", `made "1125" of 1.125`},
		{';', "net", "12. Mai", `made "12. Mai" of 12.05`},
		{';', "ean", "4,00638E+12", "of 4006381333931"},
		{';', "part", "M\xf6ller", "another encoding"},
		{';', "evidence", "{\"/part\":{\"quote\":\"M\xf6ller\"}}", "another encoding"},
	} {
		var got string
		results, err := Read(resave(t, c.comma, c.column, c.cell), jsontext.Value(sheetSchema))
		if err != nil {
			got = err.Error()
		} else {
			got = string(results.Records[0].Value)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q in %s gives %s, want %s", c.cell, c.column, got, c.want)
		}
	}
}

func TestABatchGoesOnFromAFileWithSemicolons(t *testing.T) {
	t.Parallel()
	path := resave(t, ';', "total", "7,5")
	format := NewCSV(jsontext.Value(sheetSchema), false)
	f := testenv.Must(Open(path, format, batchKey))
	testenv.Equal(t, "error", f.Write(Record{Source: "b", Value: jsontext.Value(sheetValue), Key: batchKey}, Origin{}), nil)
	records := testenv.Must(Read(path, jsontext.Value(sheetSchema))).Records // as a kill would leave it
	testenv.Must(f.Close(false))
	testenv.Equal(t, "records", len(records), 2)
	testenv.Equal(t, "value", string(records[0].Value), strings.Replace(sheetValue, "1284.50", "7.5", 1))
}

func TestTheFirstFormatHasNoCopiesToTellDamageBy(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "out.csv")
	write(t, path, bytes.ReplaceAll(testenv.Must(os.ReadFile(filepath.Join(testdata, "v1.csv"))), []byte(","), []byte(";")))
	_, err := Read(path, jsontext.Value(schema))
	testenv.Equal(t, "refused", errors.Is(err, errResaved), true)
}
