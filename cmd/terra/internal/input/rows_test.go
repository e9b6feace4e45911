package input_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/internal/testenv"
)

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	return testenv.Must(unicode.UTF16(order, bom).NewEncoder().String(text))
}

func TestRowsAsPeopleSaveThem(t *testing.T) {
	const (
		csv   = "id,text\n1,\"Søren, \"\"hi\"\"\"\n2,\"two\nlines\"\n"
		jsonl = `{"id":1,"text":"Søren, \"hi\""}` + "\n" + `{"id":"2","text":"two\nlines"}` + "\n"
	)
	saved := map[string]string{
		"semicolons.csv":   "id;text\n1;\"Søren, \"\"hi\"\"\"\n2;\"two\nlines\"\n",
		"tabs.tsv":         "id\ttext\n1\t\"Søren, \"\"hi\"\"\"\n2\t\"two\nlines\"\n",
		"excel hint.csv":   "sep=;\nid;text\n1;\"Søren, \"\"hi\"\"\"\n2;\"two\nlines\"\n",
		"empty rows.csv":   "\n,\n" + strings.Replace(csv, "\n2", "\n,\n \n\n2", 1) + ",,\n",
		"spaces.csv":       " id , text \n1 , \"Søren, \"\"hi\"\"\"\n2, \"two\nlines\"",
		"empty column.csv": "id,text,\n1,\"Søren, \"\"hi\"\"\",\n2,\"two\nlines\",,\n",
		"joined.csv":       strings.Replace(csv, "\n2", "\n\ufeffID,Text\n2", 1),
		"empty rows.jsonl": "\n" + strings.ReplaceAll(jsonl, "}\n", "}\n \n{}\n"),
		"escapes.jsonl":    strings.ReplaceAll(jsonl, "ø", `\u00f8`),
		"joined.jsonl":     strings.Replace(jsonl, "\n", "\n\ufeff", 1),
	}
	for extension, clean := range map[string]string{".csv": csv, ".jsonl": jsonl} {
		saved["clean"+extension] = clean
		saved["no extension "+extension[1:]] = clean
		saved["CAPITALS"+strings.ToUpper(extension)] = strings.NewReplacer("id", "ID", "text", "Text").Replace(clean)
		saved["bom"+extension] = "\ufeff" + clean
		saved["crlf"+extension] = strings.ReplaceAll(clean, "\n", "\r\n")
		saved["cr"+extension] = strings.ReplaceAll(clean, "\n", "\r")
		saved["utf-16le"+extension] = utf16(unicode.LittleEndian, unicode.UseBOM, clean)
		saved["utf-16be"+extension] = utf16(unicode.BigEndian, unicode.UseBOM, clean)
	}
	folder(t, saved)
	read := func(s input.Set) (all string) {
		for in := range s.All() {
			all += fmt.Sprintf("[%s|%s|%v]", in.ID, in.Data, in.Err)
		}
		return all
	}
	for name := range saved {
		t.Run(name, func(t *testing.T) {
			s := input.Set{Paths: []string{name}, Rows: true}
			testenv.Equal(t, "whole rows", read(s), "[|id: 1\ntext: Søren, \"hi\"|<nil>][|id: 2\ntext: two\nlines|<nil>]")
			s.Columns = []string{"TEXT"}
			s.IDColumn = "Id"
			testenv.Equal(t, "one column", read(s), "[1|Søren, \"hi\"|<nil>][2|two\nlines|<nil>]")
		})
	}
}

