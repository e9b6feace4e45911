package pdf_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/pdf"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

// numbered returns a file whose pages say "p1", "p2" and so on.
func numbered(pages int) []byte {
	var p sample.PDF
	for i := range pages {
		p.Page(sample.Lines(fmt.Sprint("p", i+1)))
	}
	return p.Bytes()
}

// bomb has a page of 600 MB. To the filter, two bytes 129 mean 128 of them.
func bomb() []byte {
	var p sample.PDF
	stream := p.Stream("/Filter [/RunLengthDecode /RunLengthDecode]", strings.Repeat("\x81", 4096))
	return p.Page("", "/Contents ["+strings.Repeat(stream+" ", 36)+"]").Bytes()
}

func TestDamageAndSizeAreNamed(t *testing.T) {
	t.Parallel()
	var none pdf.Options
	refused(t, numbered(3)[:300], none, content.ErrDamaged, "the PDF cannot be read")
	refused(t, bytes.Replace(numbered(3), []byte("/Count 3"), []byte("/Count 4"), 1), none, content.ErrDamaged, "page 4")
	refused(t, bomb(), none, content.ErrTooLarge, "512 MiB")

	var p sample.PDF
	note := p.Object("<< /Subtype /Text /Rect [0 0 9 9] /Contents (" + strings.Repeat("a", 30_000) + ") >>")
	refused(t, p.Page("", "/Annots ["+strings.Repeat(note+" ", 18)+"]").Bytes(), none, content.ErrTooLarge, "page 1 has more")
}

func TestManyFilesAtOnce(t *testing.T) {
	t.Parallel()
	var readers sync.WaitGroup
	for i := range 12 {
		readers.Go(func() {
			got, err := engine().Read(t.Context(), numbered(i+1), pdf.Options{})
			if err != nil || len(got.Pages) != i+1 || got.Pages[i].Text != fmt.Sprint("p", i+1) {
				t.Errorf("file %d: %v, %v", i, got.Pages, err)
			}
		})
	}
	readers.Wait()
}

func TestSlowFilesLetOthersPassAndStopWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var started, slow sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4) {
		started.Add(1)
		options := pdf.Options{Choose: func(int) ([]int, error) {
			started.Done()
			return []int{1}, nil
		}}
		slow.Go(func() {
			if _, err := engine().Read(ctx, testdata("slow-to-draw"), options); !errors.Is(err, context.Canceled) {
				t.Errorf("the slow file: %v", err)
			}
		})
	}
	started.Wait()
	soon, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	_, err := engine().Read(soon, numbered(1), pdf.Options{})
	testenv.Equal(t, "the file behind them", err, nil)
	cancel()
	slow.Wait()
	testenv.Equal(t, "they stopped soon", soon.Err(), nil)
}

func heap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func TestMemoryDoesNotGrow(t *testing.T) {
	file := numbered(3)
	read(t, file, pdf.Options{})
	before := heap()
	for range 6 {
		read(t, file, pdf.Options{})
		refused(t, file[:300], pdf.Options{}, content.ErrDamaged, "")
	}
	if grown := heap() - before; grown > 1<<20 {
		t.Errorf("the heap grew by %.0f bytes", grown)
	}
}

// If this fails after wazero was upgraded, see dropWatchers.
func TestACallStartsNoGoroutine(t *testing.T) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("wazero has no compiler here")
	}
	file := onePage(prose)
	allocations := testing.AllocsPerRun(1, func() { read(t, file, pdf.Options{}) })
	if characters := float64(len(prose)); allocations > 8*characters {
		t.Errorf("%.0f allocations for %.0f characters", allocations, characters)
	}
}

func FuzzPage(f *testing.F) {
	f.Add(amount + "1 g" + overAmount)
	f.Add("3 Tr 0 Tz 1e9 0 0 0 0 0 cm " + amount)
	f.Add("0.7 0.7 -0.7 0.7 300 0 cm 1 Tr BT /F -99999 Tf (a) Tj /F 0 Tf (b) Tj ET /Layered Do")
	read(f, numbered(1), textOnly)
	f.Fuzz(func(t *testing.T, operators string) {
		page := read(t, tricky(operators), textOnly).Pages[0]
		for _, w := range page.Words {
			if w.End > len(page.Text) || w.Start >= w.End || !(w.Box.Left <= w.Box.Right && w.Box.Top <= w.Box.Bottom) {
				t.Fatalf("%v in %q", w, page.Text)
			}
		}
	})
}

func BenchmarkPDF(b *testing.B) {
	small := numbered(3)
	start := time.Now()
	read(b, small, pdf.Options{})
	loading := time.Since(start)

	for _, pages := range []int{100, 200, 2000} {
		b.Run(fmt.Sprint(pages, " pages of text"), func(b *testing.B) {
			var p sample.PDF
			for range pages {
				p.Page(prose)
			}
			file := p.Bytes()
			for b.Loop() {
				testenv.Equal(b, "pages", len(read(b, file, pdf.Options{}).Pages), pages)
			}
			b.ReportMetric(loading.Seconds(), "s/load")
		})
	}
	b.Run("a scanned page", func(b *testing.B) {
		var p sample.PDF
		file := p.Page(p.Image(sample.Noise(1654, 2338), 1)).Bytes()
		for b.Loop() {
			testenv.Equal(b, "pictures", drawn(read(b, file, pdf.Options{})), "[1]")
		}
	})
	b.Run("1000 files", func(b *testing.B) {
		before := heap()
		for b.Loop() {
			for range 1000 {
				read(b, small, pdf.Options{})
			}
		}
		b.ReportMetric((heap()-before)/1024, "KiB-grown")
	})
}
