package parts_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/codex-terra/terra/internal/parts"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/internal/strict"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pages is a document with one line for each page.
type pages []string

func (p pages) Sections() int                        { return len(p) }
func (p pages) Part(from, to int) (string, [][]byte) { return strings.Join(p[from:to], "\n"), nil }
func (p pages) PartName(from, to int) string         { return fmt.Sprintf("pages %d-%d", from+1, to) }

func atMost(lines int) func(string, [][]byte) bool {
	return func(input string, _ [][]byte) bool { return strings.Count(input, "\n") < lines || isSettling(input) }
}

func isSettling(input string) bool { return strings.HasPrefix(input, "The value at") }

var (
	errPassing = errors.New("passing")
	errTooLong = errors.New("too long")
	errFinal   = errors.New("final")
)

// A bench stands for the client: it checks each answer of a scripted model, and keeps the requests.
type bench struct {
	parts.Reader
	mu       sync.Mutex
	requests []parts.Request
}

func newBench(t *testing.T, text string, doc pages, model func(parts.Request) (string, error)) *bench {
	t.Helper()
	whole, err := schema.Compile(t.Context(), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{Reader: parts.Reader{Document: doc, Schema: whole, Fits: atMost(1)}}
	b.Classify = func(err error) parts.Failure {
		return map[error]parts.Failure{errPassing: parts.Passing, errTooLong: parts.TooLong}[err]
	}
	var cache schema.Cache
	b.Run = func(ctx context.Context, r parts.Request) ([]byte, error) {
		b.mu.Lock()
		b.requests = append(b.requests, r)
		b.mu.Unlock()
		answer, err := model(r)
		if err != nil {
			return nil, err
		}
		s := whole
		if r.Schema != nil {
			if s, err = cache.Compile(ctx, r.Schema); err != nil {
				return nil, fmt.Errorf("%s: %w", r.Schema, err)
			}
		}
		if violations, _ := s.Validate(ctx, []byte(answer)); violations != nil {
			return nil, fmt.Errorf("%s under %s: %v", answer, s.Original, violations)
		}
		if r.Check != nil && r.Check([]byte(answer)) != nil {
			return nil, errPassing
		}
		return []byte(answer), nil
	}
	return b
}

func (b *bench) Read(ctx context.Context) ([]byte, error) {
	return b.Reader.Read(ctx, parts.Plan(b.Document, b.Fits))
}

// echo answers a part with its own text, and the settling run with settled.
func echo(settled string) func(parts.Request) (string, error) {
	return func(r parts.Request) (string, error) {
		if isSettling(r.Input) {
			return settled, nil
		}
		return r.Source, nil
	}
}

const invoice = `{
	"type": "object", "additionalProperties": false, "required": ["vendor", "lines", "total", "note"],
	"x-terra-rules": ["sum(lines.amount) == total"],
	"$defs": {"line": {"type": "object", "additionalProperties": false, "required": ["amount"], "properties": {"amount": {"type": "number"}}}},
	"properties": {
		"vendor": {"type": "string"},
		"lines": {"type": "array", "minItems": 2, "items": {"$ref": "#/$defs/line"}},
		"total": {"type": "number"},
		"note": {"type": ["string", "null"]}
	}}`

func TestJoining(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, schema  string
		doc           pages
		settled, want string
	}{
		{
			"values from different parts, and true repeats", invoice,
			pages{`{"total":null,"lines":[{"amount":1}],"vendor":"A<B"}`, `{"vendor":""}`, `{"lines":[{"amount":1}],"total":2.0}`, `{"total":2}`},
			"", `{"vendor":"A<B","lines":[{"amount":1},{"amount":1}],"total":2.0,"note":null}`,
		},
		{
			"a disagreement", invoice,
			pages{`{"vendor":"A","lines":[{"amount":1}],"total":1}`, `{"lines":[{"amount":9007199254740992}],"total":9007199254740993}`},
			`{"total":9007199254740993}`, `{"vendor":"A","lines":[{"amount":1},{"amount":9007199254740992}],"total":9007199254740993,"note":null}`,
		},
		{
			"a set", `{"type":"array","uniqueItems":true}`,
			pages{`[{"a":1,"b":2},"x"]`, `[{"b":2.0,"a":1},"y"]`}, "", `[{"a":1,"b":2},"x","y"]`,
		},
		{
			"lists that are too long together", `{"properties":{"risks":{"type":"array","maxItems":2},"tags":{"type":"array","maxItems":2}}}`,
			pages{`{"risks":["a","b"],"tags":[1]}`, `{"risks":["c"],"tags":[2]}`}, `{"risks":["a","c"]}`, `{"risks":["a","c"],"tags":[1,2]}`,
		},
		{
			"a tuple is one value", `{"properties":{"at":{"type":"array","minItems":2,"maxItems":2}}}`,
			pages{`{"at":[1,2]}`, `{"at":[1,2]}`}, "", `{"at":[1,2]}`,
		},
		{
			"required values that no part has",
			`{"required":["signed","tags","party"],"properties":{"signed":{"type":"boolean"},"tags":{"type":"array"},
				"party":{"required":["name"],"properties":{"name":{"type":["string","null"]}}}}}`,
			pages{`{}`, `{}`}, `{"signed":false}`, `{"signed":false,"tags":[],"party":{"name":null}}`,
		},
		{
			"within an object that may be null",
			`{"$defs":{"p":{"required":["a","b"],"properties":{"a":{"type":"string"},"b":{"type":"string"}}}},"required":["p","q"],
				"properties":{"p":{"anyOf":[{"$ref":"#/$defs/p"},{"type":"null"}]},"q":{"$ref":"#/properties/p"}}}`,
			pages{`{"p":{"a":"1"},"q":{"a":null}}`, `{"p":{"a":"2","b":"3"}}`}, `{"p":{"a":"2"}}`, `{"p":{"a":"2","b":"3"},"q":null}`,
		},
		{
			"a map", `{"type":"object","minProperties":2,"additionalProperties":{"type":"array","minItems":1}}`,
			pages{`{"a":[1]}`, `{"b":[2],"a":[3]}`}, "", `{"a":[1,3],"b":[2]}`,
		},
		{
			"a union",
			`{"oneOf":[{"additionalProperties":false,"required":["is","lines","due"],"properties":{"is":{"const":"bill"},"lines":{"type":"array"},"due":{"type":["string","null"]}}},
				{"required":["is","why"],"properties":{"is":{"const":"credit"},"why":{"type":"string"}}}]}`,
			pages{`{"is":"bill","lines":[1]}`, `{"is":"credit","lines":[2]}`}, `{"is":"bill"}`, `{"is":"bill","lines":[1,2],"due":null}`,
		},
		{
			"a recursive type, in draft 7",
			`{"$schema":"http://json-schema.org/draft-07/schema#","required":["title"],
				"properties":{"title":{"type":"string"},"next":{"$ref":"#"},"parts":{"items":{"$ref":"#"}}}}`,
			pages{`{"title":"a","parts":[{"title":"b"}]}`, `{"parts":[{"title":"c"}]}`}, "", `{"title":"a","parts":[{"title":"b"},{"title":"c"}]}`,
		},
		{"a root that is one value", `{"type":"string"}`, pages{`"a"`, `null`, `"b"`}, `"ab"`, `"ab"`},
	} {
		b := newBench(t, c.schema, c.doc, echo(c.settled))
		got, err := b.Read(t.Context())
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
		if settled := len(b.requests) > len(c.doc); settled != (c.settled != "") {
			t.Errorf("%s: %d runs for %d parts", c.name, len(b.requests), len(c.doc))
		}
	}
}

