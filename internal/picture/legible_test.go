package picture_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/codex-terra/terra/internal/picture"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func describeAll(files [][]byte) string {
	var all []string
	for _, file := range files {
		all = append(all, sample.Describe(file))
	}
	return strings.Join(all, ", ")
}

func TestALongImageIsCutAndNotShrunk(t *testing.T) {
	receipt := sample.PNG(sample.Quarters(576, 9000))
	const want = "png 576x1902 RGRG, png 576x1902 RGRG, png 576x1903 RGBK, png 576x1902 BKBK, png 576x1903 BKBK"
	strips := testenv.Must(picture.Prepare(t.Context(), receipt))
	testenv.Equal(t, "prepared", describeAll(strips), want)

	for name, files := range map[string][][]byte{"given to a run": {receipt}, "prepared, then given to a run": strips} {
		var got [][]byte
		for _, p := range testenv.Must(picture.Fit(t.Context(), files, plenty)) {
			got = append(got, p.Data)
		}
		testenv.Equal(t, name, describeAll(got), want)
	}

	_, err := picture.Fit(t.Context(), slices.Repeat([][]byte{receipt}, 5), plenty)
	if !errors.Is(err, picture.ErrTooLarge) || !strings.HasPrefix(err.Error(), "Images[4]") {
		t.Errorf("with 25 strips: %v", err)
	}
}

func TestStripsComeInReadingOrder(t *testing.T) {
	sideways := sample.Oriented(sample.PNG(sample.Quarters(3000, 40)), 8)
	strips := testenv.Must(picture.Prepare(t.Context(), sideways))
	testenv.Equal(t, "strips", describeAll(strips), "png 40x1564 GKGK, png 40x1564 RBRB")
}

func TestTilesOverlapAndLeaveNothingOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := image.Pt(rapid.IntRange(1, 9000).Draw(t, "width"), rapid.IntRange(1, 9000).Draw(t, "height"))
		corner := image.Pt(rapid.IntRange(0, size.X-1).Draw(t, "x"), rapid.IntRange(0, size.Y-1).Draw(t, "y"))
		word := image.Rectangle{Min: corner, Max: corner.Add(image.Pt(128, 128))}.Intersect(image.Rectangle{Max: size})
		tiles := picture.Tiles(size)
		if !slices.ContainsFunc(tiles, word.In) {
			t.Fatalf("%v is whole in none of %v", word, tiles)
		}
		for _, tile := range tiles {
			if len(picture.Tiles(tile.Size())) != 1 {
				t.Fatalf("%v is too large", tile)
			}
		}
	})
}

func TestFilesThatViewersShow(t *testing.T) {
	for name, want := range map[string]string{
		"white.webp":        "(200,100) white",
		"turned.jpg":        "(100,200) white",
		"unmarked-cmyk.jpg": "(200,100) white",
		"no-end-marker.jpg": "(200,100) white",
	} {
		p := testenv.Must(picture.Read(t.Context(), sample.File(name)))
		m, _, err := image.Decode(bytes.NewReader(p.Data))
		testenv.Equal(t, "error", err, nil)
		corner := image.Pt(2, m.Bounds().Max.Y-2)
		paper := fmt.Sprint(m.At(corner.X, corner.Y))
		if r, g, b, _ := m.At(corner.X, corner.Y).RGBA(); min(r, g, b)>>8 >= 253 {
			paper = "white"
		}
		testenv.Equal(t, name, fmt.Sprint(m.Bounds().Size(), " ", paper), want)
	}
}

func TestARareJPEGIsNotCalledDamaged(t *testing.T) {
	twelveBits := bytes.Replace(sample.JPEG(sample.Quarters(8, 8)), []byte("\xff\xc0\x00\x11\x08"), []byte("\xff\xc0\x00\x11\x0c"), 1)
	if _, err := picture.Read(t.Context(), twelveBits); !errors.Is(err, picture.ErrUnsupported) {
		t.Error(err)
	}
}

func TestAnImageWaitsForMemory(t *testing.T) {
	release := testenv.Must(picture.Reserve(t.Context(), 512<<20))
	defer release()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := picture.Read(ctx, sample.Claiming(8192, 8192)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second huge image was decoded: %v", err)
	}
	testenv.Equal(t, "a small one", describe(t, sample.PNG(sample.Quarters(8, 8))), "png 8x8 RGBK")
}
