// Package parts_test has long documents, rules and required evidence, through a whole client.
package parts_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/document"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type statement struct {
	Holder  string            `json:"holder"`
	Amounts []decimal.Decimal `json:"amounts"`
	Total   decimal.Decimal   `json:"total" jsonschema:"rule=sum(amounts) == total,evidence=required"`
}

func (s statement) Validate() error {
	switch s.Holder {
	case "Nobody":
		return errors.New("no such holder")
	case "Panic":
		panic("broken")
	}
	return nil
}

// pages is a document whose sections are its pages.
type pages []string

func (p pages) Sections() int                        { return len(p) }
func (p pages) Part(from, to int) (string, [][]byte) { return strings.Join(p[from:to], "\n"), nil }
func (p pages) PartName(from, to int) string         { return fmt.Sprintf("pages %d-%d", from+1, to) }
func (p pages) HasUnreadImages() bool                { return false }

// Each of these pages has some 4,000 tokens, so a tier of 10,000 has room for one.
var (
	filler   = strings.Repeat(" lorem ipsum", 1000)
	twoPages = pages{"FIRST Ann 5.00 5.00, carried forward 10.00" + filler, "SECOND 5.00, total 15.00" + filler}
)

func withSmallTier(r *rig.Rig) *terra.Client {
	r.Prices = smallTier()
	return r.Client()
}

func smallTier() *terra.PriceTable {
	prices := terra.DefaultPrices()
	for model, price := range prices.Models {
		price.LongAbove = 10_000
		prices.Models[model] = price
	}
	return prices
}

// onOpenAI returns a client with the small tier.
func onOpenAI(t *testing.T, script fake.Script) *terra.Client {
	provider := fake.NewProvider(script)
	t.Cleanup(provider.Close)
	return testenv.Must(terra.New(terra.Config{
		Provider: terra.OpenAI{APIKey: fake.Key, BaseURL: provider.URL + "/v1"}, Model: "gpt-5.6-terra",
		Ledger: ledger.New(), Timeout: time.Minute, Prices: smallTier(),
	}))
}

func record(arguments string) []fake.Round {
	return []fake.Round{fake.Call("record", arguments), fake.Say("done")}
}

func failing(f fake.Failure) []fake.Round { return []fake.Round{{Failure: f}} }

func agreeing(holder string) fake.Script {
	return fake.Script{ByInput: map[string][]fake.Round{
		"FIRST":  record(`{"holder":"` + holder + `","amounts":["5.00","5.00"],"total":null}`),
		"SECOND": record(`{"holder":null,"amounts":["5.00"],"total":"15.00"}`),
	}}
}

const joined = "{Ann [5 5 5] 15}"

func TestPartsAreJoinedSettledAndBilled(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		for _, oneRound := range []bool{false, true} {
			script := agreeing("Ann")
			script.ByInput["FIRST"] = record(`{"holder":"Ann","amounts":["5.00","5.00"],"total":"10.00"}`)
			script.ByInput[`"15.00" from pages 2-2`] = record(`{"total":"15.00"}`)
			r := on(t, script)
			r.OneRound = oneRound
			labels := map[string]string{"tenant": "acme"}
			got, err := terra.Extract[statement](t.Context(), withSmallTier(r), terra.Extraction{Document: twoPages, Labels: labels})
			if err != nil {
				t.Fatal(err)
			}
			testenv.Equal(t, "the value", fmt.Sprint(got.Value), joined)
			testenv.Equal(t, "bills", len(got.Bills), 3)
			testenv.Equal(t, "bills in the ledger", len(r.Ledger.Events()), 3)
			testenv.Equal(t, "the last bill", got.Bill.ID, got.Bills[2].ID)
			testenv.Equal(t, "a part's label", got.Bills[0].Labels["tenant"], "acme")
			testenv.Equal(t, "the cost is exact", got.Cost().Exact, true)
			if oneRound {
				testenv.Equal(t, "a part's mode", got.Bills[0].Mode, "output_schema")
			}
		}
	})
}

