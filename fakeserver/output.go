package fakeserver

import "encoding/json"

// under returns r as a model plays it. With an output schema and no tool, the
// arguments of its one call are its answer. They are not made to fit the schema, so
// a script that fails with a tool fails here too.
func (r Round) under(schema json.RawMessage, tools int) Round {
	if schema == nil || tools > 0 || len(r.Calls) != 1 {
		return r
	}
	var messages []Message
	for _, m := range r.Messages {
		messages = append(messages, Message{Text: m.Text, Commentary: true})
	}
	messages = append(messages, Message{Text: r.Calls[0].Arguments})
	r.Messages = messages
	r.Calls = nil
	return r
}

// within returns r as a model plays it under a limit on output tokens. Zero is no limit.
func (r Round) within(limit int64) Round {
	if limit <= 0 || !r.hasOutput() {
		return r
	}
	if r.UseAllOutput {
		r.Usage.Output = limit
	}
	if r.Usage.Output > limit {
		r.Usage.Output = limit
		r.Failure = Incomplete
	}
	r.Usage.Reasoning = min(r.Usage.Reasoning, limit)
	return r
}

// schemaError returns the body of the provider's 400 for an output schema, or nil
// if it takes the schema or there is none.
func schemaError(schema json.RawMessage) []byte {
	if schema == nil {
		return nil
	}
	problem := StrictProblem(schema)
	if problem == "" {
		return nil
	}
	return encode(object{"error": object{
		"type": "invalid_request_error", "code": "invalid_json_schema", "param": "text.format.schema",
		"message": "Invalid schema for response_format: " + problem,
	}})
}
