package review_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"

	"github.com/codex-terra/terra/internal/testenv"
)

// BenchmarkAThousandRecords has a PDF of one page for each record. One operation is to
// accept a record, and to draw the next.
func BenchmarkAThousandRecords(b *testing.B) {
	f := newFolder(b)
	invoice := string(testenv.Must(os.ReadFile("../../docs/walkthrough/invoices/harbour.pdf")))
	var results strings.Builder
	for i := range 1000 {
		f.write(fmt.Sprint(i, ".pdf"), invoice)
		fmt.Fprintf(&results, `{"source":"%d.pdf","value":%s}`+"\n", i, harbour)
	}
	f.write("results.jsonl", results.String())
	f.mustRun("terra review results.jsonl")

	page := f.browse()
	testenv.Must(chromedp.Call(page.ctx, performance.Enable, performance.EnableParams{}))
	loaded := page.processorTime()
	for b.Loop() {
		page.accept()
		page.eval("document.images[0].decode().then(() => new Promise(requestAnimationFrame))")
	}
	b.ReportMetric(1000*(page.processorTime()-loaded)/float64(b.N), "cpu-ms/op")
	b.ReportMetric(loaded, "cpu-s-to-load")
	b.ReportMetric(f.processorTime.Seconds(), "cpu-s-to-write")
	b.ReportMetric(float64(len(f.read("review.html")))/1e6, "MB")
}

// processorTime returns the seconds that the page's process has used.
func (t *tab) processorTime() float64 {
	for _, metric := range testenv.Must(chromedp.Call(t.ctx, performance.GetMetrics, cdp.Empty{})).Metrics {
		if metric.Name == "ProcessTime" {
			return metric.Value
		}
	}
	t.Fatal("the browser does not report its processor time")
	return 0
}
