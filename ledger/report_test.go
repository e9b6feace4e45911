package ledger_test

import (
	"database/sql"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

func TestInvalidQueries(t *testing.T) {
	p := onSQLite.Books(t).Start()
	at := storetest.At("2026-05-05T00:00:00Z")
	for says, q := range map[string]ledger.Query{"To is before": {From: at, To: at.Add(-1)}, `zone "Paris"`: {Zone: "Paris"}} {
		_, err := p.Statement(soon(t), q)
		storetest.Says(t, err, says)
		storetest.Says(t, ledger.WriteCSV(io.Discard, p.Entries(soon(t), q)), says)
	}
}

func TestAStatementKeepsLookalikesApart(t *testing.T) {
	p := onSQLite.Books(t).Start()
	for _, e := range [][3]string{{"2025-01-02", "ab", "c"}, {"2026-01-01", "ab", "c"}, {"2026-01-02", "ab", "c"}, {"2026-01-02", "a", "bc"}} {
		p.Record(ledger.Event{Time: storetest.At(e[0] + "T00:00:00Z"), Labels: map[string]string{"x": e[1], "day": e[2]}})
	}
	out := new(strings.Builder)
	is(t, testenv.Must(p.Statement(soon(t), ledger.Query{GroupBy: []string{"x", "day"}, ByDay: true})).WriteCSV(out), nil)
	testenv.Equal(t, "CSV", out.String(), `x,label:day,day,runs,partial_runs,unknown_runs,unpriced_runs,input_tokens,cached_input_tokens,output_tokens,reasoning_tokens,cents,estimated_cents
a,bc,2026-01-02,1,0,1,0,,,,,,0
ab,c,2025-01-02,1,0,1,0,,,,,,0
ab,c,2026-01-01,1,0,1,0,,,,,,0
ab,c,2026-01-02,1,0,1,0,,,,,,0
`)
}

func TestADamagedEntryFailsAReport(t *testing.T) {
	books := onSQLite.Books(t)
	p := books.Start()
	db := testenv.Must(sql.Open("sqlite", books.Where))
	defer func() { is(t, db.Close(), nil) }()
	p.Pay(storetest.Whole())
	for _, length := range []int{20, 10, 1, 0} {
		testenv.Must(db.ExecContext(t.Context(), "UPDATE terra_digests SET digest = substr(digest, 1, ?)", length))
		_, err := p.Statement(soon(t), ledger.Query{})
		storetest.Says(t, err, "damaged")
	}
	testenv.Must(db.ExecContext(t.Context(), "UPDATE terra_entries SET event = '{}'"))
	storetest.Says(t, ledger.WriteCSV(io.Discard, p.Entries(soon(t), ledger.Query{})), "read an entry")
}

func only(e ledger.Event) func(func(ledger.Event, error) bool) {
	return func(yield func(ledger.Event, error) bool) { yield(e, nil) }
}

func TestCSVKeepsTextAsText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1+1": "'-1+1", "@SUM(A1)": "'@SUM(A1)", "\t =1": "'\t =1", "＝1": "'＝1", "007": "'007",
		"a=1": "a=1", "a,\"b\"\n=1": "a,\"b\"\n'=1", "": "",
	} {
		labels := map[string]string{text: text}
		out := new(strings.Builder)
		e := ledger.Event{ID: text, Source: text, Labels: labels, Usage: storetest.Costing("-5")}
		is(t, ledger.WriteCSV(out, only(e), text), nil)
		rows := testenv.Must(csv.NewReader(strings.NewReader(out.String())).ReadAll())
		testenv.Equal(t, "an entry", [4]string{rows[0][0], rows[1][0], rows[1][1], rows[1][3]}, [4]string{want, want, want, want})
		testenv.Equal(t, "a credit is a number", rows[1][slices.Index(rows[0], "cents")], "-5")

		out.Reset()
		s := ledger.Statement{Query: ledger.Query{GroupBy: []string{text}, ByModel: true}, Lines: []ledger.Line{{Labels: labels, Model: text}}}
		is(t, s.WriteCSV(out), nil)
		rows = testenv.Must(csv.NewReader(strings.NewReader(out.String())).ReadAll())
		testenv.Equal(t, "a line", [3]string{rows[0][0], rows[1][0], rows[1][1]}, [3]string{want, want, want})
	}
}

func TestCSVReportsAFailedWrite(t *testing.T) {
	full := errors.New("the disk is full")
	r, w := io.Pipe()
	is(t, r.CloseWithError(full), nil)
	is(t, ledger.Statement{}.WriteCSV(w), full)
	is(t, ledger.WriteCSV(w, only(bill(0))), full)
}

func TestTotalsByWhileValuesAreAdded(t *testing.T) {
	l := ledger.New()
	done := make(chan struct{})
	add := func(first, end int) {
		for n := first; n < end; n++ {
			l.Record(ledger.Event{Labels: storetest.Tenant(fmt.Sprint(n)), Usage: bill(n).Usage})
		}
	}
	add(0, 1000)
	go func() { defer close(done); add(1000, 3000) }()
	totals := l.TotalsBy("tenant")
	<-done
	for n := range 1000 {
		testenv.Equal(t, "an earlier value", cents(totals[fmt.Sprint(n)]), "0.1")
	}
}
