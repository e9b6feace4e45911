package review

import (
	"bytes"
	"image"
	"image/draw"
	"testing"
	"time"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/cmd/terra/internal/output"
	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestAPrintedPageKeepsItsColoursAndAPhotoItsShades(t *testing.T) {
	page := image.NewRGBA(image.Rect(0, 0, 600, 800))
	draw.Draw(page, page.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(page, image.Rect(0, 0, 300, 400), sample.Quarters(600, 800), image.Point{}, draw.Src)
	testenv.Equal(t, "a page", sample.Describe(testenv.Must(shrink(sample.PNG(page)))), "png 600x800 RWWW")
	testenv.Equal(t, "a photo", sample.Describe(testenv.Must(shrink(sample.PNG(sample.Noise(2800, 100))))), "jpeg 1400x50 RGBK")
}

func TestALongReceiptIsShownWholeAndAtItsOwnSize(t *testing.T) {
	reader := document.NewReader()
	defer reader.Close() //nolint:errcheck // it only frees memory
	page := Page{Results: &output.Results{}, Reader: reader, Timeout: time.Minute, MaxPictures: 1}
	v := testenv.Must(page.viewOf(t.Context(), output.Record{}, input.Input{Data: sample.PNG(sample.Quarters(300, 6000))}))
	height := 0
	for _, strip := range v.Sheets[0].Pictures {
		testenv.Equal(t, "width", strip.Width, 300)
		height += strip.Height
	}
	testenv.Equal(t, "sheets", len(v.Sheets), 1)
	testenv.Equal(t, "all of it is shown", height >= 6000, true)
}

func TestAPageWithBoxesIsNotShownInStrips(t *testing.T) {
	v := view{Places: map[string]place{"/total": {Sheet: 1, Boxes: make([][4]float64, 1)}}}
	got := [4]bool{v.needsDrawing(0, 0), v.needsDrawing(0, 2), v.needsDrawing(1, 1), v.needsDrawing(1, 2)}
	testenv.Equal(t, "drawn again", got, [4]bool{true, false, false, true})
}

func TestAPictureWithinATextIsShownBesidePagesThatArePictures(t *testing.T) {
	png := func(width, height int) []byte { return sample.PNG(sample.Quarters(width, height)) }
	doc := document.Document{
		Images: [][]byte{png(5, 5), png(8, 20), png(8, 12), png(8, 30), png(6, 6)},
		Pages:  []document.Page{{}, {Image: png(8, 20)}, {Image: png(8, 30)}, {}},
	}
	ofPages, embedded := sortImages(doc)
	got := [5]int{len(ofPages[0]), len(ofPages[1]), len(ofPages[2]), len(ofPages[3]), len(embedded)}
	testenv.Equal(t, "images of each page, and others", got, [5]int{0, 2, 1, 0, 2})
}

func TestADamagedPictureIsAnError(t *testing.T) {
	if _, err := newPicture(bytes.Repeat([]byte("x"), 2*smallBytes)); err == nil {
		t.Error("it was taken")
	}
}
