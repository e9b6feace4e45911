package review_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
)

// The true values of the walk-through's invoices.
const (
	harbour = `{"vendor":"Harbour Lane Printers","number":"HL-20931","date":"2026-03-12","currency":"GBP","lines":[` +
		`{"description":"Spring catalogue, 48 pages","amount":860.00},{"description":"Posters, A2","amount":264.00},` +
		`{"description":"Business cards, box","amount":117.50},{"description":"Delivery","amount":42.50}],"total":1284.00}`
	birch = `{"vendor":"Birch Office Care","number":"00731","date":"2026-03-02","currency":"GBP","lines":[` +
		`{"description":"Office cleaning, visit","amount":360.00},{"description":"Window cleaning","amount":79.90}],"total":439.90}`
	moeller = `{"vendor":"Möller Papier GmbH","number":"2026-0418","date":"2026-03-05","currency":"EUR","lines":[` +
		`{"description":"Büttenpapier, Ries","amount":1167.00},{"description":"Versand","amount":67.50}],"total":1234.50}`
	swift = `{"vendor":"Swift Parcel Ltd","number":"SP-88412","date":"2026-03-20","currency":"GBP","lines":[` +
		`{"description":"Next-day parcels","amount":87.00},{"description":"Fuel surcharge","amount":6.09}],"total":93.09}`
	taxi = `{"vendor":"Minster Cabs","number":"5582","date":"2026-03-17","currency":"GBP","lines":[` +
		`{"description":"Station to studio","amount":18.40},{"description":"Waiting time","amount":3.00}],"total":21.40}`
)

// model answers with the true values, but for the mistakes, which are pairs of a right
// and a wrong text. It stands by an answer that is refused.
func model(mistakes ...string) fakeserver.Script {
	rounds := func(value string) []fakeserver.Round {
		answer := strings.NewReplacer(mistakes...).Replace(value)
		call := fakeserver.Call("record", answer)
		if strings.Contains(answer, "1594.00") {
			return []fakeserver.Round{call, call, call, call}
		}
		return []fakeserver.Round{call, fakeserver.Say("done")}
	}
	return fakeserver.Script{
		Rounds: rounds(taxi), // a photo has no text to go by
		ByInput: map[string][]fakeserver.Round{
			"Harbour": rounds(harbour), "Birch": rounds(birch), "Papier": rounds(moeller), "Swift": rounds(swift),
		},
	}
}

// A step is a command of the manual, and the lines that the manual shows under it.
type step struct {
	command string
	prints  []string
}

func stepsOf(manual string) []step {
	var steps []step
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)\n```").FindAllStringSubmatch(manual, -1) {
		for line := range strings.SplitSeq(block[1], "\n") {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				steps = append(steps, step{command: command})
			} else {
				last := &steps[len(steps)-1]
				last.prints = append(last.prints, line)
			}
		}
	}
	return steps
}

func TestTheWalkThroughOfTheManual(t *testing.T) {
	t.Parallel()
	codex := testenv.Codex(t)
	chromium(t)
	f := newFolder(t)
	testenv.Equal(t, "error", os.CopyFS(f.path, os.DirFS("../../docs/walkthrough")), nil)
	large := fakeserver.NewProvider(model("1284.00", "1594.00", "00731", "00713"))
	defer large.Close()
	small := fakeserver.NewProvider(model("2026-03-05", "2026-05-03", "Waiting time", "Waiting", "Swift Parcel Ltd", "Larkfield"))
	defer small.Close()

	steps := stepsOf(string(testenv.Must(os.ReadFile("../../docs/review.md"))))
	testenv.Equal(t, "steps", len(steps), 7)
	for _, s := range steps {
		provider := large
		if strings.Contains(s.command, "--model") {
			provider = small
		}
		f.env = append(f.env, "TERRA_CODEX="+codex, "CODEX_HOME="+provider.Home)
		out, status := f.run(s.command)
		t.Logf("$ %s\n%s", s.command, out)

		wantStatus := 0
		if strings.HasSuffix(s.command, "--out large.jsonl") {
			wantStatus = 1 // the invoice that broke the rule
		}
		testenv.Equal(t, "the status of "+s.command, status, wantStatus)
		for _, line := range s.prints {
			contains(t, out, strings.Split(line, "...")...)
		}
		if strings.Contains(s.command, "--dry-run") {
			testenv.Equal(t, "requests in a dry run", len(provider.Requests()), 0)
		}
		if strings.HasPrefix(s.command, "terra review") {
			correctTheInvoices(f.browse())
		}
	}
	testenv.Equal(t, "lines.xlsx is a workbook", strings.HasPrefix(f.read("lines.xlsx"), "PK"), true)
}

// correctTheInvoices does what the manual tells a person to do.
func correctTheInvoices(page *tab) {
	page.shows(".entry span:first-child", "harbour.pdf|birch.pdf|taxi.png|moeller.pdf|swift.eml")
	contains(page, page.text("#reasons li"), "sum(lines.amount) == total")
	contains(page, page.text("#place"), "1,594.00")
	testenv.Equal(page, "ink under the total", page.eval(inkUnderBox), "true")
	page.screenshot("review.png")
	page.press("1284.00")
	page.accept()

	testenv.Equal(page, "the value in doubt", page.focused(), "Number")
	page.screenshot("not-found.png")
	page.press("00731")
	page.accept()

	page.screenshot("photo.png")
	page.accept()
	page.accept()
	page.press(kb.ArrowUp, kb.ArrowDown)
	page.shows("mark", "SP-88412")
	page.screenshot("mail.png")
	page.accept()
	contains(page, page.save(), harbour, birch, moeller, swift, taxi)
}
