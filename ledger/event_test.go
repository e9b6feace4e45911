package ledger_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
)

// golden returns the file of format version 1 on one line. It is a promise to
// other programs, so nothing rewrites it.
func golden() string { return oneLine("testdata/event.v1.json") }

func oneLine(path string) string {
	var line bytes.Buffer
	return testenv.Must(&line, json.Compact(&line, testenv.Must(os.ReadFile(path)))).String()
}

func goldenEvent() ledger.Event {
	return ledger.Event{
		ID: "6f1c0a52-8f0e-4d0b-9c57-3f2f1f6f7a10", Source: "gpt-5.6-terra", Operation: "run tool",
		Usage: ledger.Usage{
			ledger.InputTokens: value(60, "0.013500"), ledger.CachedInputTokens: value(40, "0.0008"),
			ledger.OutputTokens: value(5, "0.006"), ledger.ReasoningTokens: value(5, "6e-3"),
		},
		Time: time.Date(2026, 12, 25, 18, 30, 0, 5e8, time.UTC), Duration: 1500 * time.Millisecond,
		Labels: acme, Metadata: map[string]string{"job_id": "order-1041"},
		ThreadID: "thread-1", TurnID: "turn-1", Outcome: "timeout", Completeness: ledger.Partial,
		Rounds:     []ledger.Counts{{Input: 100, Cached: 40, CacheWrite: 30, Output: 10, Reasoning: 5}},
		PriceTable: "terra@2026-12-25",
	}
}

func raw(payload string) *message.Message { return message.NewMessage("uuid", []byte(payload)) }

func edited(old, with string) string { return strings.Replace(golden(), old, with, 1) }

func TestFormatVersion1(t *testing.T) {
	t.Run("is written as the golden file, in UTC", func(t *testing.T) {
		e := goldenEvent()
		e.Time = e.Time.In(time.FixedZone("", 3600))
		msg := testenv.Must(ledger.Encode(e))
		testenv.Equal(t, "payload", string(msg.Payload), golden())
		testenv.Equal(t, "UUID", msg.UUID, e.ID)
		testenv.Equal(t, "encoding/json's form", string(testenv.Must(json.Marshal(e))), golden())
	})
	t.Run("is read from it, with or without a new field", func(t *testing.T) {
		for _, payload := range []string{golden(), edited(`"id"`, `"new":[],"id"`)} {
			testenv.Equal(t, "event", fmt.Sprint(testenv.Must(ledger.Decode(raw(payload)))), fmt.Sprint(goldenEvent()))
		}
	})
	t.Run("has the login and the mode only if they are set", func(t *testing.T) {
		e := goldenEvent()
		e.Login = ledger.LoginAPIKey
		e.Mode = "strict"
		payload := edited(`"duration_ns"`, `"login":"api_key","mode":"strict","duration_ns"`)
		testenv.Equal(t, "payload", string(testenv.Must(ledger.Encode(e)).Payload), payload)
		testenv.Equal(t, "event", fmt.Sprint(testenv.Must(ledger.Decode(raw(payload)))), fmt.Sprint(e))
	})
	t.Run("has lost requests apart from the usage", func(t *testing.T) {
		e := goldenEvent()
		e.Provider = "openai"
		e.ServedModel = "gpt-5.6-luna"
		e.LostRequests = 2
		e.EstimatedCents = decimal.New(2440, -3)
		payload := oneLine("testdata/event.v1.lost.json")
		testenv.Equal(t, "payload", string(testenv.Must(ledger.Encode(e)).Payload), payload)
		testenv.Equal(t, "event", fmt.Sprint(testenv.Must(ledger.Decode(raw(payload)))), fmt.Sprint(e))
	})
	t.Run("gives an abandoned bill a UUID of its own, the same each time", func(t *testing.T) {
		e := goldenEvent()
		e.Outcome = ledger.OutcomeAbandoned
		uuid := testenv.Must(ledger.Encode(e)).UUID
		testenv.Equal(t, "it differs from the ID, and is as long", uuid != e.ID && len(uuid) == len(e.ID), true)
		testenv.Equal(t, "again", testenv.Must(ledger.Encode(e)).UUID, uuid)
	})
	t.Run("never shows an unknown price as zero", func(t *testing.T) {
		for want, v := range map[string]ledger.UsageValue{
			`{"units":"7","price_cents":"0"}`:                   value(7, "0"),
			`{"units":"7","price_cents":null,"unpriced":true}`:  {Units: decimal.NewFromInt(7), Unpriced: true},
			`{"units":"7","price_cents":"100","unpriced":true}`: {Units: decimal.NewFromInt(7), PriceCents: decimal.New(1, 2), Unpriced: true},
		} {
			var back ledger.UsageValue
			testenv.Equal(t, "JSON", string(testenv.Must(json.Marshal(v))), want)
			testenv.Equal(t, "Unmarshal", json.Unmarshal([]byte(want), &back), nil)
			testenv.Equal(t, "the value read back", fmt.Sprint(back), fmt.Sprint(v))
		}
	})
	t.Run("has only trace context in the headers", func(t *testing.T) {
		e := goldenEvent()
		e.Metadata["traceparent"] = "p"
		e.Metadata["tracestate"] = "s"
		testenv.Equal(t, "headers", fmt.Sprint(testenv.Must(ledger.Encode(e)).Metadata), "map[traceparent:p tracestate:s]")
	})
}

