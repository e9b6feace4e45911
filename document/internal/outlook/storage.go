package outlook

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/richardlehane/mscfb"

	"github.com/codex-terra/terra/document/internal/compose"
	"github.com/codex-terra/terra/document/internal/content"
)

// A storage is a folder of a compound file. It holds the properties of a message,
// a recipient or an attachment.
type storage struct {
	streams  map[string]*mscfb.File
	storages map[string]*storage
}

func newStorage() *storage {
	return &storage{streams: map[string]*mscfb.File{}, storages: map[string]*storage{}}
}

var errDamaged = fmt.Errorf("%w: it begins as an Outlook mail or an old office file, and is cut short or broken", content.ErrDamaged)

func open(file []byte) (*storage, error) {
	compound, err := mscfb.New(bytes.NewReader(file))
	if err != nil {
		return nil, errDamaged
	}
	root := newStorage()
	for _, entry := range compound.File[1:] { // the first is the root
		if entry.Size < 0 || entry.Size > int64(len(file)) {
			return nil, errDamaged
		}
		folder := root
		for _, name := range entry.Path {
			if folder.storages[name] == nil {
				folder.storages[name] = newStorage()
			}
			folder = folder.storages[name]
		}
		if !entry.FileInfo().IsDir() {
			folder.streams[entry.Name] = entry
		}
	}
	return root, nil
}

// list returns the storages whose names begin with prefix, in order.
func (s *storage) list(prefix string) []*storage {
	var found []*storage
	for _, name := range slices.Sorted(maps.Keys(s.storages)) {
		if strings.HasPrefix(name, prefix) {
			found = append(found, s.storages[name])
		}
	}
	return found
}

// read returns a stream, or nil. Each can be read once.
func (s *storage) read(c *compose.Composer, name string) []byte {
	stream := s.streams[name]
	if stream == nil {
		return nil
	}
	c.Fail(c.Budget.Unpack(int(stream.Size))) // streams can share their sectors
	if c.Stopped() {
		return nil
	}
	data := make([]byte, stream.Size)
	if _, err := io.ReadFull(stream, data); err != nil {
		c.Fail(errDamaged)
		return nil
	}
	return data
}

const propertyStream = "__properties_version1.0"

// The bytes before the first property in a propertyStream.
const (
	outerHeader    = 32
	embeddedHeader = 24
	otherHeader    = 8
)

// numbers returns the properties of a fixed size, by their ID.
func (s *storage) numbers(c *compose.Composer, header int) map[uint16]uint64 {
	const entryBytes, typeTime = 16, 0x40
	numbers := map[uint16]uint64{}
	data := s.read(c, propertyStream)
	for at := header; at+entryBytes <= len(data); at += entryBytes {
		value := binary.LittleEndian.Uint64(data[at+8:])
		if binary.LittleEndian.Uint16(data[at:]) != typeTime {
			value = uint64(uint32(value)) // the rest is padding, which may be anything
		}
		numbers[binary.LittleEndian.Uint16(data[at+2:])] = value
	}
	return numbers
}

// The types of the properties that have a stream of their own.
const (
	typeStorage = 0x000D
	typeBytes   = 0x0102
	typeString8 = 0x001E
	typeUnicode = 0x001F
)

func streamName(id, kind uint16) string { return fmt.Sprintf("__substg1.0_%04X%04X", id, kind) }
