package fakeserver

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// A rollout is the file in which Codex keeps a thread. Terra hands a conversation
// over as one, and reads the turn from what is appended to it.
type rollout struct {
	ID       string
	Provider string
	Tools    []string
	Input    *string // the first
	Text     []byte
}

func readRollout(path string) (r rollout, err error) {
	if r.Text, err = os.ReadFile(path); err != nil {
		return r, err
	}
	for line := range bytes.Lines(r.Text) {
		var record struct {
			Type    string
			Payload struct {
				ID, Role string
				Provider string `json:"model_provider"`
				Content  []struct{ Text string }
				Tools    []struct{ Name string } `json:"dynamic_tools"`
			}
		}
		if err := json.Unmarshal(line, &record); err != nil {
			return r, err
		}
		switch p := record.Payload; {
		case record.Type == "session_meta":
			r.ID = p.ID
			r.Provider = p.Provider
			for _, tool := range p.Tools {
				r.Tools = append(r.Tools, tool.Name)
			}
		case p.Role == "user" && r.Input == nil:
			r.Input = &p.Content[0].Text
		}
	}
	return r, nil
}

func appendRecord(path, kind string, payload object) {
	f := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	must(f.Write(encode(object{"timestamp": "2000-01-01T00:00:00.000Z", "type": kind, "payload": payload})))
	check(f.Close())
}

// record adds to the thread's file, if it has one.
func (s *appServer) record(kind string, payload object) {
	if !s.thread.Ephemeral {
		appendRecord(s.path(), kind, payload)
	}
}

// mark says that a script's first n rounds have been played. It ends the IDs of the
// last one's items, so that it travels with a conversation to any other server.
func mark(rounds []Round, n int) string {
	played := sha256.Sum256(must(json.Marshal(rounds[:n])))
	return fmt.Sprintf("_round%d_%x", n, played[:6])
}

var marks = regexp.MustCompile(`_round(\d+)_[0-9a-f]{12}`)

// position returns how many of rounds a thread has been through, by the marks in text.
func position(rounds []Round, text []byte) int {
	found := marks.FindAllSubmatch(text, -1)
	for i := len(found) - 1; i >= 0; i-- {
		if n, err := strconv.Atoi(string(found[i][1])); err == nil && n <= len(rounds) && mark(rounds, n) == string(found[i][0]) {
			return n
		}
	}
	return 0
}

// resumeFile opens a thread that the client has written. The server keeps none of its
// text, only how far the script has been played.
func (s *appServer) resumeFile(path, model string) error {
	r, err := readRollout(path)
	if err != nil || r.ID != s.threadID || r.Input == nil {
		return fmt.Errorf("failed to read thread from %s", path)
	}
	s.file = path
	s.rounds = s.script.rounds(model, *r.Input)
	s.thread = thread{
		Tools:    r.Tools,
		Provider: cmp.Or(r.Provider, s.script.homeProvider()),
		Next:     max(position(s.rounds, r.Text), position(s.rounds, []byte(s.thread.Mark))),
		Requests: s.thread.Requests,
	}
	return nil
}

// writeHead writes the first line of a stored thread's file.
func (s *appServer) writeHead(params json.RawMessage) {
	var p struct {
		BaseInstructions string
		DynamicTools     json.RawMessage
	}
	check(json.Unmarshal(params, &p))
	appendRecord(s.path(), "session_meta", object{
		"id": s.threadID, "model_provider": s.thread.Provider,
		"base_instructions": object{"text": p.BaseInstructions}, "dynamic_tools": p.DynamicTools,
	})
}

func (s *appServer) path() string { return cmp.Or(s.file, s.threadFile()+"l") }

// result returns a call's item as it is after a reply.
func result(callID, text string) object {
	return object{"id": callID, "contentItems": []object{{"text": text}}}
}

// recordResults adds what the model is told of the round's calls, in their order.
func (s *appServer) recordResults() {
	for _, item := range s.results {
		var call struct{ ContentItems []struct{ Text string } }
		text := "dynamic tool call was cancelled before receiving a response"
		if json.Unmarshal(encode(item), &call) == nil && len(call.ContentItems) > 0 {
			text = call.ContentItems[0].Text
		}
		s.record("response_item", object{"type": "function_call_output", "call_id": item["id"], "output": text})
	}
	s.results = nil
}

func (r Round) reasoning(id string) object {
	return object{"type": "reasoning", "id": id, "summary": []object{}, "encrypted_content": r.Reasoning}
}

func (m utterance) item(id string) object {
	return object{
		"type": "message", "id": id, "role": "assistant", "phase": m.phase,
		"content": []object{{"type": "output_text", "text": m.text}},
	}
}

func (c ToolCall) item(id, mark string) object {
	return object{"type": "function_call", "id": "fc_" + id + mark, "call_id": id, "name": c.Name, "arguments": c.Arguments}
}