func TestADocumentThatFitsIsOneOrdinaryRun(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(record(`{"holder":"Ann","amounts":["5","5","5"],"total":"15"}`)...))
	got, err := terra.Extract[statement](t.Context(), r.Client(), terra.Extraction{Document: twoPages})
	if err != nil || fmt.Sprint(got.Value) != joined || len(got.Bills) != 1 {
		t.Errorf("got %v in %d runs, %v", got.Value, len(got.Bills), err)
	}
}

func TestARunThatIsTooLongIsCut(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		script := agreeing("Ann")
		script.ByInput["ipsum\nSECOND"] = failing(fake.ContextExceeded)
		got, err := terra.Extract[statement](t.Context(), on(t, script).Client(), terra.Extraction{Document: twoPages})
		if err != nil || fmt.Sprint(got.Value) != joined || len(got.Bills) != 3 {
			t.Errorf("got %v in %d runs, %v", got.Value, len(got.Bills), err)
		}
	})
}

func TestAPartThatFailsIsTriedAgainAlone(t *testing.T) {
	t.Parallel()
	broken := agreeing("Ann")
	broken.ByInput["SECOND"] = failing(fake.Overloaded)
	r := rig.OnServer(t, fake.New(broken, broken, agreeing("Ann")))
	got, err := terra.Extract[statement](t.Context(), withSmallTier(r), terra.Extraction{Document: twoPages})
	if err != nil || fmt.Sprint(got.Value) != joined || len(got.Bills) != 3 {
		t.Errorf("got %v in %d runs, %v", got.Value, len(got.Bills), err)
	}

	_, err = terra.Extract[statement](t.Context(), withSmallTier(rig.OnFake(t, broken)), terra.Extraction{Document: twoPages})
	testenv.Equal(t, "bills of the error", len(rig.WantError(t, err, terra.Protocol, terra.ReasonProviderUnavailable).Bills), 3)
}

func TestTheGoTypeChecksTheWhole(t *testing.T) {
	t.Parallel()
	_, err := terra.Extract[statement](t.Context(), withSmallTier(rig.OnFake(t, agreeing("Nobody"))), terra.Extraction{Document: twoPages})
	e := rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments)
	testenv.Equal(t, "the violations", fmt.Sprint(e.Violations), "[{ validate no such holder}]")
	testenv.Equal(t, "the value", string(e.Arguments), `{"holder":"Nobody","amounts":["5.00","5.00","5.00"],"total":"15.00"}`)
	testenv.Equal(t, "bills", len(e.Bills), 2)

	_, err = terra.Extract[statement](t.Context(), withSmallTier(rig.OnFake(t, agreeing("Panic"))), terra.Extraction{Document: twoPages})
	rig.WantError(t, err, terra.Unavailable, terra.ReasonInternal)
}

func TestPartsShareTheCap(t *testing.T) {
	t.Parallel()
	var doc pages
	for range 12 {
		doc = append(doc, "FIRST"+filler)
	}
	// A part costs about 4 cents, and its input alone at least 0.4.
	script := rig.Rounds(rig.Using(fake.Call("record", `{}`), fake.Usage{Input: 4000, Output: 2500}), fake.Say("done"))
	ten := decimal.NewFromInt(10)
	for _, e := range []terra.Extraction{{Document: doc, MaxCents: ten}, {Document: doc, Cap: terra.NewCap(ten)}} {
		_, err := terra.Extract[statement](t.Context(), withSmallTier(rig.OnFake(t, script)), e)
		failure := rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap)
		if len(failure.Bills) < 2 || len(failure.Bills) > 4 {
			t.Errorf("%d parts ran for %s cents, under a cap of 10", len(failure.Bills), failure.Cost().Cents)
		}
	}

	r := rig.OnFake(t, script)
	_, err := terra.Extract[statement](t.Context(), withSmallTier(r), terra.Extraction{Document: doc, MaxCents: decimal.NewFromInt(1)})
	rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap)
	testenv.Equal(t, "runs of a document that the cap cannot cover", len(r.Server.Sessions()), 0)
}

