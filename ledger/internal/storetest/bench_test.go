package storetest_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	modernc "modernc.org/sqlite"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/ledger/internal/storetest"
)

// Each benchmark chooses its own number of steps. Run them with -benchtime 1x.
func benchBothStores(b *testing.B, bench func(*testing.B, storetest.Kind)) {
	for _, store := range stores {
		b.Run(store, func(b *testing.B) {
			kind, _ := kindOf(b, store)
			bench(b, kind)
			b.ReportMetric(0, "ns/op")
		})
	}
}

// monthly has its midnights far from UTC's, which is the most work for an admission.
var monthly = ledger.Budget{Label: "tenant", Cents: storetest.D("1e9"), Period: ledger.Monthly, Zone: "Pacific/Auckland"}

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

func median(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all))[len(all)/2] }

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// tenantBill returns a whole bill of one of 100 tenants, with no ID or time.
func tenantBill(n int) ledger.Event {
	e := storetest.Whole()
	e.ID = ""
	e.Time = time.Time{}
	e.Labels = storetest.Tenant("tenant-" + strconv.Itoa(n%100))
	return e
}

// BenchmarkOverhead compares runs on the real Codex, in turn with and without a store.
// Two runs differ by more than the store costs, so it also times the store's part alone.
func BenchmarkOverhead(b *testing.B) {
	benchBothStores(b, func(b *testing.B, kind storetest.Kind) {
		p := kind.Books(b).Start()
		r := rig.OnCodex(b, rig.Happy)
		run := rig.Report
		p.Put(monthly)
		run.Labels = storetest.Acme
		bill := r.MustRun(run).Bill
		plain := r.Client()
		bill.ID = ""
		r.Ledger = p.Ledger
		stored := r.Client()
		var without, added, alone []time.Duration
		for n := range 150 {
			var took [2]time.Duration
			for _, i := range []int{n % 2, 1 - n%2} { // each goes first as often
				took[i] = timed(func() { testenv.Must([]*terra.Client{plain, stored}[i].Run(b.Context(), run)) })
			}
			without = append(without, took[0])
			added = append(added, took[1]-took[0])
			alone = append(alone, timed(func() { p.Pay(bill) }))
		}
		b.ReportMetric(ms(median(without)), "ms/run")
		b.ReportMetric(100*ms(median(added))/ms(median(without)), "%added")
		b.ReportMetric(100*ms(median(alone))/ms(median(without)), "%store-alone")
	})
}

// BenchmarkEntries has 64 writers each open an entry under a budget, report two rounds
// and close it. A round that is still unwritten at the close is written with it.
func BenchmarkEntries(b *testing.B) {
	benchBothStores(b, func(b *testing.B, kind storetest.Kind) {
		const writers, each = 64, 100
		p := kind.Books(b).Start()
		p.Put(monthly)
		took := timed(func() {
			var all sync.WaitGroup
			for writer := range writers {
				all.Go(func() {
					e := tenantBill(writer)
					for range each {
						entry := p.Begin(e)
						entry.Report(e)
						entry.Report(e)
						entry.Close(b.Context(), e)
					}
				})
			}
			all.Wait()
		})
		testenv.Equal(b, "health", p.Health(), ledger.Health{Unpublished: writers * each})
		b.ReportMetric(writers*each/took.Seconds(), "entries/s")
	})
}

// BenchmarkLargeBooks has a month with 100,000 entries of 100 tenants, and another
// with 1,000,000.
func BenchmarkLargeBooks(b *testing.B) {
	benchBothStores(b, func(b *testing.B, kind storetest.Kind) {
		large := fill(b, kind, 100)
		books := []*storetest.Process{fill(b, kind, 10).Start(), large.Start()}
		var admissions [2][]time.Duration
		for n := range 600 {
			e := tenantBill(n / 2)
			e.Time = march.AddDate(0, 0, 20)
			var entry *ledger.Entry
			admissions[n%2] = append(admissions[n%2], timed(func() { entry = books[n%2].Begin(e) }))
			entry.Withdraw(b.Context())
		}
		b.ReportMetric(ms(median(admissions[0])), "ms/admission@100k")
		b.ReportMetric(ms(median(admissions[1])), "ms/admission@1M")
		b.ReportMetric(ms(median(admissions[1]))/ms(median(admissions[0])), "admission-ratio")

		// A process of its own, since this one keeps the memory that filling took.
		testenv.NeedProc(b)
		cmd := exec.CommandContext(b.Context(), testenv.Must(os.Executable()))
		cmd.Env = append(os.Environ(), statementVariable+"="+large.Where)
		cmd.Stderr = os.Stderr
		var (
			runs, cents        string
			seconds, kilobytes float64
		)
		testenv.Must(fmt.Sscan(string(testenv.Must(cmd.Output())), &runs, &cents, &seconds, &kilobytes))
		testenv.Equal(b, "the total", runs+" "+cents, "1000000 26300")
		b.ReportMetric(seconds, "s/statement")
		b.ReportMetric(kilobytes*1024/1e6, "MB-resident")
	})
}

