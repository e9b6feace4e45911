package evidence_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"go.uber.org/goleak"

	"github.com/codex-terra/terra/evidence"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func find(t testing.TB, source, value string, options ...evidence.Option) []evidence.Match {
	t.Helper()
	matches, err := evidence.Find(source, json.RawMessage(value), options...)
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

// A sample wants a value to be found in a source as "kind quote", or as "none".
type sample struct{ value, source, want string }

func check(t *testing.T, samples []sample) {
	t.Helper()
	for _, s := range samples {
		m := find(t, s.source, s.value)[0]
		if got := strings.TrimSpace(string(m.Kind) + " " + m.Quote); got != s.want {
			t.Errorf("%s in %q: got %q, want %q", s.value, s.source, got, s.want)
		}
	}
}

func TestNumbersInEachNotation(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`1234.5`, "Summe 1.234,50 €", "exact 1.234,50"},
		{`"1234.50"`, "Total $1,234.5.", "exact 1,234.5"},
		{`1234.5`, "Total 1 234,50 €", "exact 1 234,50"},
		{`1234.5`, "Total 1\u202f234,50", "exact 1\u202f234,50"},
		{`1234.5`, "CHF 1’234.50", "exact 1’234.50"},
		{`123456`, "₹1,23,456.00", "exact 1,23,456.00"},
		{`1234`, "合計１，２３４円", "exact １，２３４"},
		{`1234`, "١٢٣٤", "exact ١٢٣٤"},
		{`12`, "12,- €", "exact 12"},
		{`19.99`, "$19^99", "exact 19^99"},
		{`1250`, "1,250^2", "exact 1,250"},
		{`9`, "RM9", "exact 9"},
		{`9`, "EUR9", "exact 9"},
		{`0.5`, "fee $.50", "exact 50"},
		{`53`, "No.53", "exact 53"},
		{`0.19`, "MwSt. 19 %", "exact 19"},
		{`19`, "MwSt. 19%", "exact 19"},
		{`1.5e6`, "$1.5 million", "exact 1.5 million"},
		{`20`, "10-20 days", "exact 20"},
		{`2014`, "20/05/2014", "exact 2014"},
		{`25`, "twenty-five years", "close twenty-five"},
		{`150`, "Widget,2,150.00,300.00", "exact 150.00"},
		{`150`, "Widget,2,150.00", "exact 150.00"},
		{`1234`, "1.234", "exact 1.234"},
		{`1.234`, "1.234", "exact 1.234"},
		{`1234`, "1.234 and 5,00 and 6,00", "exact 1.234"},
		{`1.234`, "1.234 and 5,00 and 6,00", "none"},
		{`1234`, "1.234 and 5.00 and 6.00", "none"},
		{`1.25`, "1,250 of 2,500.00", "none"},
		{`1500`, "1.500 um 14.30 Uhr und 15.45 Uhr, vom 01.05. bis 02.05.", "exact 1.500"},
		{`5`, "a fee of $5,000", "none"},
		{`1.25`, "Summe 1.250 EUR", "none"},
		{`3.459`, "$3.459 a gallon, 10.00 and 34.59", "exact 3.459"},
		{`3.459`, "$3.459/gal", "exact 3.459"},
		{`1.759`, "1,759 EUR/l", "exact 1,759"},
		{`12.5`, "KWD 12.500", "exact 12.500"},
		{`1250.5`, "R1 250,50", "exact 1 250,50"},
		{`1250.5`, "CHF 1´250.50", "exact 1´250.50"},
		{`1250.5`, "1\u2007250,50", "exact 1\u2007250,50"},
		{`150`, "Widget 2 150.00 300.00\nTotal 1,300.00", "exact 150.00"},
		{`250`, "Paper A4 250.00", "exact 250.00"},
		{`250`, "20/12 250.00", "exact 250.00"},
		{`1e999999999`, "1", "none"},
	})
}

func TestSigns(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`-5`, "Discount -5.00", "exact -5.00"},
		{`-5`, "Discount −$5.00", "exact 5.00"},
		{`-5`, "Discount -RM 5.00", "exact 5.00"},
		{`-5`, "Loss (5.00)", "exact 5.00"},
		{`-5`, "Saldo 5,00-", "exact 5,00"},
		{`5`, "Total - 5.00", "exact 5.00"},
		{`-5`, "Debit 5.00", "close 5.00"},
		{`5`, "Discount -5.00", "close -5.00"},
		{`5`, "Saldo 5,00-\n", "close 5,00"},
		{`5`, "5,00-7,00", "exact 5,00"},
		{`5`, "Coffee ----5.00", "exact 5.00"},
	})
}