func TestAnAnswerThatIsCutCountsAgainstMaxCents(t *testing.T) {
	t.Parallel()
	script := agreeing("Ann")
	script.ByInput["ipsum\nSECOND"] = []fake.Round{{Failure: fake.Incomplete, Usage: fake.Usage{Input: 200_000, Output: 50_000}}}
	provider := fake.NewProvider(script)
	defer provider.Close()
	client := testenv.Must(terra.New(terra.Config{
		Provider: terra.OpenAI{APIKey: fake.Key, BaseURL: provider.URL + "/v1"}, Model: "gpt-5.6-terra", MaxOutputTokens: 50_000,
		Ledger: ledger.New(), Timeout: time.Minute,
	}))
	got, err := terra.Extract[statement](t.Context(), client, terra.Extraction{Document: twoPages, MaxCents: decimal.NewFromInt(1000)})
	if err != nil || fmt.Sprint(got.Value) != joined || len(got.Bills) != 3 {
		t.Fatalf("got %v in %d runs, %v", got.Value, len(got.Bills), err)
	}

	// This is enough for the run of the whole, and leaves too little for a part.
	whole, _ := got.Bills[0].Usage.Cents()
	_, err = terra.Extract[statement](t.Context(), client, terra.Extraction{Document: twoPages, MaxCents: whole.Add(decimal.New(1, -1))})
	rig.WantError(t, err, terra.Unavailable, terra.ReasonOverCap)
}

func TestALongFileIsReadWholeAndEstimated(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&text, "Payment %06d to a supplier of office goods\n", i)
	}
	reader := document.NewReader()
	defer func() { _ = reader.Close() }()
	doc := testenv.Must(reader.Read(t.Context(), strings.NewReader(text.String()), document.Options{}))
	r := rig.OnFake(t, rig.Rounds(record(`{"seen":[1]}`)...))
	e := terra.Extraction{Document: doc, Schema: json.RawMessage(`{"type":"object","properties":{"seen":{"type":"array"}}}`)}
	estimate := testenv.Must(r.Client().Estimate(t.Context(), e))
	if estimate.Least.LessThan(decimal.NewFromInt(10)) || !estimate.Most.GreaterThan(estimate.Least) {
		t.Errorf("the estimate is %v", estimate)
	}

	got := testenv.Must(terra.Extract[json.RawMessage](t.Context(), r.Client(), e))
	testenv.Equal(t, "the value", string(got.Value), `{"seen":[1,1,1]}`)
	payments := 0
	for _, session := range r.Server.Sessions() {
		payments += strings.Count(strings.Join(session.Received, ""), "Payment ")
	}
	testenv.Equal(t, "lines sent", payments, 30_000)
}

func TestADocumentGoesWithoutAnInput(t *testing.T) {
	t.Parallel()
	_, err := terra.Extract[statement](t.Context(), rig.OnFake(t, fake.Script{}).Client(), terra.Extraction{Document: twoPages, Input: "x"})
	rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest)
}

func TestThePartOfAValueNeverPassesForTheWhole(t *testing.T) {
	t.Parallel()
	script := agreeing("Ann")
	script.ByInput["FIRST"][0].Usage = fake.Usage{}
	_, err := terra.Extract[statement](t.Context(), onOpenAI(t, script), terra.Extraction{Document: twoPages})
	e := rig.WantError(t, err, terra.Protocol, terra.ReasonMissingUsage)
	testenv.Equal(t, "the answer", fmt.Sprint(e.ArgumentsValid, " ", string(e.Arguments)),
		`true {"holder":"Ann","amounts":["5.00","5.00","5.00"],"total":"15.00"}`)

	script = agreeing("Ann")
	script.ByInput["FIRST"][1].Failure = fake.UsageLimit
	_, err = terra.Extract[statement](t.Context(), withSmallTier(rig.OnFake(t, script)), terra.Extraction{Document: twoPages})
	e = rig.WantError(t, err, terra.Protocol, terra.ReasonUsageLimit)
	testenv.Equal(t, "an answer", e.ArgumentsValid || e.Arguments != nil, false)
}

