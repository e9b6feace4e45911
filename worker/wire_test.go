package worker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/testenv"
	"github.com/codex-terra/terra/worker"
)

// golden returns a file of testdata on one line. Those files are promises
// to other programs, so nothing rewrites them.
func golden(name string) string {
	var line bytes.Buffer
	return testenv.Must(&line, json.Compact(&line, testenv.Must(os.ReadFile("testdata/"+name+".json")))).String()
}

func raw(payload string) *message.Message { return message.NewMessage("uuid", []byte(payload)) }

func TestFormatVersion1(t *testing.T) {
	job := newJob("order-1041")
	job.Input = "Ship it to Oslo."
	job.Instructions = "Use the city's English name."
	job.MaxCalls = 2

	t.Run("a job is written as the golden file", func(t *testing.T) {
		testenv.Equal(t, "payload", string(testenv.Must(worker.EncodeJob(job)).Payload), golden("job.v1"))
	})
	testenv.Bubble(t, "the golden job becomes a run, a marker and a result", func(t *testing.T) {
		m := new(model)
		w, b := newWorker(worker.Config{Run: m.Run, Name: "w1"})
		testenv.Equal(t, "Handle", w.Handle(raw(golden("job.v1"))), nil)

		id := b.markers()[0].AttemptID
		want := terra.ToolRun{
			Input: job.Input, ToolName: job.ToolName, ToolDescription: job.ToolDescription, InputSchema: job.InputSchema,
			Instructions: job.Instructions, Attempts: 2, Labels: job.Labels,
			Metadata: map[string]string{"job_id": job.ID, "attempt_id": id},
		}
		if !reflect.DeepEqual(m.runs[0], want) {
			t.Errorf("the run = %+v, want %+v", m.runs[0], want)
		}
		testenv.Equal(t, "marker", string(b.messages[0].Payload), strings.Replace(golden("marker.v1"), "ATTEMPT", id, 1))
		testenv.Equal(t, "result", string(b.messages[2].Payload), golden("result.v1"))
	})
	testenv.Bubble(t, "a failure before the turn gives the other two", func(t *testing.T) {
		w, b := newWorker(worker.Config{Name: "w1", MaxAttempts: 1, Run: func(context.Context, terra.ToolRun) (terra.ToolRunResult, error) {
			return terra.ToolRunResult{}, &terra.Error{
				Retryable: true,
				Kind:      terra.Protocol, Reason: terra.ReasonUsageLimit, ResetsAt: time.Unix(fakeserver.ResetsAt, 0),
				Violations: []terra.Violation{{Pointer: "/city", Keyword: "type", Message: "got number, want string"}},
			}
		}})
		testenv.Equal(t, "Handle", w.Handle(raw(golden("job.v1"))), nil)
		testenv.Equal(t, "marker", string(b.messages[1].Payload), strings.Replace(golden("unspent.v1"), "ATTEMPT", b.markers()[0].AttemptID, 1))
		testenv.Equal(t, "the markers share a UUID", b.messages[0].UUID == b.messages[1].UUID, false)
		testenv.Equal(t, "result", string(b.messages[2].Payload), golden("failure.v1"))
	})
	t.Run("readers ignore a new field and refuse a new version", func(t *testing.T) {
		edit := func(name, start string) *message.Message {
			return raw(strings.Replace(golden(name), `{"version":1`, start, 1))
		}
		testenv.Equal(t, "job ID", testenv.Must(worker.DecodeResult(edit("result.v1", `{"version":1,"new":0`))).JobID, job.ID)
		testenv.Equal(t, "unspent", testenv.Must(worker.DecodeMarker(edit("unspent.v1", `{"version":1,"new":0`))).Unspent, true)
		_, resultErr := worker.DecodeResult(edit("result.v1", `{"version":2`))
		_, markerErr := worker.DecodeMarker(edit("marker.v1", `{"version":2`))
		testenv.Equal(t, "both are refused", resultErr != nil && markerErr != nil, true)
	})
}