func TestDigitsAreNeverCloseNorPartOfMore(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`1234.5`, "1.234,51", "none"},
		{`234.5`, "1.234,50", "none"},
		{`234.5`, "1 234,50", "none"},
		{`"234"`, "1 234 €", "none"},
		{`12`, "12.50", "none"},
		{`50`, "12,50 and 3", "none"},
		{`50`, "fee .50", "none"},
		{`125`, "12.5", "none"},
		{`1234567`, "12,345.67", "none"},
		{`1234567`, "1234567.89", "none"},
		{`2`, "version 1.2.3", "none"},
		{`4`, "A4 paper", "none"},
		{`7`, "Tel. 07-386 7524", "none"},
		{`8`, "at 8:13", "none"},
		{`20`, "20/05/2014", "none"},
		{`20`, "May 20, 2014", "none"},
		{`20`, "twenty-five", "none"},
		{`2`, "two hundred", "none"},
		{`12345672`, "1234567²", "none"},
		{`12502`, "1250²", "none"},
		{`"INV-2024-001"`, "INV-2024-0012", "none"},
		{`"INV-2024"`, "INV-2024-001", "none"},
		{`"15 kg of flour"`, "1.5 kg of flour", "none"},
		{`"Hauptstrasse 12, Berlin"`, "Hauptstrasse 13, Berlin", "none"},
		{`"Hauptstrasse 1, Berlin"`, "Hauptstrasse 12, Berlin", "none"},
		{`"Hauptstrasse 10, Berlin"`, "Hauptstrasse 1O, Berlin", "none"},
		{`"Hauptstrasse 12, Berlin"`, "Hauptstrase 1-2, Berlin", "none"},
		{`"DE89 3704 0044"`, "DE89 3704 0044 0532 0130 00", "none"},
		{`"GB29NWBK60161331926819"`, "GB29 MWBK 6016 1331 9268 19", "none"},
		{`234.5`, "1 234,50 and 2.000,00", "none"},
		{`"250,00 EUR"`, "1 250,00 EUR", "none"},
		{`99`, "$19^99", "none"},
		{`3`, "[Page 2 of 3, shown in image 3]\nAcme", "none"},
	})
}

func TestAStringOfDigitsIsAWholeIdentifierOrANumber(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`"731"`, "No. 00731", "none"},
		{`"418"`, "No. 2026/418", "none"},
		{`"20931"`, "No. 20931-1", "none"},
		{`"20931"`, "No. HL-20931", "exact 20931"},
		{`"1234"`, "1.234,00 €", "exact 1.234,00"},
		{`"2014"`, "20/05/2014", "exact 2014"},
		{`731`, "No. 00731", "exact 00731"},
	})
}

func TestDates(t *testing.T) {
	t.Parallel()
	for _, written := range []string{
		"20/5-2014", "20/5 2014",
		"2014-05-20", "2014/5/20", "20140520", "20/05/2014", "5/20/14", "20.05.14", "20. 5. 2014", "20-May-14", "20MAY2014",
		"May 20, 2014", "May 20th,\n2014", "May 20,2014", "20th day of May, 2014", "twentieth day of May 2014",
		"20. Mai 2014", "20 mai 2014", "20 de mayo del 2014", "20 maggio 2014", "20 de maio de 2014", "20 mei 2014",
		"20 maja 2014", "20. května 2014", "2014. május 20", "20. toukokuuta 2014", "20 мая 2014", "20 Μαΐου 2014",
		"20 Mayıs 2014", "20.V.2014", "2014年5月20日", "2014년 5월 20일", "平成26年5月20日", "二〇一四年五月二十日", "民國103年5月20日",
	} {
		source := "Signed: " + written + "."
		check(t, []sample{
			{`"2014-05-20"`, source, "exact " + written},
			{`"2014-05-21"`, source, "none"},
			{`"2014-05-02"`, source, "none"},
			{`"2014-06-20"`, source, "none"},
			{`"2015-05-20"`, source + " Due in 2015.", "none"},
		})
	}
	check(t, []sample{
		{`"2014-08-01"`, "le 1er août 2014", "exact 1er août 2014"},
		{`"2014-09-03"`, "Sept. 3, 2014", "exact Sept. 3, 2014"},
		{`"2014-05-01"`, "the twenty-first of May 2014", "none"},
		{`"2014-05-20"`, "Page 3\nMay 20, 2014", "exact May 20, 2014"},
		{`"2014-05-20"`, "01.05.2014-20.05.2014", "exact 20.05.2014"},
		{`"2014-03-04"`, "03/04/2014", "exact 03/04/2014"},
		{`"2014-04-03"`, "03/04/2014", "exact 03/04/2014"},
		{`"2014-03-04"`, "03/04/2014, due 25/04/2014", "none"},
		{`"2014-04-03"`, "03/04/2014, due 04/25/2014", "none"},
		{`"2014-05-20"`, "Statement 2014\n20 May 14.50", "close 20 May"},
		{`"2015-05-20"`, "Statement 2014\n20 May  Rent", "none"},
		{`"2014-05-20"`, "Auszug 2014\n20.05. Miete", "close 20.05"},
		{`"2014-05"`, "for May 2014", "exact May 2014"},
		{`"2014-05-01"`, "for May 2014", "none"},
	})
}

