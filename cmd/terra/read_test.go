package main

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestRead(t *testing.T) {
	t.Parallel()
	t.Run("shows what extract sends", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.write("a.pdf", string(new(sample.PDF).Page(sample.Lines("The first page")).Page(sample.Lines("The second page")).Bytes()))
		const flags = " a.pdf --pages 2 --pictures all"
		c := d.terra("read --save-pictures saved"+flags, exitDone, "pdf: 1 page", "1 picture")
		c.prints("The second page")
		testenv.Equal(t, "requests", len(d.provider.Requests()), 0)
		picture := d.read("saved/1.png") + d.read("saved/1.jpg")
		d.terra("read --save-pictures saved"+flags, exitCouldNotRun, "a new or empty folder")

		d.terra(extract+flags, exitDone)
		testenv.Equal(t, "requests with that very text", d.asked(string(testenv.Must(json.Marshal(c.stdout.String())))), 1)
		testenv.Equal(t, "requests with that very picture", d.asked("base64,"+base64.StdEncoding.EncodeToString([]byte(picture))+`"`), 1)
	})

	t.Run("names the flag for an encoding, and obeys it", func(t *testing.T) {
		t.Parallel()
		d := onOpenAI(t, answers())
		d.write("bank.csv", "text\n\x80 5 S\xf8ren\n")
		for _, flags := range []string{"", " --rows"} {
			d.terra("read bank.csv"+flags, exitSomeFailed, "--encoding")
			d.terra("read bank.csv --encoding windows-1252"+flags, exitDone).prints("€ 5 Søren")
		}
		d.terra("read bank.csv --encoding klingon", exitCouldNotRun, "--encoding: unknown encoding")
		d.terra("read .", exitCouldNotRun, "is a folder")
		d.terra(extract+"bank.csv --encoding windows-1252", exitDone)
		testenv.Equal(t, "requests", d.asked("€ 5 Søren"), 1)
	})

	t.Run("sends a terminal no escapes", func(t *testing.T) {
		t.Parallel()
		testenv.Equal(t, "text", withoutEscapes("a\tb\x1b[2J\nc"), "a\tb\ufffd[2J\nc\n")
	})
}