func TestMessageUUIDsFitEveryAdapter(t *testing.T) {
	fits := strings.Repeat("x", 36)
	long := strings.Repeat("x", 37)
	testenv.Equal(t, "the UUID of a short ID", jobMessage(fits).UUID, fits)
	testenv.Equal(t, "the length of a long one's", len(jobMessage(long).UUID), 36)
	testenv.Equal(t, "a repeat's", jobMessage(long).UUID, jobMessage(long).UUID)
	testenv.Equal(t, "another job has the same", jobMessage(long).UUID == jobMessage(long+"x").UUID, false)

	w, b := newWorker(worker.Config{Run: func(context.Context, terra.ToolRun) (terra.ToolRunResult, error) {
		return terra.ToolRunResult{Arguments: []byte(answer)}, nil
	}})
	testenv.Equal(t, "Handle", w.Handle(jobMessage(long)), nil)
	testenv.Equal(t, "the result's job", b.result(t).JobID, long)
	testenv.Equal(t, "the last marker is unspent", b.markers()[1].Unspent, true)
	for i, msg := range b.messages {
		testenv.Equal(t, "the length of a UUID on "+b.topics[i], len(msg.UUID), 36)
	}
}

const smallJob = `{"version":1,"id":"j","labels":{"tenant":"acme"},"input":"hi","tool_name":"t","tool_description":"d","input_schema":{}}`

func swap(old, with string) string { return strings.Replace(smallJob, old, with, 1) }

// later returns smallJob in version 2, with more members.
func later(members string) string { return swap(`"version":1`, `"version":2,`+members) }

var foreignJobs = map[string]string{
	"a byte order mark":     "\ufeff" + smallJob,
	"CRLF":                  strings.ReplaceAll(smallJob, ",", ",\r\n") + "\r\n",
	"null optional fields":  swap(`"input"`, `"instructions":null,"max_calls":null,"input"`),
	"escapes":               swap(`"hi"`, `"\u0068\u0069"`),
	"version 1.0":           swap(`:1,`, `:1.0,`),
	"version 2 for nothing": later(`"images":null,"model":null,"fallbacks":null,"max_cents":null`),
	"the version last":      strings.TrimSuffix(swap(`"version":1,`, ""), "}") + `,"version":1}`,
}

func TestJobsFromOtherLanguages(t *testing.T) {
	for name, payload := range foreignJobs {
		testenv.Bubble(t, "may have "+name, func(t *testing.T) {
			m := new(model)
			w, b := newWorker(worker.Config{Run: m.Run})
			testenv.Equal(t, "Handle", w.Handle(message.NewMessage("", []byte(payload))), nil)
			testenv.Equal(t, "job ID", b.result(t).JobID, "j")
			testenv.Equal(t, "error", b.result(t).Error, nil)
			for _, run := range m.runs {
				run.Metadata = nil
				testenv.Equal(t, "the run", fmt.Sprint(run), fmt.Sprint(terra.ToolRun{
					Input: "hi", ToolName: "t", ToolDescription: "d", InputSchema: []byte("{}"), Labels: map[string]string{"tenant": "acme"},
				}))
			}
		})
	}
}

