package tiff

import (
	"encoding/binary"
	"fmt"

	"github.com/codex-terra/terra/document/internal/content"
)

// The tags that are needed besides the decoder.
const (
	tagSubfileType  = 254
	tagWidth        = 256
	tagHeight       = 257
	tagCompression  = 259
	tagPhotometric  = 262
	tagFillOrder    = 266
	tagStripOffsets = 273
	tagOrientation  = 274
	tagStripBytes   = 279
	tagXResolution  = 282
	tagYResolution  = 283
	tagPlanes       = 284
	tagFaxOptions   = 292
)

// Values of the tags.
const (
	huffman = 2 // the three compressions of faxes
	group3  = 3
	group4  = 4

	twoDimensional = 1 // a bit of the fax options
)

const (
	entryBytes     = 12
	maxDirectories = 1 << 16
)

// A directory describes one image of the file.
type directory struct {
	offset      int64
	auxiliary   bool // a thumbnail or a mask, and so no page
	planar      bool // each colour is stored apart
	orientation int
	xResolution float64
	yResolution float64

	width, height            int64
	compression              int64
	faxOptions               int64
	blackIsZero, lowBitFirst bool
	stripOffsets, stripBytes numbers
}

// numbers are the values of a tag, in the file's bytes.
type numbers struct {
	data  []byte
	order binary.ByteOrder
	short bool
	count int64
}

// readNumbers returns no numbers for an entry that points outside the file.
func readNumbers(file []byte, order binary.ByteOrder, entry []byte) numbers {
	const typeShort, typeFraction = 3, 5
	kind := order.Uint16(entry[2:])
	n := numbers{data: entry[8:], order: order, short: kind == typeShort, count: int64(order.Uint32(entry[4:]))}
	if kind == typeFraction {
		n.count *= 2
	}
	size := n.count * 4
	if n.short {
		size /= 2
	}
	if size <= 4 {
		return n
	}
	offset := int64(order.Uint32(entry[8:]))
	if offset+size > int64(len(file)) {
		return numbers{}
	}
	n.data = file[offset:]
	return n
}

func (n numbers) at(i int64) int64 {
	switch {
	case i >= n.count:
		return 0
	case n.short:
		return int64(n.order.Uint16(n.data[2*i:]))
	default:
		return int64(n.order.Uint32(n.data[4*i:]))
	}
}

// pages follows the file's chain of directories.
func pages(file []byte) ([]directory, error) {
	damaged := fmt.Errorf("%w: the TIFF's list of pages is broken or cut short", content.ErrDamaged)
	if len(file) < 8 {
		return nil, damaged
	}
	var order binary.ByteOrder = binary.LittleEndian
	if file[0] == 'M' {
		order = binary.BigEndian
	}
	var found []directory
	seen := map[int64]bool{}
	size := int64(len(file))
	unread := size // directories that overlap would take time out of all proportion
	for offset := int64(order.Uint32(file[4:])); offset != 0; {
		if seen[offset] || len(seen) == maxDirectories || offset+2 > size {
			return nil, damaged
		}
		seen[offset] = true
		end := offset + 2 + entryBytes*int64(order.Uint16(file[offset:]))
		unread -= end - offset
		if end+4 > size || unread < 0 {
			return nil, damaged
		}
		d := directory{offset: offset}
		for at := offset + 2; at < end; at += entryBytes {
			d.set(file, order, file[at:at+entryBytes])
		}
		if !d.auxiliary {
			found = append(found, d)
		}
		offset = int64(order.Uint32(file[end:]))
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%w: the TIFF has no pages", content.ErrEmpty)
	}
	return found, nil
}

func (d *directory) set(file []byte, order binary.ByteOrder, entry []byte) {
	const reduced, mask = 1, 4
	values := readNumbers(file, order, entry)
	value := values.at(0)
	fraction := float64(value) / float64(max(1, values.at(1)))
	switch order.Uint16(entry) {
	case tagSubfileType:
		d.auxiliary = value&(reduced|mask) != 0
	case tagOrientation:
		d.orientation = int(value)
	case tagXResolution:
		d.xResolution = fraction
	case tagYResolution:
		d.yResolution = fraction
	case tagWidth:
		d.width = value
	case tagHeight:
		d.height = value
	case tagCompression:
		d.compression = value
	case tagPhotometric:
		d.blackIsZero = value == 1
	case tagFillOrder:
		d.lowBitFirst = value == 2
	case tagStripOffsets:
		d.stripOffsets = values
	case tagStripBytes:
		d.stripBytes = values
	case tagFaxOptions:
		d.faxOptions = value
	case tagPlanes:
		d.planar = value == 2
	}
}