func TestRows(t *testing.T) {
	long := strings.Repeat("x", 9<<20)
	for _, c := range []struct {
		claim, name, content string
		columns              []string
		want                 []string
	}{
		{"a title is passed over", "f.csv", "Export, May\n\nid;text\n1;a, b\n", []string{"text"}, []string{"f.csv:4 =a, b"}},
		{"a title is named, if no column is", "f.csv", "Export,,\nid,text\n1,a\n", nil, []string{"f.csv ! line 1 does not name every column of line 2"}},
		{"so is a bare title", "f.csv", "Export\nid,text\n1,a\n", nil, []string{"f.csv ! line 1 does not name every column of line 2"}},
		{"an index needs no name", "f.csv", ",text\n0,a\n", nil, []string{"f.csv:2 =0\ntext: a"}},
		{"a space is as good as an underscore", "f.csv", "id,Full Text\n1,a\x00\n", []string{"full_text"}, []string{"f.csv:2 =a\x00"}},
		{"one column needs no quotes", "f.csv", "text\na, b; c\n", []string{"text"}, []string{"f.csv:2 =a, b; c"}},
		{"a row may equal the only column's name", "f.csv", "text\nText\n", []string{"text"}, []string{"f.csv:2 =Text"}},
		{"several columns are named", "f.csv", "a,b,c\n1,2,3\n4,5\n", []string{"c", "a"}, []string{"f.csv:2 =c: 3\na: 1", "f.csv:3 =a: 4"}},
		{"a missing column", "f.csv", "id;Body\n1;a\n", []string{"text"}, []string{`f.csv ! there is no column "text", only "id", "body"`}},
		{"a double column", "f.csv", "text,text\n1,a\n", []string{"text"}, []string{`f.csv ! more than one column is named "text"`}},
		{"an empty cell", "f.csv", "id,text\n1,\n2,b\n", []string{"text"}, []string{`f.csv:2 ! the row has no text under "text"`, "f.csv:3 =b"}},
		{"too many cells", "f.csv", "id,text\n1,a, b\n2,b\n", []string{"text"}, []string{"f.csv:2 ! the row has 3 cells and the header 2", "f.csv:3 =b"}},
		{"a stray quote", "f.csv", "id,text\n1,5\" disk\n2,b\n", []string{"text"}, []string{"f.csv:2 ! the row has a stray", "f.csv:3 =b"}},
		{"an open quote", "f.csv", "id,text\n1,\"a\n2,b\n3,c\n", nil, []string{"f.csv:2 ! lines 2 to 4 were not read"}},
		{"quotes between tabs are text", "f.tsv", "id\ttext\n1\t\"Never again\n2\tfine\n3\tIt is 27\"\n4\t\"Hi\" he said\n5\t\"open", []string{"text"}, []string{
			`f.tsv:2 ="Never again`, "f.tsv:3 =fine", `f.tsv:4 =It is 27"`, `f.tsv:5 ="Hi" he said`, `f.tsv:6 ="open`,
		}},
		{"a spreadsheet's quotes between tabs are not", "f.tsv", "id\ttext\n1\t\"a\nb\tc\nd\"\n2\t\"5\"\" disk\"\n", []string{"text"}, []string{"f.tsv:2 =a\nb\tc\nd", `f.tsv:5 =5" disk`}},
		{"an endless line between tabs", "f.tsv", "id\ttext\n1\t\"a\n2\t" + long + "\n3\tc", []string{"text"}, []string{`f.tsv:2 ="a`, "f.tsv:3 ! the row is longer", "f.tsv:4 =c"}},
		{"the exact name wins", "f.csv", "_id,id\na,b\n", []string{"_id"}, []string{"f.csv:2 =a"}},
		{"in JSON too", "f.jsonl", `{"_id":"a","id":"b"}`, []string{"id"}, []string{"f.jsonl:1 =b"}},
		{"Python's floats", "f.jsonl", `{"a": NaN, "b": -Infinity, "text": "NaN \" NaN"}`, nil, []string{"f.jsonl:1 =b: -Infinity\ntext: NaN \" NaN"}},
		{"flaws in other columns", "f.jsonl", `{"a": "\ud83d", "a": 1, "text": "x"}`, []string{"text"}, []string{"f.jsonl:1 =x"}},
		{"an endless record", "f.csv", "text\na\n\"" + long, nil, []string{"f.csv:2 =text: a", "f.csv ! nothing below line 2 was read"}},
		{"Windows-1252", "f.csv", "text\nS\xf8ren\nb\n", nil, []string{"f.csv:2 ! the text is not UTF-8", "f.csv:3 =text: b"}},
		{"Windows-1252 in the header", "f.csv", "\xe6rende\na\n", []string{"ærende"}, []string{"f.csv ! the text is not UTF-8"}},
		{"UTF-16 without a mark", "f.csv", utf16(unicode.LittleEndian, unicode.IgnoreBOM, "a\nb\n"), nil, []string{"f.csv ! it is not text, or is UTF-16"}},
		{"a workbook", "f.xlsx", "PK\x03\x04\x14\x00", nil, []string{"f.xlsx ! it is not text"}},
		{"only a header", "f.csv", "id,text\n", nil, []string{"f.csv ! it has no rows"}},
		{"nothing", "f.csv", "", nil, []string{"f.csv ! it has no rows"}},
		{"strings", "f", "\"a\"\n\"b\"", nil, []string{"f:1 =a", "f:2 =b"}},
		{"numbers keep their digits", "f.jsonl", `{"n": 12345678901234567890.10, "o": {"a": [1e400]}, "x": null}`, nil, []string{"f.jsonl:1 =n: 12345678901234567890.10\no: {\"a\":[1e400]}"}},
		{"bad lines", "f.jsonl", "{\"text\":\n7\n{\"b\":1}\n{\"text\":\"\xff\"}\n\"" + long + "\"\n{\"text\":\"z\"}", []string{"text"}, []string{
			"f.jsonl:1 ! the line is not a JSON object", "f.jsonl:2 ! the line is not a JSON object", `f.jsonl:3 ! there is no column "text", only "b"`,
			"f.jsonl:4 ! the text is not UTF-8", "f.jsonl:5 ! the row is longer than the limit", "f.jsonl:6 =z",
		}},
		{"an array", "f.json", "[\n{}]", nil, []string{"f.json ! it is a JSON array"}},
		{"indented JSON", "f.json", "{\r\n\"a\": 1\r\n}", nil, []string{"f.json ! it is JSON spread over lines"}},
	} {
		t.Run(c.claim, func(t *testing.T) {
			folder(t, map[string]string{c.name: c.content})
			want(t, input.Set{Paths: []string{c.name}, Rows: true, Columns: c.columns}, c.want...)
		})
	}
	t.Run("an encoding that is named is read", func(t *testing.T) {
		folder(t, map[string]string{"a.csv": "\xe6rende\n\x80 5\n"})
		want(t, input.Set{Paths: []string{"a.csv"}, Rows: true, Columns: []string{"ærende"}, Encoding: "cp1252"}, "a.csv:2 =€ 5")
	})
	t.Run("prose in a folder is not taken for a table", func(t *testing.T) {
		folder(t, map[string]string{"a.csv": "x\n1\n", "notes.txt": "one\ntwo\n"})
		want(t, input.Set{Paths: []string{"."}, Rows: true}, "a.csv:2 =x: 1", "notes.txt ! its name does not end in")
	})
	t.Run("a line from a pipe does not wait for the next", func(t *testing.T) {
		r, w := io.Pipe()
		go func() { _, _ = io.WriteString(w, "{\"a\":1}\n") }()
		for in := range (input.Set{Paths: []string{"-"}, Stdin: r, Rows: true}).All() {
			testenv.Equal(t, "row", in.Source()+" "+string(in.Data), "<stdin>:1 a: 1")
			break
		}
	})
}