func TestASwappedDayAndMonthAreNotFound(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`"2026-05-03"`, "05.03.2026", "none"},
		{`"2026-05-03"`, "05.03.2026 to 05.20.2026", "exact 05.03.2026"},
		{`"2026-05-03"`, "05/03/2026: 1 234,50 €", "none"},
		{`"2026-05-03"`, "1,05/03/2026\n2,06/03/2026", "exact 05/03/2026"},
		{`"2014-03-04"`, "03/04/14, due 25/04/14", "none"},
	})
}

func TestBothEndsOfAPeriod(t *testing.T) {
	t.Parallel()
	for _, period := range []string{
		"1-15 May 2014", "1st to 15th May 2014", "1 May - 15 May 2014", "May 1-15, 2014", "May 1 – May 15, 2014",
		"01.-15.05.2014", "01.05.-15.05.2014", "vom 1. bis 15. Mai 2014", "du 1er au 15 mai 2014", "del 1 al 15 de mayo de 2014",
	} {
		for i, m := range find(t, period, `["2014-05-01","2014-05-15","2015-05-01","2014-05-02"]`) {
			if found := m.Kind != evidence.None; found != (i < 2) {
				t.Errorf("in %q, date %d is %s", period, i, m.Kind)
			}
		}
	}
}

func TestDatesAmongTheNumbersOfAStatement(t *testing.T) {
	t.Parallel()
	for row, quote := range map[string]string{
		"May 20  1999.00":        "close May 20",
		"20 May 21 May Tea":      "close 20 May",
		"May 19 May 20 Tea":      "close May 20",
		"Rent 12\nMay 20 Tea":    "close May 20",
		"20 May  12  2000 units": "close 20 May",
		"17,20-May-14,12.50":     "exact 20-May-14",
		"20 May 2014,12.50":      "exact 20 May 2014",
	} {
		check(t, []sample{{`"2014-05-20"`, "Statement 2014\n" + row, quote}})
	}
}

func TestTimes(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`"14:30:00"`, "at 2:30 p.m.", "exact 2:30 p.m"},
		{`"14:30"`, "à 14h30", "exact 14h30"},
		{`"14:30"`, "um 14.30 Uhr", "exact 14.30"},
		{`"14:30"`, "14:30:59", "exact 14:30:59"},
		{`"00:00"`, "12 AM", "exact 12 AM"},
		{`"02:30"`, "2:30 PM", "none"},
		{`"14:30"`, "total 14.30", "none"},
		{`"2014-05-20T14:30:00+02:00"`, "20.05.2014 14:30", "exact 20.05.2014"},
		{`"2014-05-20T14:30:00Z"`, "2014-05-20T14:30:00Z", "exact 2014-05-20"},
		{`"2014-05-20T14:31:00Z"`, "20.05.2014 14:30", "none"},
	})
}

