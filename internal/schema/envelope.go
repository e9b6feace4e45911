package schema

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// WithoutEnvelope returns the schema that a [Schema.Parameters] stands for. Parameters
// that have no envelope stay as they are.
func WithoutEnvelope(parameters []byte) []byte {
	var outer struct {
		Properties  map[string]map[string]jsontext.Value `json:"properties"`
		Defs        jsontext.Value                       `json:"$defs"`
		Definitions jsontext.Value                       `json:"definitions"`
	}
	if json.Unmarshal(parameters, &outer) != nil || outer.Properties[envelope] == nil {
		return parameters
	}
	inner := outer.Properties[envelope]
	if outer.Defs != nil {
		inner["$defs"] = outer.Defs
	}
	if outer.Definitions != nil {
		inner["definitions"] = outer.Definitions
	}
	schema, _ := json.Marshal(inner, json.Deterministic(true)) // it has just been parsed
	return schema
}
