package content

import (
	"fmt"
)

// The limits of one file together with the files within it.
const (
	MaxPages         = 2000 // read from any one of them
	MaxNesting       = 8    // attachments within attachments
	MaxAttachments   = 200
	MaxUnpackedBytes = 256 << 20
	MaxTextBytes     = 32 << 20
	MaxImages        = 4000
	MaxImageBytes    = 1 << 30
)

// Budget counts what one file and the files within it have used of the limits.
// Each method returns an error that is [ErrTooLarge] once one is passed.
type Budget struct {
	attachments int
	unpacked    int
	text        int
	images      int
	imageBytes  int

	// drafted is text that readers have produced and not yet returned. It is limited
	// too, since a small file can repeat a long text or pad a table without end.
	drafted int
}

// Unpack counts bytes that come out of an archive or another file.
func (b *Budget) Unpack(size int) error {
	b.unpacked += size
	if b.unpacked > MaxUnpackedBytes {
		return fmt.Errorf("%w: a file may unpack to %d MiB", ErrTooLarge, MaxUnpackedBytes>>20)
	}
	return nil
}

// Attach counts an attachment. Those of the outermost file are at depth 1.
func (b *Budget) Attach(size, depth int) error {
	b.attachments++
	switch {
	case depth > MaxNesting:
		return fmt.Errorf("%w: attachments may be nested %d deep", ErrTooLarge, MaxNesting)
	case b.attachments > MaxAttachments:
		return fmt.Errorf("%w: a file may have %d attachments", ErrTooLarge, MaxAttachments)
	default:
		return b.Unpack(size)
	}
}

// Keep counts the text and the images of a page that is finished.
func (b *Budget) Keep(page Page) error {
	b.text += len(page.Text)
	if b.text > MaxTextBytes {
		return ErrTooMuchText
	}
	return b.Draw(page.Images)
}

// Draw counts images.
func (b *Budget) Draw(images [][]byte) error {
	b.images += len(images)
	for _, image := range images {
		b.imageBytes += len(image)
	}
	if b.images > MaxImages || b.imageBytes > MaxImageBytes {
		return fmt.Errorf("%w: a file may give %d images, of %d MiB in all; choose fewer pages", ErrTooLarge, MaxImages, MaxImageBytes>>20)
	}
	return nil
}

// Draft counts text that a reader is still putting together.
// It allows twice the limit of the text, since a table's text is counted once
// as a table and once more with its page.
func (b *Budget) Draft(size int) error {
	b.drafted += size
	if b.drafted > 2*MaxTextBytes {
		return ErrTooMuchText
	}
	return nil
}

// ErrTooMuchText is the error for more than MaxTextBytes.
var ErrTooMuchText = fmt.Errorf("%w: a file may give %d MiB of text; choose fewer pages, or split it", ErrTooLarge, MaxTextBytes>>20)