func TestWords(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`"Acme Tools Inc."`, "by ACME\r\nTOOLS, INC., a firm", "exact ACME\r\nTOOLS, INC."},
		{`"Acme Corporation"`, "Acme Corpo-\nration", "exact Acme Corpo-\nration"},
		{`"Smith and Sons"`, "Smith & Sons", "exact Smith & Sons"},
		{`"Office Straße"`, "OFﬁCE STRASSE", "exact OFﬁCE STRASSE"},
		{`"Müller"`, "Mu\u0308ller", "exact Mu\u0308ller"},
		{`"Müller"`, "Muller or Müller", "exact Müller"},
		{`"Müller"`, "Muller", "close Muller"},
		{`"Acme LLC"`, "Acme L.L.C.", "close Acme L.L.C"},
		{`"Northwind Traders"`, "from Northwlnd Traders Ltd", "close Northwlnd Traders"},
		{`"Northwind Traders"`, "Norhwind Traderss", "close Norhwind Traderss"},
		{`"Northwind Traders"`, "Southwind Trailers", "none"},
		{`"Seawell Ltd."`, "Seawell Limited", "close Seawell Limited"},
		{`"Hauptstraße 12"`, "Hauptstr. 12", "close Hauptstr. 12"},
		{`"12 Main Street"`, "12 Main St", "close 12 Main St"},
		{`"Lot 21 & 22"`, "Lot 21, 22", "close Lot 21, 22"},
		{`"Seawell Ltd."`, "Seawell Inc.", "none"},
		{`"50 m²"`, "50 m^2", "exact 50 m^2"},
		{`"Ann"`, "Annual planning", "none"},
		{`"Mark"`, "Mary", "none"},
		{`"山田商事"`, "株式会社山田商事御中", "exact 山田商事"},
		{`"DE89370400440532013000"`, "IBAN DE89 3704 0044 0532 0130 00", "exact DE89 3704 0044 0532 0130 00"},
		{`"0301234567"`, "Tel. 030/123 45 67", "exact 030/123 45 67"},
		{`"EUR"`, "12,00 €", "close €"},
		{`"PLN"`, "12,00 zł", "close zł"},
		{`"USD"`, "12,00 €", "none"},
		{`"€"`, "12,00 €", "exact €"},
		{`"Acme"`, "", "none"},
	})
}

func TestAValueThatWrapsInAColumn(t *testing.T) {
	t.Parallel()
	const page = "Acme GmbH        Invoice 17\nMain Street 12   Date 20.05.2014\n10115 Berlin     Due 13"
	check(t, []sample{
		{`"Acme GmbH, Main Street 12, 10115 Berlin"`, page, "close " + strings.TrimSuffix(page, "     Due 13")},
		{`"Acme GmbH, Main Street 13"`, page, "none"},
		{`"Acme GmbH, Main Street 1"`, page, "none"},
		{`"Acme Main Street 12"`, page, "none"},
	})
}

// placed returns the source with each value's pointer before its place.
func placed(t *testing.T, source, value string) string {
	t.Helper()
	marks := map[int]string{}
	for _, m := range find(t, source, value) {
		marks[m.Start] += "<" + m.Pointer + ">"
	}
	var b strings.Builder
	for i := range len(source) {
		b.WriteString(marks[i] + source[i:i+1])
	}
	return b.String()
}

