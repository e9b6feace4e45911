package worker_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

func TestFormatVersion2(t *testing.T) {
	var job worker.Job // read by another decoder than the worker's
	testenv.Equal(t, "Unmarshal", json.Unmarshal([]byte(golden("job.v2")), &job), nil)

	t.Run("a job is written as the golden file", func(t *testing.T) {
		testenv.Equal(t, "payload", string(testenv.Must(worker.EncodeJob(job)).Payload), golden("job.v2"))
	})
	t.Run("the golden job's image, effort and models reach the provider", func(t *testing.T) {
		r := rig.OnCodex(t, fakeserver.Script{Rounds: succeeds.Rounds, ByModel: map[string][]fakeserver.Round{job.Model: {rig.Done}}})
		w, b := newWorker(worker.Config{Run: r.Client().Run})
		testenv.Equal(t, "Handle", w.Handle(raw(golden("job.v2"))), nil)
		testenv.Equal(t, "arguments", string(b.result(t).Arguments), answer)
		testenv.Equal(t, "bills", len(b.bills()), 2)
		var asked []string
		for _, request := range r.Provider.Requests() {
			prompt := rig.Decode[rig.Prompt](t, request)
			asked = append(asked, fmt.Sprint(prompt.Model, " ", prompt.Reasoning.Effort, " ", strings.Count(string(request), "data:image/")))
		}
		testenv.Equal(t, "requests", strings.Join(asked, ", "), "gpt-5.6-luna low 1, gpt-5.6-terra low 1, gpt-5.6-terra low 1")
	})

	encoded := base64.StdEncoding.EncodeToString(job.Images[0])
	for name, edit := range map[string][2]string{
		"as it is":                {},
		"with a number for a cap": {`"2.5"`, `2.50`},
		"with wrapped base64":     {encoded, encoded[:76] + `\r\n` + encoded[76:] + `\n`},
	} {
		testenv.Bubble(t, "the golden job becomes a run "+name, func(t *testing.T) {
			m := new(model)
			w, b := newWorker(worker.Config{Run: m.Run})
			testenv.Equal(t, "Handle", w.Handle(raw(strings.Replace(golden("job.v2"), edit[0], edit[1], 1))), nil)
			testenv.Equal(t, "the result", string(b.on(worker.ResultTopic)[0].Payload), golden("result.v1"))
			run := m.runs[0]
			testenv.Equal(t, "images", fmt.Sprint(run.Images), fmt.Sprint(job.Images))
			testenv.Equal(t, "the rest", fmt.Sprintln(run.Model, run.ReasoningEffort, run.Fallbacks, run.MaxCents), "gpt-5.6-luna low [gpt-5.6-terra] 2.5\n")
		})
	}
}

// The first release refuses every version but 1, and every field that it lacks.
func TestOnlyJobsThatNeedItHaveVersion2(t *testing.T) {
	for name, test := range map[string]struct {
		set     func(*worker.Job)
		version string
	}{
		"images":    {func(j *worker.Job) { j.Images = [][]byte{{1}} }, "2"},
		"a model":   {func(j *worker.Job) { j.Model = "m" }, "2"},
		"an effort": {func(j *worker.Job) { j.ReasoningEffort = "low" }, "2"},
		"fallbacks": {func(j *worker.Job) { j.Fallbacks = []string{"m"} }, "2"},
		"a cap":     {func(j *worker.Job) { j.MaxCents = decimal.New(1, 2) }, "2"},
		"empty ones": {func(j *worker.Job) {
			j.Images = [][]byte{}
			j.Fallbacks = []string{}
			j.MaxCents = decimal.New(0, -2)
		}, "1"},
	} {
		job := newJob("j")
		test.set(&job)
		payload := string(testenv.Must(worker.EncodeJob(job)).Payload)
		testenv.Equal(t, "the start of a job with "+name, payload[:12], `{"version":`+test.version)
		testenv.Equal(t, "it is the plain job", payload == string(jobMessage("j").Payload), test.version == "1")
	}
}

func TestEncodeJobRefusesABadCap(t *testing.T) {
	for _, cents := range []decimal.Decimal{decimal.New(-1, 0), decimal.New(1, 12), decimal.New(1, -19), decimal.New(1, 999_999_999)} {
		job := newJob("j")
		job.MaxCents = cents
		if _, err := worker.EncodeJob(job); err == nil || !strings.Contains(err.Error(), "above zero") {
			t.Errorf("with the exponent %d, EncodeJob returned %v", cents.Exponent(), err)
		}
	}
}

func TestACapCoversAllAttempts(t *testing.T) {
	for cents, want := range map[string]string{"0.5": "[0.5 0.25] over_cap", "0.6": "[0.6 0.35 0.1] over_cap", "0": "[0 0 0 0] timeout"} {
		testenv.Bubble(t, cents, func(t *testing.T) {
			m := &model{failures: repeat(terra.ReasonTimeout, 4)}
			job := newJob("j")
			job.MaxCents = decimal.RequireFromString(cents)
			w, b := newWorker(worker.Config{Run: m.Run})
			testenv.Equal(t, "Handle", w.Handle(testenv.Must(worker.EncodeJob(job))), nil)
			var caps []decimal.Decimal
			for _, run := range m.runs {
				caps = append(caps, run.MaxCents)
			}
			testenv.Equal(t, "the runs' caps, and the reason", fmt.Sprint(caps, " ", b.failure(t).Reason), want)
		})
	}
}

// A rate that comes of a division, as from another currency, gives a price 22 decimals.
func TestTheClientTakesWhatIsLeftOfACap(t *testing.T) {
	client := fakeClient(t, ledger.New(), succeeds)
	price := decimal.NewFromInt(100).Div(decimal.NewFromInt(3)).Shift(-6)
	bill := &ledger.Event{ID: "first", Usage: ledger.Usage{ledger.InputTokens: {Units: decimal.NewFromInt(1), PriceCents: price}}}
	var attempts int
	w, b := newWorker(worker.Config{Backoff: time.Millisecond, Run: func(ctx context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
		attempts++
		if attempts == 1 {
			return terra.ToolRunResult{}, &terra.Error{Reason: terra.ReasonTimeout, Retryable: true, Bill: bill}
		}
		return client.Run(ctx, run)
	}})
	job := newJob("j")
	job.MaxCents = decimal.NewFromInt(25)
	testenv.Equal(t, "Handle", w.Handle(testenv.Must(worker.EncodeJob(job))), nil)
	testenv.Equal(t, "the error", b.result(t).Error, nil)
}