func notEvents() map[string]string {
	return map[string]string{
		"no JSON":                      "hello",
		"null":                         "null",
		"no version":                   edited(`"version":1,`, ""),
		"a newer version":              edited(`"version":1`, `"version":2`),
		"no ID":                        edited(`"id"`, `"ID"`),
		"a repeated name":              edited(`"id"`, `"id":"x","id"`),
		"a price as a number":          edited(`"0.0135"`, "0.0135"),
		"an exponent":                  edited("0.0135", "1e999999999"),
		"an estimate with an exponent": edited(`"id"`, `"estimated_cents":"1e999999999","id"`),
		"no units":                     edited(`"units":"60",`, ""),
		"a time before year 0":         edited("2026-12-25T18:30:00.5Z", "0000-01-01T00:00:00+01:00"),
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, payload := range notEvents() {
		t.Run(name, func(t *testing.T) {
			if e, err := ledger.Decode(raw(payload)); err == nil {
				t.Errorf("Decode = %+v, want an error", e)
			}
		})
	}
}

func TestDecimalGlobalsChangeNothing(t *testing.T) {
	e := goldenEvent()
	set(t, &decimal.DivisionPrecision, 0)
	set(t, &decimal.MarshalJSONWithoutQuotes, true)
	set(t, &decimal.TrimTrailingZeros, false)
	set(t, &decimal.UseScientificNotation, true)
	set(t, &decimal.MaxDecodeExponent, 1)

	l := ledger.New()
	l.Record(testenv.Must(ledger.Decode(raw(golden()))))
	testenv.Equal(t, "payload", string(testenv.Must(ledger.Encode(e)).Payload), golden())
	e.Usage = l.Totals()
	testenv.Equal(t, "payload with the totals", string(testenv.Must(ledger.Encode(e)).Payload), golden())
}

func set[T any](t *testing.T, global *T, v T) {
	old := *global
	t.Cleanup(func() { *global = old })
	*global = v
}

// FuzzDecode checks that whatever decodes can be totalled, and survives another
// trip over the wire unchanged.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(golden()))
	for _, payload := range notEvents() {
		f.Add([]byte(payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		e, err := ledger.Decode(message.NewMessage("uuid", payload))
		if err != nil {
			return
		}
		first := testenv.Must(ledger.Encode(e))
		back := testenv.Must(ledger.Decode(first))
		testenv.Equal(t, "the second encoding", string(testenv.Must(ledger.Encode(back)).Payload), string(first.Payload))

		l := ledger.New()
		l.Record(back)
		testenv.Equal(t, "total", cents(l.Totals()), cents(e.Usage))
	})
}
