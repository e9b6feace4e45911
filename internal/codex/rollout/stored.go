package rollout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/internal/fault"
	"github.com/codex-terra/terra/internal/schema"
	"github.com/codex-terra/terra/pipeline"
)

// storedHead is what the first line of a stored thread says of how it was started.
type storedHead struct {
	Instructions struct {
		Text string `json:"text"`
	} `json:"base_instructions"`
	Tools []wire.Tool `json:"dynamic_tools"`
}

// Resume returns the connection of a run that resumes a stored thread. Codex tells
// neither that thread's tools nor its raw events, so the connection reads them from the
// thread's file. It sends the tools as [pipeline.Tools].
func Resume(ctx context.Context, conn pipeline.Connection, p *pipeline.Policy, schemas *schema.Cache) pipeline.Connection {
	s := &stored{Connection: conn, frames: make(chan []pipeline.Msg)}
	go func() { // whoever drains the frames has waited for it
		defer close(s.frames)
		for batch := range conn.Frames() {
			if path := threadPath(batch); path != "" {
				s.path.Store(&path)
				s.frames <- []pipeline.Msg{readTools(ctx, path, p, schemas)}
			}
			s.frames <- batch
		}
	}()
	return follow(s, &s.tail, false)
}

type stored struct {
	pipeline.Connection
	frames chan []pipeline.Msg
	path   atomic.Pointer[string]
	tail   tail
}

func (s *stored) Frames() <-chan []pipeline.Msg { return s.frames }

func (s *stored) Send(packet pipeline.Packet) error {
	m, ok := packet.Command.(wire.Message)
	if path := s.path.Load(); ok && m.ID == wire.TurnID && path != nil {
		if err := s.tail.open(*path); err != nil {
			return err
		}
	}
	return s.Connection.Send(packet)
}

func (s *stored) Close() (stderr string, exit error) {
	_ = s.tail.file.Close() // it is only read, and may be nil
	return s.Connection.Close()
}

// threadPath returns the file that a response names. Taking a turn back can change it.
func threadPath(batch []pipeline.Msg) string {
	for _, m := range batch {
		if f, ok := m.(*pipeline.Frame); ok && (isResponse(f, wire.ThreadID) || isResponse(f, wire.RevertID)) {
			return wire.Identify(f.Result).Thread.Path
		}
	}
	return ""
}

// readTools returns the tools, or the failure of a run whose calls could not be checked.
func readTools(ctx context.Context, path string, p *pipeline.Policy, schemas *schema.Cache) pipeline.Msg {
	head, err := readHead(path)
	if err != nil {
		return pipeline.Wrap(fault.ThreadNotFound, err, "cannot read the thread's tools")
	}
	if !strings.HasPrefix(head.Instructions.Text+"\n\n", p.Instructions+"\n\n") {
		p.Log.WarnContext(ctx, "terra: Config.BaseInstructions has changed, but a resumed thread keeps its first instructions")
	}
	tools := pipeline.Tools{}
	for _, tool := range head.Tools {
		if tool.Type == "namespace" {
			continue
		}
		tools[tool.Name], err = schemas.Compile(ctx, head.schemaOf(tool))
		if err != nil {
			return pipeline.Wrap(fault.InvalidSchema, err, fmt.Sprintf("the schema of the thread's tool %.80q", tool.Name))
		}
	}
	return tools
}

func readHead(path string) (storedHead, error) {
	f, err := os.Open(path)
	if err != nil {
		return storedHead{}, err
	}
	defer f.Close() //nolint:errcheck // it is only read
	var first record[storedHead]
	if json.UnmarshalDecode(jsontext.NewDecoder(f), &first) != nil || first.Type != headRecord {
		return storedHead{}, errors.New("the thread's file has an unknown format")
	}
	return first.Payload, nil
}

// noted matches a whole schema in the instructions of a thread that has no
// [wire.KeptSchema]. Earlier releases stored such threads.
var noted = regexp.MustCompile(`(?m)^The definition of (\S+) is abridged\. .* must satisfy this JSON Schema:\n(.*)$`)

// schemaOf returns the schema that the caller gave a tool.
func (h storedHead) schemaOf(tool wire.Tool) []byte {
	var keywords map[string]jsontext.Value
	_ = json.Unmarshal(tool.InputSchema, &keywords) // compiling it names the fault
	if kept, err := jsontext.AppendUnquote(nil, keywords[wire.KeptSchema]); err == nil {
		return kept
	}
	for _, note := range noted.FindAllStringSubmatch(h.Instructions.Text, -1) {
		if note[1] == tool.Name {
			return []byte(note[2])
		}
	}
	return schema.WithoutEnvelope(tool.InputSchema)
}
