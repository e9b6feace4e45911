package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/internal/testservers"
	"github.com/codex-terra/terra/ledger"
)

func TestBudget(t *testing.T) {
	t.Parallel()
	for store, flag := range map[string]func(*testing.T) string{
		"default books": func(*testing.T) string { return "" },
		"PostgreSQL":    func(t *testing.T) string { return testservers.Postgres(t).URL },
	} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, answers())
			d.env = append(d.env, "TERRA_LEDGER="+flag(t))
			d.rows(numbered(5)...)
			const batch = extractRows + "-j 1 -o out.csv --label tenant=acme"
			if store == "PostgreSQL" {
				d.terra("spend", exitCouldNotRun, "there are no books at postgres://127.0.0.1:")
				d.terra("budget", exitCouldNotRun, "there are no books")
			} else {
				d.terra("budget", exitDone).prints("There are no budgets")
			}
			d.terra("budget set tenant=acme 0.4", exitDone).prints("monthly budget of tenant=acme to 0.4 cents")
			d.terra("budget set tenant 10 --period forever", exitDone)
			d.terra(batch, exitCouldNotRun, "2 done, 0 failed", "0.478 of 0.4 cents", "terra budget set", "Run the same command again")

			resets := time.Now().UTC().AddDate(0, 0, 1-time.Now().UTC().Day()).AddDate(0, 1, 0).Format(time.DateOnly)
			testenv.Equal(t, "list", squeezed(d.terra("budget list", exitDone).stdout.String()),
				"budget period cents used left resets|each tenant forever 10|tenant=acme forever 10 0.478 9.522 never █▎|"+
					"tenant=acme monthly 0.4 0.478 0 "+resets+" UTC "+strings.Repeat("█", 24))

			d.terra("budget remove tenant=acme --period daily", exitCouldNotRun, "no such budget")
			d.terra("budget remove tenant=acme", exitDone).prints("Removed the monthly budget of tenant=acme.")
			d.terra(batch, exitDone, "3 done, 0 failed, 2 done earlier")
			d.terra("spend --by tenant --format csv", exitDone).prints("\nacme,5,0,0,0,", ",1.195,0\n")
			testenv.Equal(t, "default books", !isMissing(filepath.Join(d.data, "terra", "books.db")), store == "default books")
		})
	}
}

// squeezed puts a table on one line.
func squeezed(table string) string {
	var lines []string
	for line := range strings.Lines(table) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "|")
}

func TestSpend(t *testing.T) {
	path := filepath.Join(t.TempDir(), "books.db")
	book := testenv.Must(booksFlag{path}.open(t.Context(), true))
	bill := func(at, tenant, model, cents string) {
		e := ledger.Event{Time: testenv.Must(time.Parse(time.DateTime, at)), Source: model, Labels: map[string]string{"tenant": tenant}}
		if cents != "" {
			e.Usage = ledger.Usage{ledger.InputTokens: {Units: decimal.NewFromInt(10), PriceCents: decimal.RequireFromString(cents)}}
			e.Completeness = ledger.Complete
		}
		book.Record(e)
	}
	book.Record(ledger.Event{Time: time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC), EstimatedCents: decimal.New(25, -1)})
	bill("2026-04-30 23:30:00", "acme", "sol", "100")
	bill("2026-05-01 00:00:00", "acme", "sol", "4")
	bill("2026-05-31 23:59:59", "=1+1", "luna", "0.125")
	bill("2026-05-31 12:00:00", "", "luna", "")
	bill("2026-06-01 00:00:00", "acme", "sol", "1000")
	var err error
	book.close(nil, &err)

	spend := func(flags string, status int) string {
		t.Helper()
		var out strings.Builder
		testenv.Equal(t, "status of "+flags, run(t.Context(), append([]string{"spend", "--ledger", path}, strings.Fields(flags)...), nil, &out, &out), status)
		return out.String()
	}
	testenv.Equal(t, "table", spend("--month 2026-05 --by tenant,model", exitDone), ""+
		"3 runs from 2026-05-01 to 2026-05-31 (UTC): at least 4.125 cents (1 run with unknown usage)\n\n"+
		"tenant  model  runs  inexact  tokens  cents\n"+
		"(none)  luna      1        1       ?  ?\n"+
		"=1+1    luna      1        0      10  0.125  ▊\n"+
		"acme    sol       1        0      10  4      ████████████████████████\n"+
		"total             3        1      20  4.125\n")
	contains(t, spend("--month 2026-05 --zone Europe/Paris", exitDone), "at least 104 cents ($1.04)", "\n2026-05-01     2")
	contains(t, spend("--from 2026-05-01 --to 2026-06-01 --label tenant=acme", exitDone), "2 runs from 2026-05-01 to 2026-06-01 (UTC): 1004 cents")
	contains(t, spend("--month 2026-05 --by label:tenant --format csv", exitDone), "\n'=1+1,1,")

	contains(t, squeezed(spend("--from 2026-06-01", exitDone)), "an estimated 2.5 cents more", "cents estimated|", "|total 2 1 10 1000 2.5")
	contains(t, spend("--month 2026-07 --format json", exitDone), `"estimated_cents": "2.5"`)

	var statement periodJSON
	testenv.Equal(t, "error", json.Unmarshal([]byte(spend("--to 2026-05-31 --by tenant --format json", exitDone)), &statement), nil)
	testenv.Equal(t, "JSON", fmt.Sprint(len(statement.Lines), statement.Lines[0].Cents, " ", *statement.Total.Cents), "3 <nil> 104.125")

	for flags, says := range map[string]string{
		"--month 5/2026": "--month", "--from 01.05.2026": "--from", "--from 2026-05-02 --to 2026-05-01": "before --from",
		"--month 2026-05 --to 2026-06-01": "cannot go with", "--zone Paris": "Europe/Paris", "--by label": "such as tenant",
		"--ledger nope.db": "there are no books at nope.db", "--ledger mysql://me:secret@127.0.0.1/books": "at mysql://127.0.0.1/books: only postgres://",
	} {
		contains(t, spend(flags, exitCouldNotRun), says)
	}
	_, err = os.Stat("nope.db")
	testenv.Equal(t, "a mistyped file is made", err == nil, false)
}

