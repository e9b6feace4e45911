package export_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/codex-terra/terra/cmd/terra/internal/export"
	"github.com/codex-terra/terra/cmd/terra/internal/tree"
	"github.com/codex-terra/terra/internal/testenv"
)

func records(values ...string) []export.Record {
	var all []export.Record
	for i, value := range values {
		source := tree.Node{Name: "source", Kind: tree.String, Text: fmt.Sprint("r", i)}
		all = append(all, export.Record{Before: []tree.Node{source}, Value: testenv.Must(tree.Parse([]byte(value)))})
	}
	return all
}

func asCSV(t *testing.T, all []export.Record) string {
	var out strings.Builder
	testenv.Equal(t, "error", export.NewTable(all).WriteCSV(&out), nil)
	return out.String()
}

func TestEveryFieldHasAColumn(t *testing.T) {
	got := asCSV(t, records(`{"Source":"=1+1","to":{"city":"00123"},"=n":-1.50,"l":[1.0]}`, `{"to":"nobody","x":{}}`, ``))
	testenv.Equal(t, "CSV", got, "source,value.Source,to,to.city,x,'=n,l\nr0,'=1+1,,'00123,,-1.50,[1.0]\nr1,,nobody,,{},,\nr2,,,,,,\n")
}

func TestEachGivesARowForEveryItemAndKeepsEveryRecord(t *testing.T) {
	invoices := records(`{"no":1,"lines":[{"n":1,"tags":["a","b"]},{"n":2}],"sum":3}`, `{"no":2,"lines":[],"sum":0}`, ``)
	for name, want := range map[string]string{
		"Lines":       "source,no,lines.n,lines.tags,sum\nr0,1,1,\"[\"\"a\"\",\"\"b\"\"]\",3\nr0,1,2,,3\nr1,2,,,0\nr2,,,,\n",
		"/lines/tags": "source,no,lines.n,lines.tags,sum\nr0,1,1,a,3\nr0,1,1,b,3\nr0,1,2,,3\nr1,2,,,0\nr2,,,,\n",
	} {
		testenv.Equal(t, name, asCSV(t, testenv.Must(export.Each(invoices, name))), want)
	}
	_, err := export.Each(invoices, "sum")
	testenv.Equal(t, "error", fmt.Sprint(err), "the records have no list of that name, only lines, lines.tags")
}

// cells are a value, how it is stored, and how a spreadsheet shows it.
var cells = []struct {
	value, stored, shown string
	isText               bool
}{
	{`19.90`, "19.9", "19.90", false},
	{`-123456789012.345`, "-123456789012.345", "-123456789012.345", false},
	{`123456789012345`, "123456789012345", "123456789012345", false},
	{`1.5e-7`, "0.00000015", "0.00000015", false},
	{`true`, "1", "TRUE", false},
	{`"2026-02-03"`, "46056", "2026-02-03", false},
	{`1234567890123456`, "1234567890123456", "1234567890123456", true},
	{`0.1234567890123456`, "0.1234567890123456", "0.1234567890123456", true},
	{`1e999999999`, "1e999999999", "1e999999999", true},
	{`"1899-12-31"`, "1899-12-31", "1899-12-31", true},
	{`"2026-02-30"`, "2026-02-30", "2026-02-30", true},
	{`"=1+1"`, "=1+1", "=1+1", true},
	{`"00123"`, "00123", "00123", true},
	{`" <b>&amp; 東京 "`, " <b>&amp; 東京 ", " <b>&amp; 東京 ", true},
	{`"a_x0041_b"`, "a_x0041_b", "a_x0041_b", true},
	{`"a\u001bb"`, "a\ufffdb", "a\ufffdb", true}, // XML has no such character
}

func workbook(t *testing.T) []byte {
	var members []string
	for i, c := range cells {
		members = append(members, fmt.Sprintf(`"c%d":%s`, i, c.value))
	}
	var file bytes.Buffer
	testenv.Equal(t, "error", export.NewTable(records("{"+strings.Join(members, ",")+"}")).WriteXLSX(&file), nil)
	return file.Bytes()
}

func TestXLSXTypesWhatItCanHoldExactly(t *testing.T) {
	book := testenv.Must(excelize.OpenReader(bytes.NewReader(workbook(t))))
	defer book.Close() //nolint:errcheck // it was only read
	for i, c := range cells {
		at := testenv.Must(excelize.CoordinatesToCellName(i+2, 2))
		testenv.Equal(t, c.value, testenv.Must(book.GetCellValue("Sheet1", at, excelize.Options{RawCellValue: true})), c.stored)
		testenv.Equal(t, c.value+" is text", testenv.Must(book.GetCellType("Sheet1", at)) == excelize.CellTypeInlineString, c.isText)
		testenv.Equal(t, c.value+" as a formula", testenv.Must(book.GetCellFormula("Sheet1", at)), "")
	}
}

func TestLibreOfficeShowsEveryDigit(t *testing.T) {
	office, err := exec.LookPath("soffice")
	if err != nil {
		t.Skip("LibreOffice is not installed")
	}
	t.Parallel()
	dir := t.TempDir()
	testenv.Equal(t, "error", os.WriteFile(filepath.Join(dir, "t.xlsx"), workbook(t), 0o600), nil)
	// Commas, UTF-8, and quotes around exactly the cells that are text.
	convert := exec.CommandContext(t.Context(), office, "-env:UserInstallation=file://"+filepath.ToSlash(dir)+"/profile",
		"--headless", "--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true", "t.xlsx")
	convert.Dir = dir
	if out, err := convert.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	want := `"r0"`
	for _, c := range cells {
		if c.isText {
			c.shown = `"` + c.shown + `"`
		}
		want += "," + c.shown
	}
	_, row, _ := strings.Cut(string(testenv.Must(os.ReadFile(filepath.Join(dir, "t.csv")))), "\n")
	testenv.Equal(t, "row", strings.TrimSpace(row), want)
}

func TestADateAmongOtherTextStaysText(t *testing.T) {
	var file bytes.Buffer
	testenv.Equal(t, "error", export.NewTable(records(`"2026-02-03"`, `"A-17"`)).WriteXLSX(&file), nil)
	book := testenv.Must(excelize.OpenReader(&file))
	defer book.Close() //nolint:errcheck // it was only read
	testenv.Equal(t, "cell", testenv.Must(book.GetCellValue("Sheet1", "B2", excelize.Options{RawCellValue: true})), "2026-02-03")
}

func TestTextThatACellWouldCutIsRefused(t *testing.T) {
	err := export.NewTable(records(`{"note":"` + strings.Repeat("😀", 16384) + `"}`)).WriteXLSX(&bytes.Buffer{})
	testenv.Equal(t, "error", strings.HasPrefix(fmt.Sprint(err), "r0, column note: a cell holds at most 32767 characters"), true)
}