var refusedJobs = map[string]struct{ payload, id, cause string }{
	"an executable":        {swap(`"id"`, `"executable":"/bin/sh","id"`), "j", `unknown object member name "executable"`},
	"an environment":       {swap(`"id"`, `"env":["A=b"],"id"`), "j", `"env"`},
	"a model in version 1": {swap(`"id"`, `"model":"other","id"`), "j", `"model" needs "version": 2`},
	"version 1.5":          {swap(`:1,`, `:1.5,`), "j", `"version"`},
	"a cap of nothing":     {later(`"max_cents":"0"`), "j", "above zero"},
	"a negative cap":       {later(`"max_cents":-1`), "j", "/max_cents"},
	"a cap with a comma":   {later(`"max_cents":"1,5"`), "j", "/max_cents"},
	"a vast cap":           {later(`"max_cents":1e999999999`), "j", "/max_cents"},
	"a data URL":           {later(`"images":["aGk=","data:image/png;base64,aGk="]`), "j", `"/images/1": an image must be plain base64`},
	"a null image":         {later(`"images":[null]`), "j", "/images/0"},
	"a name in uppercase":  {swap(`"input"`, `"Input"`), "j", `"Input"`},
	"a repeated name":      {swap(`"input"`, `"input":"","input"`), "j", "duplicate"},
	"a newer version":      {`{"version":3,"input":[],"id":"j"}`, "j", "version 3"},
	"no version":           {swap(`"version":1,`, ""), "j", `"version"`},
	"a null input":         {swap(`"hi"`, "null"), "j", `"input"`},
	"Latin-1":              {swap("hi", "h\xe9"), "j", "UTF-8"},
	"a lone surrogate":     {swap("hi", `\ud83d`), "j", "surrogate"},
	"a numeric label":      {swap(`"acme"`, "7"), "j", "/labels/tenant"},
	"a numeric ID":         {swap(`"j"`, "7"), "uuid", "/id"},
	"a line break in ID":   {swap(`"j"`, `"a\nb"`), "uuid", `"id"`},
	"a cut":                {smallJob[:40], "j", "EOF"},
	"nothing":              {"", "uuid", "EOF"},
	"no object":            {"[]", "uuid", "array"},
}

func TestInvalidJobsAreRefused(t *testing.T) {
	for name, test := range refusedJobs {
		t.Run("with "+name, func(t *testing.T) {
			w, b := newWorker(worker.Config{Run: new(model).Run})
			msg := raw(test.payload)
			testenv.Equal(t, "Handle", w.Handle(msg), nil)

			want := worker.ReasonInvalidJob
			if name == "a newer version" {
				want = worker.ReasonUnsupportedVersion
			}
			testenv.Equal(t, "the job", state(msg), "acked")
			testenv.Equal(t, "topics", fmt.Sprint(b.topics), "[terra.results]")
			testenv.Equal(t, "job ID", b.result(t).JobID, test.id)
			testenv.Equal(t, "reason", b.failure(t).Reason, want)
			if got := b.failure(t).Message; !strings.Contains(got, test.cause) {
				t.Errorf("the message %q does not name %s", got, test.cause)
			}
		})
	}
	t.Run("and the result keeps the labels", func(t *testing.T) {
		w, b := newWorker(worker.Config{Run: new(model).Run})
		testenv.Equal(t, "Handle", w.Handle(raw(refusedJobs["an executable"].payload)), nil)
		testenv.Equal(t, "label", b.result(t).Labels["tenant"], "acme")
	})
	t.Run("by EncodeJob too", func(t *testing.T) {
		mangled := newJob("j")
		mangled.Input = "h\xe9"
		for _, job := range []worker.Job{newJob(""), newJob("a b"), newJob(strings.Repeat("x", 257)), mangled} {
			if _, err := worker.EncodeJob(job); err == nil {
				t.Errorf("EncodeJob(%+v) succeeded", job)
			}
		}
	})
}

// FuzzDecodeJob checks that any payload is acked with one readable result, and
// that the text of a job that runs is what another decoder finds in it.
func FuzzDecodeJob(f *testing.F) {
	f.Add([]byte(golden("job.v1")))
	f.Add([]byte(golden("job.v2")))
	for _, payload := range foreignJobs {
		f.Add([]byte(payload))
	}
	for _, test := range refusedJobs {
		f.Add([]byte(test.payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		ran := false
		w, b := newWorker(worker.Config{Name: "w", Run: func(_ context.Context, run terra.ToolRun) (terra.ToolRunResult, error) {
			ran = true
			var job struct{ Input string }
			testenv.Equal(t, "Unmarshal", json.Unmarshal(bytes.TrimPrefix(payload, []byte("\ufeff")), &job), nil)
			testenv.Equal(t, "input", run.Input, job.Input)
			return terra.ToolRunResult{Arguments: []byte(answer)}, nil
		}})
		testenv.Equal(t, "Handle", w.Handle(message.NewMessage("uuid", payload)), nil)
		testenv.Equal(t, "succeeded", b.result(t).Error == nil, ran)
	})
}