func TestTheLikeliestPlaceIsChosen(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, source, value, want string }{
		{
			"by the field's name", "Subtotal 9.00\nCash 9.00\nAmount due: 9.00\nPaid 9.00", `{"amountDue":9}`,
			"Subtotal 9.00\nCash 9.00\nAmount due: </amountDue>9.00\nPaid 9.00",
		},
		{
			"by the name, among many", strings.Repeat("x 9.00\n", 99) + "Total 9.00", `{"total":9}`,
			strings.Repeat("x 9.00\n", 99) + "Total </total>9.00",
		},
		{
			"by the row", "1 Nut 5.00\n1 Bolt 5.00", `[{"n":1,"d":"Bolt","a":5},{"n":1,"d":"Nut","a":5}]`,
			"</1/n>1 </1/d>Nut </1/a>5.00\n</0/n>1 </0/d>Bolt </0/a>5.00",
		},
		{
			"repeats in order", "Tea 2.00 2.00\nTea 2.00 2.00", `[{"d":"Tea","p":2,"a":2},{"d":"Tea","p":2,"a":2}]`,
			"</0/d>Tea </0/p>2.00 </0/a>2.00\n</1/d>Tea </1/p>2.00 </1/a>2.00",
		},
		{
			"by the column", "Van  1  42.50  42.50\nRope  2  3.00  6.00", `[{"d":"Van","a":42.5},{"d":"Rope","a":6}]`,
			"</0/d>Van  1  42.50  </0/a>42.50\n</1/d>Rope  2  3.00  </1/a>6.00",
		},
		{"a quantity before its price", "2 150,00", `{"n":2,"p":150}`, "</n>2 </p>150,00"},
	} {
		if got := placed(t, c.source, c.value); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

func kinds(matches []evidence.Match) string {
	var all []string
	for _, m := range matches {
		text := m.Pointer + " " + string(m.Kind)
		if m.Required {
			text += " required"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func TestWhatIsUnchecked(t *testing.T) {
	t.Parallel()
	const schema = `{
		"$defs": {
			"kind": {"enum": ["bill", 7]},
			"loop": {"$ref": "#/$defs/loop"},
			"cat": {"properties": {"is": {"const": "cat"}, "name": {"x-terra-evidence": "derived"}}},
			"dog": {"properties": {"is": {"const": "dog"}, "name": {"x-terra-evidence": "required"}}}
		},
		"properties": {
			"kind": {"anyOf": [{"$ref": "#/$defs/kind"}, {"type": "string"}]},
			"loop": {"$ref": "#/$defs/loop"},
			"notes": {"x-terra-evidence": "derived", "items": {"properties": {"quote": {"x-terra-evidence": "required"}}}},
			"pet": {"oneOf": [{"$ref": "#/$defs/cat"}, {"$ref": "#/$defs/dog"}]},
			"unit": {"enum": ["kg"], "x-terra-evidence": "required"},
			"mail": {"format": "email"}
		},
		"patternProperties": {"^[0-9]+$": {"x-terra-evidence": "required"}},
		"if": {"properties": {"kind": {"const": "bill"}}},
		"then": {"properties": {"sum": {"x-terra-evidence": "required"}}}}`
	for value, want := range map[string]string{
		`{"a/b":true,"b":null,"c":" ","d":[]}`: "/a~1b unchecked, /b unchecked, /c unchecked",
		`{"kind":"bill"}`:                      "/kind unchecked",
		`{"kind":7.0}`:                         "/kind unchecked",
		`{"kind":"other","loop":1}`:            "/kind none, /loop none",
		`{"notes":[{"gist":"x","quote":"y"}]}`: "/notes/0/gist unchecked, /notes/0/quote none required",
		`{"pet":{"is":"dog","name":"Rex"}}`:    "/pet/is unchecked, /pet/name exact required",
		`{"pet":{"is":"cat","name":"Rex"}}`:    "/pet/is unchecked, /pet/name unchecked",
		`{"kind":"bill","sum":1}`:              "/kind unchecked, /sum none required",
		`{"kind":"Rex","sum":1}`:               "/kind exact, /sum none",
		`{"17":1}`:                             "/17 none required",
		`{"unit":"kg"}`:                        "/unit none required",
		`{"mail":"jan@example.com"}`:           "/mail none",
	} {
		if got := kinds(find(t, "Rex, jon@example.com", value, evidence.WithSchema([]byte(schema)))); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
	got := kinds(find(t, "Rex", `["Rex","Tom"]`, evidence.WithUnreadPages(true)))
	if want := "/0 exact, /1 unchecked"; got != want {
		t.Errorf("with a page that has no text: got %s, want %s", got, want)
	}
}

func TestGoValues(t *testing.T) {
	t.Parallel()
	value := struct {
		Total decimal.Decimal `json:"total"`
		Day   time.Time       `json:"day"`
	}{decimal.New(12345, -1), time.Date(2014, 5, 20, 0, 0, 0, 0, time.UTC)}
	matches, err := evidence.Find("20 May 2014: 1,234.50", value)
	if got, want := kinds(matches), "/total exact, /day exact"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	t.Parallel()
	if _, err := evidence.Find("", []byte(`{"a":`)); err == nil || !strings.Contains(err.Error(), "the value") {
		t.Errorf("broken JSON: %v", err)
	}
	if _, err := evidence.Find("", 1, evidence.WithSchema([]byte(`[]`))); err == nil || !strings.Contains(err.Error(), "the schema") {
		t.Errorf("a list as the schema: %v", err)
	}
}

// Any text is found in itself, and nothing makes a search panic.
func FuzzFind(f *testing.F) {
	for _, seed := range []string{"May 20, 2014 1.234,50 €", "月年日 5月", "1 may", "Acme  x\nGmbH", "12:30 pm -1,2,3%", "\u0301a\xff"} {
		f.Add(seed, "Acme GmbH")
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		matches, err := evidence.Find(source, []any{text, text, 1, "2014-05-20", "12:30", "ab " + source})
		if err != nil || len(matches) != 6 {
			t.Fatal(matches, err)
		}
		own := "Word " + strings.ToValidUTF8(text, "")
		if matches, _ = evidence.Find(own, own); matches[0].Kind != evidence.Exact {
			t.Errorf("%q in itself is %s", own, matches[0].Kind)
		}
	})
}

func Example() {
	const source = "ACME TOOLS, INC.\nDated the 20th day of May, 2014\nTotal: 1.234,50 €"
	matches, err := evidence.Find(source, json.RawMessage(`{"vendor":"Acme Tools Inc.","date":"2014-05-20","total":1234.5,"tax":99}`))
	if err != nil {
		panic(err)
	}
	for _, m := range matches {
		fmt.Printf("%s %s %q\n", m.Pointer, m.Kind, m.Quote)
	}
	// Output:
	// /vendor exact "ACME TOOLS, INC."
	// /date exact "20th day of May, 2014"
	// /total exact "1.234,50"
	// /tax none ""
}