func TestReadingThePartsOnceMoreIsARepair(t *testing.T) {
	t.Parallel()
	script := agreeing("Ann")
	script.ByInput["SECOND"] = record(`{"holder":null,"amounts":[],"total":"15.00"}`)
	script.ByInput[twoPages[1]+"\n\nFaults"] = agreeing("Ann").ByInput["SECOND"]
	got, err := terra.Extract[statement](t.Context(), onOpenAI(t, script), terra.Extraction{Document: twoPages, Attempts: 2})
	if err != nil || fmt.Sprint(got.Value) != joined || got.Repairs != 1 {
		t.Errorf("got %v after %d repairs, %v", got.Value, got.Repairs, err)
	}
}

// keptFile returns the path of the first part that an extraction has kept.
func keptFile(e terra.Extraction) string {
	return testenv.Must(filepath.Glob(filepath.Join(e.PartsFolder, "*", "*")))[0]
}

func TestPartsThatAreKeptAreNotPaidForAgain(t *testing.T) {
	t.Parallel()
	limited := agreeing("Ann")
	limited.ByInput["SECOND"] = failing(fake.UsageLimit)
	interrupt := func(t *testing.T) (terra.Extraction, *terra.Error) {
		e := terra.Extraction{Document: twoPages, PartsFolder: t.TempDir()}
		_, err := terra.Extract[statement](t.Context(), onOpenAI(t, limited), e)
		return e, rig.WantError(t, err, terra.Protocol, terra.ReasonUsageLimit)
	}

	t.Run("and their bills stay apart", func(t *testing.T) {
		t.Parallel()
		e, first := interrupt(t)
		got := testenv.Must(terra.Extract[statement](t.Context(), onOpenAI(t, agreeing("Bea")), e))
		testenv.Equal(t, "value, bills and earlier bills", fmt.Sprint(got.Value, len(got.Bills), len(got.EarlierBills)), joined+" 1 1")
		isEarlier := func(bill ledger.Event) bool { return bill.ID == got.EarlierBills[0].ID }
		testenv.Equal(t, "the first call has that bill", slices.ContainsFunc(first.Bills, isEarlier), true)
		testenv.Equal(t, "files left", len(testenv.Must(os.ReadDir(e.PartsFolder))), 0)
	})

	t.Run("from a file of version 1", func(t *testing.T) {
		t.Parallel()
		e, _ := interrupt(t)
		rig.WriteFile(t, keptFile(e), string(testenv.Must(os.ReadFile("testdata/part-v1.json"))))
		got := testenv.Must(terra.Extract[statement](t.Context(), onOpenAI(t, agreeing("Bea")), e))
		testenv.Equal(t, "value and bills", fmt.Sprint(got.Value, len(got.Bills)), joined+" 1")
		testenv.Equal(t, "the earlier bill", got.EarlierBills[0].ID, "2147a21b-4692-4561-b883-d799d31808cd")
	})

	for name, change := range map[string]func(*terra.Extraction){
		"the instructions": func(e *terra.Extraction) { e.Instructions = "Be exact." },
		"the model":        func(e *terra.Extraction) { e.Model = "gpt-5.6-luna" },
		"the text":         func(e *terra.Extraction) { e.Document = pages{twoPages[0] + ".", twoPages[1]} },
		"the kept file":    func(e *terra.Extraction) { _ = os.Truncate(keptFile(*e), 40) },
		"the file's version": func(e *terra.Extraction) {
			content := string(testenv.Must(os.ReadFile(keptFile(*e))))
			_ = os.WriteFile(keptFile(*e), []byte(strings.Replace(content, `{"version":1`, `{"version":2`, 1)), 0o600)
		},
	} {
		t.Run("unless there is a change in "+name, func(t *testing.T) {
			t.Parallel()
			e, _ := interrupt(t)
			change(&e)
			got := testenv.Must(terra.Extract[statement](t.Context(), onOpenAI(t, agreeing("Bea")), e))
			testenv.Equal(t, "the holder", got.Value.Holder, "Bea")
		})
	}

	t.Run("nor counted against a cap", func(t *testing.T) {
		t.Parallel()
		e := terra.Extraction{Document: twoPages, PartsFolder: t.TempDir()}
		_, err := terra.Extract[statement](t.Context(), withSmallTier(rig.OnFake(t, limited)), e)
		rig.WantError(t, err, terra.Protocol, terra.ReasonUsageLimit)
		e.MaxCents = decimal.New(6, -1) // the input of each part costs at least 0.4
		r := rig.OnFake(t, agreeing("Bea"))
		testenv.Equal(t, "the holder", testenv.Must(terra.Extract[statement](t.Context(), withSmallTier(r), e)).Value.Holder, "Ann")
	})

	t.Run("unless the joined value needs a repair", func(t *testing.T) {
		t.Parallel()
		e, _ := interrupt(t)
		e.Attempts = 2
		script := agreeing("Bea")
		script.ByInput["FIRST"] = record(`{"holder":"Bea","amounts":["5.00","10.00"],"total":null}`)
		script.ByInput["SECOND"] = record(`{"holder":null,"amounts":[],"total":"15.00"}`)
		got := testenv.Must(terra.Extract[statement](t.Context(), onOpenAI(t, script), e))
		testenv.Equal(t, "the value", fmt.Sprint(got.Value), "{Bea [5 10] 15}")
	})

	t.Run("unless they made an invalid value", func(t *testing.T) {
		t.Parallel()
		e := terra.Extraction{Document: twoPages, PartsFolder: t.TempDir()}
		_, err := terra.Extract[statement](t.Context(), onOpenAI(t, agreeing("Nobody")), e)
		rig.WantError(t, err, terra.Protocol, terra.ReasonInvalidArguments)
		testenv.Equal(t, "files left", len(testenv.Must(os.ReadDir(e.PartsFolder))), 0)
	})
}

