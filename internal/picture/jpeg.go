package picture

import (
	"bytes"
	"image"
	"image/color"
	"io"
)

// The markers of a JPEG file that Go's decoder insists on, and viewers do not.
const (
	endMarker = "\xff\xd9"

	// It says that four channels are CMYK, which viewers assume. A later marker of
	// the file's own takes its place.
	adobeMarker = "\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
)

// completeJPEG returns the file with the markers that it may lack. One whose
// pixels are cut short still fails to decode.
func completeJPEG(file []byte, header image.Config) io.Reader {
	const startMarkerSize = 2
	var adobe []byte
	if header.ColorModel == color.CMYKModel {
		adobe = []byte(adobeMarker)
	}
	return io.MultiReader(
		bytes.NewReader(file[:startMarkerSize]),
		bytes.NewReader(adobe),
		bytes.NewReader(file[startMarkerSize:]),
		bytes.NewReader([]byte(endMarker)),
	)
}
