package fakeserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// leastOutputLimit is the smallest max_output_tokens that OpenAI takes.
const leastOutputLimit = 16

// responsesRequest is a request of the Responses API, as far as the provider reads it.
type responsesRequest struct {
	Model     string
	Stream    bool
	CacheKey  string `json:"prompt_cache_key"`
	MaxOutput *int64 `json:"max_output_tokens"`
	Tools     []struct{}
	Input     inputItems
	Text      struct {
		Format struct {
			Schema json.RawMessage
			Strict bool
		}
	}
}

type inputItem struct {
	Type, Role string
	Content    firstText
	Arguments  string
	Tools      []struct{}
}

// inputItems is a list of items, or a string that stands for one message of the user.
type inputItems []inputItem

func (items *inputItems) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]inputItem)(items))
	}
	*items = inputItems{{Role: "user"}}
	return json.Unmarshal(data, &(*items)[0].Content)
}

// firstText is the text of a message, whose content is a string or a list of parts.
type firstText string

func (t *firstText) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*t = cmp.Or(*t, firstText(part.Text))
	}
	return err
}

func (p *Provider) serveResponses(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var wire responsesRequest
	err = json.Unmarshal(body, &wire)
	q := wire.request(body)
	fromCodex := isFromCodex(r)
	if fromCodex {
		q.thread = wire.CacheKey
	}
	switch {
	case !fromCodex && keyError(r).isSet():
		q.refusal = keyError(r)
	case err != nil:
		q.refusal = Error{Status: http.StatusBadRequest, Code: "invalid_json", Message: err.Error()}
	default:
		q.refusal = wire.refusal()
	}
	p.play(w, r, q, func(answer reply) {
		if !fromCodex {
			answer.Round = answer.forAPIKey()
		}
		sendResponse(w, answer, wire)
	})
}

func isFromCodex(r *http.Request) bool { return r.Header.Get("Originator") != "" }

// keyError quotes a wrong key, as OpenAI does, so a client must not pass its message on.
func keyError(r *http.Request) Error {
	key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if key == Key {
		return Error{}
	}
	return Error{Status: http.StatusUnauthorized, Code: "invalid_api_key", Message: "Incorrect API key provided: " + key}
}

// serveModels lets a client check its key. The provider plays any model, listed or not.
func serveModels(w http.ResponseWriter, r *http.Request) {
	if isFromCodex(r) {
		http.NotFound(w, r) // Codex wants a catalog of its own form, and does without
		return
	}
	if e := keyError(r); e.isSet() {
		sendStatus(w, e, object{"error": e.describe()})
		return
	}
	model := object{"id": "gpt-5.6-terra", "object": "model", "created": 0, "owned_by": "fakeserver"}
	sendStatus(w, Error{Status: http.StatusOK}, object{"object": "list", "data": []object{model}})
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "zstd" {
		return io.ReadAll(r.Body)
	}
	decoder, err := zstd.NewReader(r.Body, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return io.ReadAll(decoder)
}

func (wire responsesRequest) request(body []byte) request {
	q := request{body: body, model: wire.Model, schema: wire.Text.Format.Schema, tools: len(wire.Tools)}
	if wire.MaxOutput != nil {
		q.maxOutput = *wire.MaxOutput
	}
	for _, item := range wire.Input {
		q.tools += len(item.Tools)
		switch {
		case item.Type == "function_call":
			q.outputs = append(q.outputs, item.Arguments)
		case item.Role == "assistant":
			q.outputs = append(q.outputs, string(item.Content))
		case item.Role == "user" && len(q.outputs) == 0:
			q.input = string(item.Content)
		}
	}
	return q
}

// refusal returns the error for a request that OpenAI would not take.
func (wire responsesRequest) refusal() Error {
	if wire.MaxOutput != nil && *wire.MaxOutput < leastOutputLimit {
		return Error{
			Status: http.StatusBadRequest, Code: "integer_below_min_value",
			Message: fmt.Sprintf("Invalid 'max_output_tokens': expected a value >= %d.", leastOutputLimit),
		}
	}
	if format := wire.Text.Format; format.Strict {
		if body := schemaError(format.Schema); body != nil {
			return Error{Status: http.StatusBadRequest, Body: string(body)}
		}
	}
	return Error{}
}