func TestAnEstimateCountsTheSecondReading(t *testing.T) {
	t.Parallel()
	client := onOpenAI(t, fake.Script{})
	most := func(doc pages) decimal.Decimal {
		e := terra.Extraction{Document: doc, Schema: json.RawMessage(`{"type":"object"}`), Attempts: 2}
		return testenv.Must(client.Estimate(t.Context(), e)).Most
	}
	// Two parts and the run that settles, twice.
	testenv.Equal(t, "runs", most(pages{filler, filler}).Div(most(pages{filler})).String(), "6")
}

// scan is a document with one picture on each page.
type scan struct {
	pages
	picture []byte
}

func (s scan) Part(from, to int) (string, [][]byte) {
	return "", slices.Repeat([][]byte{s.picture}, to-from)
}

func TestAScanIsCutAtTheImagesThatARunTakes(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(record(`{"seen":[1]}`)...))
	doc := scan{make(pages, 41), sample.PNG(sample.Quarters(8, 8))}
	e := terra.Extraction{Document: doc, Schema: json.RawMessage(`{"type":"object","properties":{"seen":{"type":"array"}}}`)}
	testenv.Equal(t, "the value", string(testenv.Must(terra.Extract[json.RawMessage](t.Context(), r.Client(), e)).Value), `{"seen":[1,1,1]}`)
}
