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

func TestALongReceiptIsShownWholeAndNotAsItsFirstStrip(t *testing.T) {
	reader := document.NewReader()
	defer reader.Close() //nolint:errcheck // it only frees memory
	page := Page{Results: &output.Results{}, Reader: reader, Timeout: time.Minute, MaxPictures: 1}
	v := testenv.Must(page.viewOf(t.Context(), output.Record{}, input.Input{Data: sample.PNG(sample.Quarters(300, 6000))}))
	testenv.Equal(t, "times as high as wide", (v.Sheets[0].Height+v.Sheets[0].Width/2)/v.Sheets[0].Width, 20)
}

func TestADamagedPictureIsAnError(t *testing.T) {
	if _, err := newPicture(bytes.Repeat([]byte("x"), 2*smallBytes)); err == nil {
		t.Error("it was taken")
	}
}
