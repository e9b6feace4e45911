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
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/codex-terra/terra/internal/codex"
	"github.com/codex-terra/terra/internal/history"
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

// Head is what the first line says of how a thread was started.
type Head struct {
	Instructions struct {
		Text string `json:"text"`
	} `json:"base_instructions,omitzero"`
	Tools []codex.Tool `json:"dynamic_tools"`
}

// ReadHead reads the first line of a stored thread.
func ReadHead(path string) (Head, error) {
	f, err := os.Open(path)
	if err != nil {
		return Head{}, err
	}
	defer func() { _ = f.Close() }()
	var first record[Head]
	if json.UnmarshalDecode(jsontext.NewDecoder(f), &first) != nil || first.Type != headRecord {
		return Head{}, errors.New("the thread's file has an unknown format")
	}
	return first.Payload, nil
}

// Thread is a conversation, and how Codex is to take it up.
type Thread struct {
	History history.History
	Tools   []codex.Tool

	// Branch gives the thread an ID of its own, for when the conversation's is in
	// use. The cache key stays.
	Branch bool
	// OldCodex leaves out what releases before [codex.NewestTested] may not read.
	OldCodex bool
}

// File is a thread in a temporary folder, to which Codex appends a turn.
type File struct {
	Path, ThreadID string

	file   *os.File
	rest   []byte // read, but not yet a whole line
	events []event
	items  []history.Item
}

// Create writes the file. The caller must call Close.
func Create(t Thread) (_ *File, err error) {
	dir, err := os.MkdirTemp("", "terra-conversation-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	// The hash keeps a stored value from naming a thread of the Codex home.
	key := uuid.NewSHA1(uuid.Nil, []byte(t.History.ID)).String()
	f := &File{ThreadID: key}
	if t.Branch {
		f.ThreadID = uuid.NewString()
	}
	if f.Path, err = filepath.Abs(filepath.Join(dir, "conversation.jsonl")); err != nil {
		return nil, err
	}
	if f.file, err = os.OpenFile(f.Path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if err := f.write(t, key); err != nil {
		return nil, errors.Join(fmt.Errorf("write %s: %w", f.Path, err), f.file.Close())
	}
	return f, nil
}

// write leaves the file's offset where Codex's lines will begin.
func (f *File) write(t Thread, key string) error {
	type head struct {
		Head
		ID         string `json:"id"`
		CacheKey   string `json:"session_id"`
		Timestamp  string `json:"timestamp"`
		Dir        string `json:"cwd"`
		Originator string `json:"originator"`
		Version    string `json:"cli_version"`
	}
	w := bufio.NewWriterSize(f.file, 64<<10)
	enc := jsontext.NewEncoder(w) // it ends each value with a newline
	err := json.MarshalEncode(enc, record[head]{timestamp, headRecord, head{
		Head{Tools: t.Tools}, f.ThreadID, key, timestamp, filepath.Dir(f.Path), "terra", codex.OldestTested,
	}})
	for i := 0; i < len(t.History.Items) && err == nil; i++ {
		err = json.MarshalEncode(enc, record[item]{timestamp, itemRecord, encodeItem(&t.History.Items[i], t.OldCodex)})
	}
	return errors.Join(err, w.Flush())
}

// Items returns what Codex has added to the conversation. It must not be called
// while a line follows the file.
func (f *File) Items() []history.Item {
	f.read()
	return f.items
}

// read takes the whole lines that have been appended since it last did. What cannot
// be read is missing from Items, which is how the caller finds out.
func (f *File) read() {
	more, _ := io.ReadAll(f.file)
	f.rest = append(f.rest, more...)
	for {
		line, rest, whole := bytes.Cut(f.rest, []byte("\n"))
		if !whole {
			return
		}
		f.rest = rest
		var r record[jsontext.Value]
		if json.Unmarshal(line, &r) != nil {
			continue
		}
		if r.Type == itemRecord {
			if item, ok := decodeItem(r.Payload); ok {
				f.items = append(f.items, item)
			}
		}
		if e, ok := eventOf(r); ok {
			f.events = append(f.events, e)
		}
	}
}

// Close removes the file and its folder.
func (f *File) Close() error {
	return errors.Join(f.file.Close(), os.RemoveAll(filepath.Dir(f.Path)))
}
