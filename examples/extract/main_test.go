package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestExtract(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ticket.txt")
	if err := os.WriteFile(file, []byte("\xff\xfec\x00a\x00f\x00\xe9\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	script := fakeserver.Script{
		Rounds:  []fakeserver.Round{{Refusal: "No record.", Usage: fakeserver.Say("").Usage}},
		ByInput: map[string][]fakeserver.Round{"café": {fakeserver.Call("record", sampleAnswer), fakeserver.Say("Done.")}},
	}
	record := []string{`"order": 9007199254740993`, "terra.accounting", "0.239 cents"}
	for _, c := range []struct {
		name, stdin string
		codex       bool
		files, want []string
	}{
		{name: "by default the answer is scripted", want: append(record, "the answer is scripted")},
		{name: "a file is not answered from the script", files: []string{file}, want: []string{"error: your own text needs -codex"}},
		{name: "Codex reads standard input", codex: true, stdin: "\uFEFFcafé", want: record},
		{name: "Codex reads a UTF-16 file", codex: true, files: []string{file}, want: record},
		{name: "a failure has its bill", codex: true, stdin: "Hello.", want: []string{"0.046 cents", "error: terra: protocol (refusal)"}},
		{name: "an empty ticket is refused", codex: true, stdin: "\n", want: []string{"error: the ticket is empty"}},
		{name: "a long ticket is refused, not cut", codex: true, stdin: strings.Repeat("😀", 1<<20+1), want: []string{"longer than the limit"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			codex := ""
			if c.codex {
				codex = testenv.Codex(t)
				provider := fakeserver.NewProvider(script)
				defer provider.Close()
				t.Setenv("CODEX_HOME", provider.Home)
				t.Setenv("HOME", t.TempDir())
			}
			var out strings.Builder
			if err := run(t.Context(), codex, c.files, strings.NewReader(c.stdin), &out); err != nil {
				out.WriteString("error: " + err.Error())
			}
			for _, want := range c.want {
				if !strings.Contains(out.String(), want) {
					t.Errorf("no %q in:\n%s", want, &out)
				}
			}
		})
	}
}
