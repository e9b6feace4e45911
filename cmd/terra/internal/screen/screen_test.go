package screen

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTable(t *testing.T) {
	table := Table{
		Columns: []Column{{Title: "tenant"}, {Title: "cents", Number: true}},
		Rows: []Row{
			{Cells: []string{"東京", "120.5"}, Share: 1},
			{Cells: []string{"a\x1b[2J\n", "0.239"}, Share: 0.001},
			{Cells: []string{"total", "7"}, Total: true},
		},
	}
	var text strings.Builder
	(&Screen{w: &text, columns: func() int { return 22 }}).Table(table)
	testenv.Equal(t, "table", text.String(), ""+
		"tenant    cents\n"+
		"東京    120.5    ████\n"+
		"a\ufffd[2J     0.239  ▏\n"+
		"total     7\n")
}

func TestStatus(t *testing.T) {
	var text strings.Builder
	New(&text).Status("in a pipe")
	testenv.Equal(t, "pipe", text.String(), "")

	s := &Screen{w: &text, columns: func() int { return 8 }}
	s.Status("too long", "1/2")
	s.Printf("line")
	s.Status()
	testenv.Equal(t, "terminal", text.String(), "\r1/2\r"+"\r     \r"+"line\n"+"\r1/2\r"+"\r     \r")
}
