// Package rollout writes and reads the file in which Codex keeps a thread.
//
// A conversation travels as such a file because only a resumed thread can keep the
// provider's cache key: a thread that is seeded through the protocol gets a new
// one. The user's message is in the file too, since Codex copies a turn's input to
// the databases in its home. The format is not documented, so this package uses
// as little of it as it can.
package rollout

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/codex-terra/terra/internal/codex/scratch"
	"github.com/codex-terra/terra/internal/codex/wire"
	"github.com/codex-terra/terra/pipeline"
)

// record is a line of the file.
type record[P any] struct {
	Timestamp string `json:"timestamp"`
	Type      string `json:"type"`
	Payload   P      `json:"payload"`
}

const (
	headRecord = "session_meta"
	itemRecord = "response_item"

	// Codex requires a time in each line, and does nothing with it.
	timestamp = "2000-01-01T00:00:00.000Z"
)

// head is the first line, as Terra writes it.
type head struct {
	Tools      []wire.Tool `json:"dynamic_tools"`
	ID         string      `json:"id"`
	CacheKey   string      `json:"session_id"`
	Provider   string      `json:"model_provider,omitempty"`
	Timestamp  string      `json:"timestamp"`
	Dir        string      `json:"cwd"`
	Originator string      `json:"originator"`
	Version    string      `json:"cli_version"`
}

// Options say how Codex is to take a conversation up.
type Options struct {
	// Branch gives the thread an ID of its own, for when the conversation's is in
	// use. The cache key stays.
	Branch bool
	// OldCodex leaves out what releases before [wire.NewestTested] may not read.
	OldCodex bool
}

// File is a run's conversation in a temporary folder, to which Codex appends a turn.
type File struct {
	wire.ThreadFile
	tail

	policy   *pipeline.Policy
	options  Options
	cacheKey string
	dir      *scratch.Dir
	writeErr error
}

// Create makes an empty file for the policy's History. The caller must call Close.
func Create(p *pipeline.Policy, options Options) (*File, error) {
	dir, err := scratch.New("conversation")
	if err != nil {
		return nil, err
	}
	// The hash keeps a stored value from naming a thread of the Codex home.
	f := &File{policy: p, options: options, dir: dir, cacheKey: uuid.NewSHA1(uuid.Nil, []byte(p.History.ID)).String()}
	f.Path = filepath.Join(dir.Path, "conversation.jsonl")
	f.ThreadID = f.cacheKey
	if options.Branch {
		f.ThreadID = uuid.NewString()
	}
	f.file, err = os.OpenFile(f.Path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	return f, nil
}

// write fills the file. Codex resumes a thread only under the provider that its file
// names, and that is not known before the handshake.
func (f *File) write(provider string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := bufio.NewWriterSize(f.file, 64<<10)
	enc := jsontext.NewEncoder(w) // it ends each value with a newline
	err := json.MarshalEncode(enc, record[head]{timestamp, headRecord, head{
		Tools:      wire.Tools(f.policy),
		ID:         f.ThreadID,
		CacheKey:   f.cacheKey,
		Provider:   provider,
		Timestamp:  timestamp,
		Dir:        f.dir.Path,
		Originator: "terra",
		Version:    wire.OldestTested,
	}})
	items := f.policy.History.Items
	for i := 0; i < len(items) && err == nil; i++ {
		err = json.MarshalEncode(enc, record[item]{timestamp, itemRecord, encodeItem(&items[i], f.options.OldCodex)})
	}
	return errors.Join(err, w.Flush())
}

// Follow returns conn with what Codex appends to the file: each [pipeline.Item] of the
// conversation, and the raw events that Codex does not send for a resumed thread. The
// connection writes the file, and closes it.
func (f *File) Follow(conn pipeline.Connection) pipeline.Connection {
	return conversation{follow(conn, &f.tail, true), f}
}

type conversation struct {
	pipeline.Connection
	file *File
}

func (c conversation) Send(packet pipeline.Packet) error {
	if m, ok := packet.Command.(wire.Message); ok && m.Method == wire.ResumeThreadMethod {
		if err := c.file.write(m.Provider); err != nil {
			c.file.writeErr = fmt.Errorf("write the conversation for Codex: %w", err)
			return c.file.writeErr
		}
	}
	return c.Connection.Send(packet)
}

func (c conversation) Close() (stderr string, exit error) {
	stderr, exit = c.Connection.Close()
	if err := c.file.Close(); err != nil {
		c.file.policy.Log.Error("terra: could not remove a conversation's temporary file", "error", err)
	}
	return stderr, cmp.Or(c.file.writeErr, exit)
}

// Close removes the file and its folder.
func (f *File) Close() error { return errors.Join(f.file.Close(), f.dir.Remove()) }