func TestMidnightThatDoesNotExist(t *testing.T) {
	zone := testenv.Must(time.LoadLocation("America/Sao_Paulo"))
	testenv.Equal(t, "start", midnight(time.Date(2018, 11, 4, 0, 0, 0, 0, time.UTC), zone).Format(time.RFC3339), "2018-11-04T01:00:00-02:00")
}

// onBooks returns new books, and a function that runs a command line on them.
func onBooks(t *testing.T) (booksFlag, func(line string, status int) string) {
	flag := booksFlag{filepath.Join(t.TempDir(), "books.db")}
	return flag, func(line string, status int) string {
		t.Helper()
		var out strings.Builder
		testenv.Equal(t, "status of "+line, run(t.Context(), append(strings.Fields(line), "--ledger", flag.Ledger), nil, &out, &out), status)
		return out.String()
	}
}

func TestBudgetSetChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	flag, terra := onBooks(t)
	for _, step := range [][2]string{
		{"100 --period daily --zone Asia/Tokyo --hold 2", "[{tenant acme 100 2 daily Asia/Tokyo 0}]"},
		{"2000", "[{tenant acme 2000 2 daily Asia/Tokyo 0}]"},
		{"300 --period daily --hold 0", "[{tenant acme 300 0 daily Asia/Tokyo 0}]"},
		{"9 --period forever", "[{tenant acme 9 0  UTC 0} {tenant acme 300 0 daily Asia/Tokyo 0}]"},
	} {
		terra("budget set tenant=acme "+step[0], exitDone)
		book := testenv.Must(flag.open(t.Context(), false))
		budgets, err := book.Budgets(t.Context())
		book.close(nil, &err)
		testenv.Equal(t, "after "+step[0], fmt.Sprint(budgets, err), step[1]+" <nil>")
	}
	contains(t, terra("budget set tenant=acme 5", exitCouldNotRun), "--period")
	terra("budget set tenant=acme 6 --period monthly", exitDone)
	contains(t, terra("budget set tenant=acme 7", exitDone), "the monthly budget")
}

func TestTheNextCommandStoresBillsThatTheBooksRefused(t *testing.T) {
	t.Parallel()
	flag, terra := onBooks(t)
	terra("budget set tenant 10", exitDone)
	terra("budget set team 20", exitDone)
	book := testenv.Must(flag.open(t.Context(), true))
	err := book.store.Close()
	for range 2 {
		book.Record(ledger.Event{EstimatedCents: decimal.NewFromInt(3)})
	}
	book.close(nil, &err)
	contains(t, err.(*problem).cure, "safe in "+flag.Ledger) //nolint:errorlint // it is not wrapped
	left := book.unstoredFiles()[0]
	testenv.Equal(t, "it took the spare file's room", testenv.Must(os.Stat(left)).Size(), spareSize)
	testenv.Equal(t, "it is no input", flag.owns(left) && flag.owns(flag.Ledger+spareSuffix), true)

	for range 2 {
		list := squeezed(terra("budget list", exitDone))
		contains(t, list, "|tenant=(none) monthly 10 6 4 ", "tenant=(none) counts an estimated 6 cents")
		testenv.Equal(t, "rows of the other budget", strings.Count(list, "team=(none) monthly"), 1)
		testenv.Equal(t, "files left", len(book.unstoredFiles()), 0)
	}
}