func TestAPartsSchemaKeepsItsItemsWholeAndGoesInStrictMode(t *testing.T) {
	t.Parallel()
	b := newBench(t, invoice, pages{`{"lines":[{}]}`, `{}`}, echo(""))
	if _, err := b.Read(t.Context()); err == nil || !strings.Contains(err.Error(), "/lines/0 required") {
		t.Errorf("got %v for an item without its amount", err)
	}
	if _, err := strict.Of(b.requests[0].Schema, strict.Options{NullIsAbsent: true}); err != nil {
		t.Error(err)
	}
}

func TestTheSettlingRunSeesTheCandidatesAndTheirPages(t *testing.T) {
	t.Parallel()
	doc := pages{"Hello", "Carried forward 1.000,00", "Terms", "Total 2.500,00", "Bye"}
	b := newBench(t, `{"properties":{"total":{"type":"number"}}}`, doc, func(r parts.Request) (string, error) {
		switch {
		case isSettling(r.Input) && strings.Contains(r.Input, "Total 2"):
			return "", errTooLong
		case strings.HasPrefix(r.Input, "Hello"):
			return `{"total":1000}`, nil
		}
		return `{"total":2500}`, nil
	})
	b.Fits = atMost(3)
	if got, err := b.Read(t.Context()); err != nil || string(got) != `{"total":2500}` || len(b.requests) != 4 {
		t.Fatalf("got %s, %v in %d runs", got, err, len(b.requests))
	}
	settling := b.requests[2]
	for _, want := range []string{"1000 from pages 1-3", "2500 from pages 4-5", doc[1], doc[3]} {
		if !strings.Contains(settling.Input, want) || strings.Contains(settling.Instructions, want) {
			t.Errorf("%q must be in the input alone: %s", want, settling.Input)
		}
	}
	if strings.Contains(settling.Input, "Terms") {
		t.Errorf("a page with no candidate is shown: %s", settling.Input)
	}
}

