package document

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/codex-terra/terra/document/internal/content"
	"github.com/codex-terra/terra/document/internal/tiff"
	"github.com/codex-terra/terra/internal/picture"
)

// Render returns a picture of the whole page that place names, as a PNG or JPEG
// file. The place's boxes are fractions of it. src is the file that was read,
// also for a page of an attachment. Of the options, Password and Encoding count.
//
// Only the pages of PDFs and images are drawn. For others it returns [ErrNoPicture].
func (r *Reader) Render(ctx context.Context, src io.Reader, place Place, options Options) ([]byte, error) {
	options.Pictures = NoPages
	var image []byte
	err := r.withFile(ctx, src, options, func(ctx context.Context, job *job, data []byte) error {
		file, err := job.find(ctx, data, place.File)
		if err != nil {
			return err
		}
		image, err = job.render(ctx, file.Data, place.Page)
		return err
	})
	return image, err
}

// find returns the attachment with this path, or the file itself for no path.
func (j *job) find(ctx context.Context, data []byte, path string) (content.Attachment, error) {
	found := content.Attachment{Data: data}
	if path == "" {
		return found, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		pages := allPages()
		if isPDF(found.Data) {
			pages = []span{{1, 1}} // its attachments come with any page
		}
		_, file, err := j.read(ctx, found, pages)
		if err != nil {
			return found, err
		}
		i := slices.Index(attachmentNames(file.Attachments), name)
		if i < 0 {
			return found, fmt.Errorf("%w: there is no attachment %q", ErrPages, path)
		}
		found = file.Attachments[i]
	}
	return found, nil
}

func (j *job) render(ctx context.Context, data []byte, number int) ([]byte, error) {
	if number < 1 {
		return nil, fmt.Errorf("%w: there is no page %d", ErrPages, number)
	}
	switch mediaType := detect(data); {
	case mediaType == pdfType:
		return j.engine.Render(ctx, data, j.options.Password, number)
	case mediaType == tiffType:
		if fax, ok := tiff.FaxAsPDF(data); ok {
			return j.engine.Render(ctx, fax, "", number)
		}
		return tiff.Render(ctx, data, number)
	case !picture.Takes(mediaType):
		return nil, ErrNoPicture
	case number > 1:
		return nil, fmt.Errorf("%w: there is no page %d; the last is 1", ErrPages, number)
	default:
		whole, err := picture.Read(ctx, data)
		return whole.Data, err
	}
}
