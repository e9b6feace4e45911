package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	sampleRecords = `{"line":1,"id":"T-1","tenant":"north","record":{"summary":"Wants a double payment refunded.","category":"billing","urgency":3}}
{"line":2,"id":"T-2","tenant":"south","record":{"summary":"A parcel is late for an opening.","category":"delivery","urgency":5}}
{"line":3,"id":"T-3","tenant":"north","record":{"summary":"Needs a new reset link.","category":"account","urgency":2}}
`
	sampleLog = `3 done, 0 failed

TENANT  CENTS
north   0.478
south   0.239
TOTAL   0.717
`
)

func TestTheSampleGivesRecordsAndCosts(t *testing.T) {
	check := func(t *testing.T, codex string, files ...string) (notice string) {
		t.Helper()
		var records, log strings.Builder
		err := batch{codex: codex, parallel: 3, records: &records, log: &log}.runFiles(t.Context(), files)
		notice, found := strings.CutSuffix(log.String(), sampleLog)
		if sorted := strings.Join(slices.Sorted(strings.Lines(records.String())), ""); err != nil || !found || sorted != sampleRecords {
			t.Errorf("error %v after:\n%s%s", err, sorted, &log)
		}
		return notice
	}
	t.Run("from a script that says so", func(t *testing.T) {
		if notice := check(t, ""); !strings.Contains(notice, "scripted") {
			t.Errorf("notice = %q", notice)
		}
	})
	t.Run("from Codex", func(t *testing.T) {
		provider := fakeserver.NewProvider(script)
		t.Cleanup(provider.Close)
		t.Setenv("CODEX_HOME", provider.Home)
		t.Setenv("HOME", t.TempDir())
		if notice := check(t, testenv.Codex(t), "tickets.jsonl"); notice != "" {
			t.Errorf("notice = %q", notice)
		}
	})
}

func TestABadLineIsReportedAndTheRestGoOn(t *testing.T) {
	var records, log strings.Builder
	err := batch{records: &records, log: &log, terminal: true}.run(t.Context(), strings.NewReader("\n{}\n"+`{"tenant":"a","text":"b"}`))
	want := "line 2: \"tenant\" is missing or empty\n0 done, 1 failed\r1 done, 1 failed\r1 done, 1 failed\n"
	if err == nil || !strings.Contains(log.String(), want) || !strings.HasPrefix(records.String(), `{"line":3,"tenant":"a",`) {
		t.Errorf("error %v after %q and %q", err, &records, &log)
	}
}

func TestAnEmptyFileIsAnError(t *testing.T) {
	err := batch{records: io.Discard, log: io.Discard}.run(t.Context(), strings.NewReader("\n"))
	if err == nil || !strings.Contains(err.Error(), "no tickets") {
		t.Errorf("error = %v", err)
	}
}

func TestReadTickets(t *testing.T) {
	const good = `{"id":9007199254740993,"tenant":"a","text":"é","more":1}` + "\n"
	const first, second = "1 9007199254740993 a é|", "2 9007199254740993 a é|"
	const syntax = "; a line must be one JSON object, in UTF-8|"
	padded := func(size int) string { return strings.Repeat(" ", size-len(good)) + good }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good + good)
	for _, c := range []struct{ name, file, want string }{
		{"a byte-order mark, CRLF and no last newline", "\uFEFF" + strings.TrimSpace(good) + "\r\n" + strings.TrimSpace(good), first + second},
		{"UTF-16", utf16, first + second},
		{"blank lines", " \r\n" + good + "\n ", second},
		{"a line at the limit", padded(maxLine) + good, first + second},
		{"a line past the limit", padded(maxLine+1) + good, "1 longer than the limit of 1048576 bytes|" + second},
		{"a line far past it", padded(3*maxLine) + good, "1 longer than the limit of 1048576 bytes|" + second},
		{"Latin-1", "{\"text\":\"\xe9\"}\n" + good, "1 byte 10: invalid UTF-8" + syntax + second},
		{"a repeated key", `{"text":"a","text":"b"}`, "1 byte 13: duplicate object member name" + syntax},
		{"an array", "[]", "1 a line must be one JSON object|"},
		{"space around a tenant", `{"tenant":" a ","text":"b"}`, `1 null a b|`},
		{"a number for a tenant", `{"tenant":7}`, `1 "tenant" must be a string|`},
		{"a key in another case", `{"tenant":"a","Text":"b"}`, `1 "text" is missing or empty|`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := summarize(strings.NewReader(c.file)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
	t.Run("a read that fails", func(t *testing.T) {
		got := summarize(io.MultiReader(strings.NewReader(good), iotest.ErrReader(errors.New("no disk"))))
		if got != first+"2 cannot read further: no disk|" {
			t.Error(got)
		}
	})
}

func summarize(in io.Reader) (summary string) {
	for t := range readTickets(in) {
		if t.err != nil {
			summary += fmt.Sprintf("%d %v|", t.line, t.err)
		} else {
			summary += fmt.Sprintf("%d %s %s %s|", t.line, t.ID, t.Tenant, t.Text)
		}
	}
	return summary
}