func TestTheWholeIsValidated(t *testing.T) {
	t.Parallel()
	agreeing := pages{`{"vendor":"A","lines":[{"amount":1}]}`, `{"lines":[{"amount":2}],"total":4}`}
	disagreeing := append(slices.Clone(agreeing), `{"total":3}`)
	for _, doc := range []pages{agreeing, disagreeing} {
		_, err := newBench(t, invoice, doc, echo(`{"total":4}`)).Read(t.Context())
		invalid, ok := errors.AsType[*parts.InvalidError](err)
		if !ok || invalid.Violations[0].Keyword != "rule" || !strings.Contains(string(invalid.Value), `"vendor":"A"`) {
			t.Errorf("got %v, want the broken rule and the whole value", err)
		}
	}

	b := newBench(t, `{"type":"array"}`, pages{`[1]`, `[2]`}, echo(""))
	b.Check = func(value []byte) []schema.Violation { return []schema.Violation{{Message: "no " + string(value)}} }
	if _, err := b.Read(t.Context()); err == nil || !strings.Contains(err.Error(), "no [1,2]") {
		t.Errorf("got %v, want the check's violation", err)
	}
}

func TestAnInvalidWholeIsRepairedOnce(t *testing.T) {
	t.Parallel()
	for _, learns := range []bool{true, false} {
		doc := pages{`{"vendor":"A","lines":[{"amount":1}]}`, `{"lines":[{"amount":2}],"total":4}`}
		b := newBench(t, invoice, doc, func(r parts.Request) (string, error) {
			if learns && strings.Contains(r.Input, "sum(lines.amount) is 3") {
				return strings.Replace(r.Source, "2", "3", 1), nil
			}
			return r.Source, nil
		})
		b.Repair = true
		if _, err := b.Read(t.Context()); (err == nil) != learns || len(b.requests) != 4 {
			t.Errorf("got %v in %d runs from a model that learns: %v", err, len(b.requests), learns)
		}
	}
}

