package openai

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/stack"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// response is the last form of a response.
type response struct {
	ID         string    `json:"id"`
	Model      string    `json:"model"`
	Status     string    `json:"status"`
	Error      *apiError `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage  usage        `json:"usage"`
	Output []outputItem `json:"output"`
}

type usage struct {
	Input        *int64 `json:"input_tokens"`
	Output       *int64 `json:"output_tokens"`
	Total        *int64 `json:"total_tokens"`
	InputDetails struct {
		Cached     int64 `json:"cached_tokens"`
		CacheWrite int64 `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
}

func (d *decoder) lastEvent(name string, data []byte, r *direct.Response) {
	stack.Grow()
	var event struct {
		Response response `json:"response"`
	}
	if !decode(data, &event, r) {
		return
	}
	last := &event.Response
	if name == "response.failed" && last.Error == nil && last.Usage.tokens() == nil {
		return // Azure gives the cause in a further event
	}
	d.end(last, r)
}

// wholeResponse reads a response that has come without events.
func (d *decoder) wholeResponse(data []byte, r *direct.Response) {
	var whole response
	switch {
	case len(data) > pipeline.MaxFrame:
		r.End(direct.TooLarge())
	case json.Unmarshal(data, &whole) != nil, whole.Output == nil && whole.Error == nil:
		r.End(direct.Malformed(fmt.Sprintf("a body of %d bytes is not what the Responses API sends", len(data))))
	default:
		d.end(&whole, r)
	}
}

func (d *decoder) end(last *response, r *direct.Response) {
	if len(last.Output) == 0 {
		d.addSkipped(r)
	} else if !r.HasItems() {
		for i := range last.Output {
			d.add(&last.Output[i], r)
		}
	}
	tokens := last.Usage.tokens()
	served := d.served(last.Model)
	r.End(direct.Ending{
		ID:      last.ID,
		Served:  served,
		Tokens:  tokens,
		Problem: cmp.Or(d.problemOf(last, tokens), d.problem, d.rerouted(served)),
	})
}

// tokens returns nil for counts that are missing. No request has no input at all, so
// that is how some servers spell it.
func (u *usage) tokens() *pipeline.Tokens {
	if u.Input == nil || u.Output == nil || *u.Input == 0 && *u.Output == 0 {
		return nil
	}
	t := &pipeline.Tokens{Sum: *u.Input + *u.Output, Counts: ledger.Counts{
		Input: *u.Input, Cached: u.InputDetails.Cached, CacheWrite: u.InputDetails.CacheWrite,
		Output: *u.Output, Reasoning: u.OutputDetails.Reasoning,
	}}
	if u.Total != nil {
		t.Sum = *u.Total
	}
	return t
}

func (d *decoder) problemOf(last *response, tokens *pipeline.Tokens) *direct.Problem {
	switch {
	case last.Error != nil:
		return last.Error.problem(0)
	case last.Incomplete.Reason == "max_output_tokens":
		return direct.CutAt(d.limit)
	case last.Incomplete.Reason == "content_filter":
		return direct.NewProblem(fault.Refusal, "its content filter stopped the output")
	case last.Status == "incomplete":
		return direct.NewProblem(fault.OutputCut, "it is incomplete: "+last.Incomplete.Reason)
	case last.Status != "completed" && last.Status != "":
		return direct.NewProblem(fault.TurnFailed, "its status is "+last.Status)
	}

	llama := d.api.llama.props.Load()
	if llama == nil || tokens == nil {
		return nil
	}
	switch window := llama.Settings.Window; {
	case d.limit > 0 && tokens.Output >= d.limit:
		return direct.CutAt(d.limit)
	case window > 0 && tokens.Sum >= window:
		return direct.NewProblem(fault.ContextExceeded, fmt.Sprintf("the output has filled the window of %d tokens", window))
	}
	return nil
}

var (
	openAIModel = regexp.MustCompile(`^(gpt-|o\d)[\w.-]{0,100}$`)
	snapshot    = regexp.MustCompile(`-\d{4}-\d\d-\d\d$`)
)

// served returns the model that has answered, if it is another of OpenAI's than was
// asked for. A deployment or a local model has a name of its owner's choice.
func (d *decoder) served(model string) string {
	if model == d.model || d.api.isAzure || d.api.llama.props.Load() != nil {
		return ""
	}
	model = snapshot.ReplaceAllString(model, "")
	asked := snapshot.ReplaceAllString(d.model, "")
	if model == asked || !openAIModel.MatchString(model) || !openAIModel.MatchString(asked) {
		return ""
	}
	return model
}

// rerouted returns nil if the model that was asked for can be an alias of the one served.
func (d *decoder) rerouted(served string) *direct.Problem {
	if served == "" || strings.HasPrefix(served, d.model+"-") || strings.HasSuffix(d.model, "-latest") {
		return nil
	}
	return direct.NewProblem(fault.Rerouted, fmt.Sprintf("the provider moved the run from %q to %q", d.model, served))
}
