package ollama

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/codex-terra/terra/internal/direct"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/history"
	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/pipeline"
)

// A decoder reads one response.
type decoder struct {
	model   *model
	options options // of the request

	text strings.Builder // of the message in progress
}

type line struct {
	Message    message `json:"message"`
	Error      string  `json:"error"`
	Done       bool    `json:"done"`
	DoneReason string  `json:"done_reason"`
	Input      int64   `json:"prompt_eval_count"`
	Output     int64   `json:"eval_count"`
}

func (d *decoder) Frame(f *pipeline.Frame, r *direct.Response) {
	var l line
	if json.Unmarshal(f.Params, &l) != nil {
		r.End(direct.Malformed(fmt.Sprintf("a line of %d bytes is not what Ollama sends", f.Size)))
		return
	}
	if l.Error != "" {
		r.End(direct.Ending{Problem: problemOf(0, l.Error)})
		return
	}
	if d.text.Len()+len(l.Message.Content) > pipeline.MaxFrame {
		r.End(direct.TooLarge())
		return
	}
	if l.Message.Thinking != "" {
		r.Progress()
	}
	if l.Message.Content != "" {
		d.text.WriteString(l.Message.Content)
		r.Delta(l.Message.Content)
	}
	for _, c := range l.Message.Calls {
		d.endMessage(r)
		r.Add(history.Item{Kind: history.Call, CallID: c.ID, Name: c.Function.Name, Arguments: string(c.Function.Arguments)})
	}
	if l.Done {
		d.endMessage(r)
		r.End(direct.Ending{Tokens: l.tokens(), Problem: d.problemOf(&l)})
	}
}

func (d *decoder) endMessage(r *direct.Response) {
	if d.text.Len() > 0 {
		r.Add(history.Item{Kind: history.Assistant, Text: d.text.String()})
		d.text.Reset()
	}
}

func (l *line) tokens() *pipeline.Tokens {
	if l.Input == 0 && l.Output == 0 {
		return nil
	}
	return &pipeline.Tokens{Counts: ledger.Counts{Input: l.Input, Output: l.Output}, Sum: l.Input + l.Output}
}

func (d *decoder) problemOf(last *line) *direct.Problem {
	switch last.DoneReason {
	case "stop", "":
		return nil
	case "length":
		return d.cut(last)
	case "content_filter":
		return direct.NewProblem(fault.Refusal, "its content filter stopped the output")
	}
	return direct.NewProblem(fault.TurnFailed, "it ended for the reason "+last.DoneReason)
}

// cut finds out which limit a response has stopped at. Ollama has one word for all.
func (d *decoder) cut(last *line) *direct.Problem {
	size := d.options.Window
	switch {
	case d.options.MaxOutput > 0 && last.Output >= d.options.MaxOutput:
		return direct.CutAt(d.options.MaxOutput)
	case last.Input+last.Output < size:
		return direct.CutAt(0)
	}
	problem := direct.NewProblem(fault.OutputCut, fmt.Sprintf("the output has filled the window of %d tokens", size))
	problem.Mended = d.model.window.fit(last.Input+longOutput) > size
	return problem
}

func (d *decoder) Status(status int, body []byte) *direct.Problem {
	problem := readError(status, body)
	if status == http.StatusRequestEntityTooLarge {
		return problem // a proxy has refused it, so another window does not help
	}
	if strings.HasPrefix(problem.Message, "think value") {
		d.model.noLevels.Store(true)
		problem.Mended = true
	}
	if problem.Reason == fault.ContextExceeded {
		size := d.options.Window
		problem.Mended = d.model.window.fit(2*size) > size
		problem.Message = fmt.Sprintf("the input does not fit the model's window of %d tokens", size)
	}
	if problem.Reason == fault.ContextExceeded && !problem.Mended || status == http.StatusInternalServerError {
		d.model.window.reset()
	}
	return problem
}

func readError(status int, body []byte) *direct.Problem {
	var l line
	_ = json.Unmarshal(body, &l) // a body that is not Ollama's is left out
	return problemOf(status, l.Error)
}

func problemOf(status int, message string) *direct.Problem {
	p := &direct.Problem{Message: message, Complaint: fault.OfProvider(status, message)}
	switch {
	case strings.HasPrefix(message, "error parsing tool call"):
		return direct.Unparsed()
	case strings.Contains(message, "exceeds the context length"):
		p.Reason = fault.ContextExceeded
	case status == http.StatusNotFound && strings.Contains(message, "not found"):
		p.Reason = fault.ModelNotServed
	case status == http.StatusNotFound:
		p.Cure = `Check that the URL is Ollama's own, without "/v1" or "/api".`
	case status == http.StatusTooManyRequests && strings.Contains(message, "usage limit"):
		p.Reason = fault.UsageLimit
	case status == 0 && p.Reason == "": // the process that runs the model has failed
		p.Reason = fault.ProviderUnavailable
	}
	return p
}