const statementVariable = "TERRA_TEST_STATEMENT"

// printStatement prints March's runs and cents, the median time of three statements, and
// the most that the whole process has had resident.
func printStatement(ctx context.Context, where string) {
	book := ledger.New(ledger.WithStore(testenv.Must(open(ctx, where))))
	q := ledger.Query{From: march, To: march.AddDate(0, 1, 0), GroupBy: []string{"tenant"}, ByDay: true, Zone: "Europe/Paris"}
	var (
		total ledger.Line
		times []time.Duration
	)
	for range 3 {
		times = append(times, timed(func() { total = testenv.Must(book.Statement(ctx, q)).Total }))
	}
	_, status, _ := strings.Cut(string(testenv.Must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	fmt.Println(total.Runs, total.Cents, median(times).Seconds(), strings.Fields(status)[0])
}

// BenchmarkAdmissionDuringTotalsBy has 500,000 tenants in a ledger without a store.
func BenchmarkAdmissionDuringTotalsBy(b *testing.B) {
	book := ledger.New()
	for n := range 500_000 {
		book.Record(ledger.Event{Labels: storetest.Tenant(strconv.Itoa(n)), Usage: storetest.Costing("1")})
	}
	report := make(chan time.Duration, 1)
	go func() { report <- timed(func() { book.TotalsBy("tenant") }) }()
	var worst time.Duration
	for ; len(report) == 0; time.Sleep(time.Millisecond) {
		worst = max(worst, timed(func() {
			testenv.Must(book.Begin(b.Context(), ledger.Event{Labels: storetest.Acme}, ledger.Admission{})).Withdraw(b.Context())
		}))
	}
	b.ReportMetric(ms(<-report), "ms/report")
	b.ReportMetric(ms(worst), "ms/worst-admission")
	b.ReportMetric(0, "ns/op")
}

var march = storetest.At("2026-03-01T00:00:00Z")

func init() {
	modernc.MustRegisterDeterministicScalarFunction("terra_add", 2, func(_ *modernc.FunctionContext, args []driver.Value) (driver.Value, error) {
		return storetest.D(args[0].(string)).Add(storetest.D(args[1].(string))).String(), nil
	})
}

// fill returns books with 10,000 entries for each copy. The ledger writes those of the
// first quarter of an hour of each day, and SQL copies them to other quarters.
func fill(b *testing.B, kind storetest.Kind, copies int) *storetest.Books {
	books := kind.Books(b)
	p := books.Start()
	p.Put(monthly)
	for n := range 10_000 {
		e := tenantBill(n)
		e.Time = march.AddDate(0, 0, n/100%31).Add(time.Duration(n) * 80 * time.Millisecond)
		p.Record(e)
	}
	storetest.Is(b, p.Shutdown(b.Context()), nil)
	p.Kill()

	name := "sqlite"
	first := "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA cache_size = -300000"
	add := "terra_add(terra_sums.cents, excluded.cents)"
	last := "PRAGMA journal_mode = WAL"
	if strings.HasPrefix(books.Where, "postgres:") {
		name = "pgx"
		first = "SET synchronous_commit = off"
		add = "terra_sums.cents + excluded.cents"
		last = "VACUUM ANALYZE"
	}
	db := testenv.Must(sql.Open(name, books.Where))
	db.SetMaxOpenConns(1)
	var others []string
	for n := 1; n < copies; n++ {
		others = append(others, fmt.Sprintf("('%02d', %d)", n, n*37%96*900))
	}
	const id, began = "id || c.column1", "began + CAST(c.column2 AS BIGINT) * 1000000"
	with := " CROSS JOIN (VALUES " + strings.Join(others, ",") + ") c"
	for _, statement := range []string{
		first,
		"CREATE TEMP TABLE originals AS SELECT * FROM terra_entries",
		"INSERT INTO terra_entries SELECT " + id + ", " + began + ", estimate, cents, abandoned, event FROM originals" + with,
		"INSERT INTO terra_digests SELECT " + began + ", " + id + ", digest, estimated FROM terra_digests" + with + " ORDER BY 1",
		"INSERT INTO terra_labels SELECT label, " + began + ", " + id + ", price FROM terra_labels" + with + " ORDER BY 1, 2",
		"CREATE TEMP TABLE sums AS SELECT * FROM terra_sums",
	} {
		testenv.Must(db.ExecContext(b.Context(), statement))
	}
	for n := 1; n < copies; n++ {
		testenv.Must(db.ExecContext(b.Context(), fmt.Sprintf(`INSERT INTO terra_sums
			SELECT label, span, start + CASE span WHEN 900 THEN %d ELSE 0 END, cents, unknowns, estimates FROM sums WHERE true
			ON CONFLICT (label, span, start) DO UPDATE SET cents = %s`, n*37%96*900, add)))
	}
	testenv.Must(db.ExecContext(b.Context(), last))
	storetest.Is(b, db.Close(), nil)
	return books
}