func TestPlanFillsEachPart(t *testing.T) {
	t.Parallel()
	for sections := 1; sections < 40; sections++ {
		for size := 1; size < 12; size++ {
			var want []parts.Span
			for from := 0; from < sections; from += size {
				want = append(want, parts.Span{From: from, To: min(from+size, sections)})
			}
			if got := parts.Plan(make(pages, sections), atMost(size)); !slices.Equal(got, want) {
				t.Fatalf("%d sections by %d: got %v", sections, size, got)
			}
		}
	}
}

func TestCutAroundFindsTheHalvesOfAnEarlierReading(t *testing.T) {
	t.Parallel()
	planned := []parts.Span{{From: 0, To: 8}, {From: 8, To: 16}, {From: 16, To: 20}}
	got := parts.CutAround(planned, []parts.Span{{From: 2, To: 4}, {From: 8, To: 16}})
	if want := "[{0 2} {2 4} {4 8} {8 16} {16 20}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

// Whatever the order of the answers, the provider's real limit and the failures.
func TestNoItemIsLostOrDoubled(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			doc := make(pages, 1+random.IntN(30))
			for i := range doc {
				doc[i] = fmt.Sprintf("%d,%d", i, random.IntN(2))
			}
			accepted := atMost(1 + random.IntN(30))
			var mu sync.Mutex
			tries := map[string]int{}
			running := 0
			b := newBench(t, `{"type":"array"}`, doc, func(r parts.Request) (string, error) {
				mu.Lock()
				tries[r.Input]++
				running++
				fails := r.Schema != nil && tries[r.Input] == 1 && random.IntN(4) == 0
				if running > 4 || running > 1 && tries[r.Input] > 1 {
					t.Errorf("seed %d: try %d of a part is one of %d runs", seed, tries[r.Input], running)
				}
				delay := time.Duration(random.IntN(100))
				mu.Unlock()
				time.Sleep(delay)
				mu.Lock()
				defer mu.Unlock()
				running--
				switch {
				case !accepted(r.Input, nil):
					return "", errTooLong
				case fails:
					return "", errPassing
				}
				return "[" + strings.ReplaceAll(r.Input, "\n", ",") + "]", nil
			})
			b.Fits = atMost(1 + random.IntN(40))
			got, err := b.Read(t.Context())
			if want := "[" + strings.Join(doc, ",") + "]"; err != nil || string(got) != want {
				t.Errorf("seed %d: got %s, %v; want %s", seed, got, err, want)
			}
		})
	}
}

func TestPartsRunSideBySide(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		b := newBench(t, `{"type":"array"}`, make(pages, 8), func(parts.Request) (string, error) {
			time.Sleep(time.Minute)
			return "[]", nil
		})
		if got, err := b.Read(t.Context()); err != nil || !json.Valid(got) || time.Since(start) != 2*time.Minute {
			t.Errorf("got %s, %v after %v", got, err, time.Since(start))
		}
	})
}

func TestAFailureThatStaysEndsTheReading(t *testing.T) {
	t.Parallel()
	for want, mostRuns := range map[error]int{errFinal: 4, errPassing: 9, errTooLong: 40} {
		b := newBench(t, `{"type":"array"}`, make(pages, 256), func(parts.Request) (string, error) { return "", want })
		b.Fits = atMost(32)
		if _, err := b.Read(t.Context()); !errors.Is(err, want) || len(b.requests) > mostRuns {
			t.Errorf("got %v after %d runs, want %v after %d at most", err, len(b.requests), want, mostRuns)
		}
	}
}

func TestNoPartStartsAfterTheContextHasEnded(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b := newBench(t, `{"type":"array"}`, make(pages, 100), func(parts.Request) (string, error) {
		cancel()
		return "", errPassing
	})
	if _, err := b.Read(ctx); err == nil || len(b.requests) > 4 {
		t.Errorf("got %v after %d runs", err, len(b.requests))
	}
}
