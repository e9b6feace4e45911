package picture_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/image/bmp"
	"pgregory.net/rapid"

	"github.com/codex-terra/terra/internal/picture"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const plenty = 8 << 20

func describe(t *testing.T, file []byte) string {
	t.Helper()
	p, err := picture.Read(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	got := sample.Describe(p.Data)
	if format, _, _ := strings.Cut(got, " "); !strings.HasPrefix(p.URL(), "data:image/"+format+";base64,") {
		t.Errorf("a %s has the URL %.30s", format, p.URL())
	}
	return got
}

func TestEachFormatIsDecoded(t *testing.T) {
	m := sample.Quarters(64, 32)
	transparent := image.NewNRGBA(image.Rect(0, 0, 2, 2))
	transparent.Set(1, 1, color.Black)
	brokenEXIF := sample.Oriented(sample.JPEG(m), 6)
	copy(brokenEXIF[12:], "XXXXXXXX")
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"PNG":              {sample.PNG(m), "png 64x32 RGBK"},
		"JPEG":             {sample.JPEG(m), "jpeg 64x32 RGBK"},
		"GIF":              {sample.GIF(m, 1), "png 64x32 RGBK"},
		"lossless WebP":    {sample.File("lossless.webp"), "png 64x32 RGBK"},
		"lossy WebP":       {sample.File("lossy.webp"), "jpeg 64x32 RGBK"},
		"sideways WebP":    {sample.File("sideways.webp"), "jpeg 64x32 RGBK"},
		"CMYK":             {sample.File("cmyk.jpg"), "jpeg 64x32 RGBK"},
		"progressive":      {sample.File("progressive.jpg"), "jpeg 64x32 RGBK"},
		"a video after it": {append(sample.JPEG(m), "\x00\x00\x00\x18ftypmp42"...), "jpeg 64x32 RGBK"},
		"broken EXIF":      {brokenEXIF, "jpeg 64x32 RGBK"},
		"transparent":      {sample.PNG(transparent), "png 2x2 WWWK"},
		"too wide":         {sample.PNG(sample.Quarters(4096, 20)), "png 2048x10 RGBK"},
		"too tall":         {sample.PNG(sample.Quarters(20, 4096)), "png 10x2048 RGBK"},
	} {
		testenv.Equal(t, name, describe(t, c.file), c.want)
	}
}

func TestEachOrientationIsTurnedUpright(t *testing.T) {
	// From the definition of the tag: where the first row and column are to be seen.
	want := []string{"64x32 RGBK", "64x32 RGBK", "64x32 GRKB", "64x32 KBGR", "64x32 BKRG",
		"32x64 RBGK", "32x64 BRKG", "32x64 KGBR", "32x64 GKRB", "64x32 RGBK"}
	m := sample.Quarters(64, 32)
	for orientation, want := range want {
		for format, file := range map[string][]byte{"jpeg": sample.JPEG(m), "png": sample.PNG(m)} {
			testenv.Equal(t, fmt.Sprint("orientation ", orientation), describe(t, sample.Oriented(file, byte(orientation))), format+" "+want)
		}
	}
}

func TestMetadataStaysBehind(t *testing.T) {
	p := testenv.Must(picture.Read(t.Context(), sample.Oriented(sample.JPEG(sample.Quarters(8, 8)), 1)))
	testenv.Equal(t, "has EXIF", bytes.Contains(p.Data, []byte("Exif")), false)
}

func TestLargestIsWhatTheModelUses(t *testing.T) {
	testenv.Equal(t, "a square", picture.Largest(1, 1), image.Pt(1600, 1600))
	testenv.Equal(t, "a photo", picture.Largest(4032, 3024), image.Pt(1835, 1376))
	testenv.Equal(t, "a line", picture.Largest(1, 60000), image.Pt(1, 2048))
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.Float64Range(0.01, 65535)
		size := picture.Largest(side.Draw(t, "width"), side.Draw(t, "height"))
		if long := max(size.X, size.Y); long > 2048 || long < 1600 || (size.X+31)/32*((size.Y+31)/32) > 2500 {
			t.Fatal(size)
		}
	})
}

func TestARefusalNamesTheImageAndTheCause(t *testing.T) {
	m := sample.Noise(64, 32)
	var bitmap bytes.Buffer
	testenv.Equal(t, "error", bmp.Encode(&bitmap, m), nil)
	half := func(file []byte) []byte { return file[:len(file)*2/3] }
	for name, c := range map[string]struct {
		file []byte
		is   error
		says string
	}{
		"empty":         {nil, picture.ErrDamaged, "empty"},
		"cut PNG":       {half(sample.PNG(m)), picture.ErrDamaged, "PNG"},
		"cut JPEG":      {half(sample.JPEG(m)), picture.ErrDamaged, "JPEG"},
		"cut GIF":       {half(sample.GIF(m, 1)), picture.ErrDamaged, "GIF"},
		"cut WebP":      {half(sample.File("lossy.webp")), picture.ErrDamaged, "WebP"},
		"cut header":    {sample.PNG(m)[:20], picture.ErrDamaged, "PNG"},
		"no pixels":     {sample.GIF(image.NewGray(image.Rect(0, 0, 0, 0)), 1), picture.ErrDamaged, "GIF"},
		"BMP":           {bitmap.Bytes(), picture.ErrUnsupported, "image/bmp"},
		"HEIC":          {[]byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic"), picture.ErrUnsupported, "image/heic"},
		"PDF":           {new(sample.PDF).Page("").Bytes(), picture.ErrUnsupported, "application/pdf"},
		"animated GIF":  {sample.GIF(m, 3), picture.ErrUnsupported, "3 frames"},
		"animated PNG":  {sample.File("animated.png"), picture.ErrUnsupported, "2 frames"},
		"animated WebP": {sample.File("animated.webp"), picture.ErrUnsupported, "2 frames"},
		"many pixels":   {sample.Claiming(8193, 8192), picture.ErrTooLarge, "8193 by 8192"},
		"a long side":   {sample.Claiming(65536, 1), picture.ErrTooLarge, "65536 by 1"},
	} {
		_, err := picture.Fit(t.Context(), [][]byte{sample.PNG(m), c.file}, plenty)
		if !errors.Is(err, c.is) || !strings.HasPrefix(err.Error(), "Images[1] is ") || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %v, want %v and %q", name, err, c.is, c.says)
		}
	}
}

func TestLimitsAreCheckedBeforeAnyPixelsAreAllocated(t *testing.T) {
	allowed := sample.Claiming(8192, 8192) // decoding it would allocate 256 MiB
	for says, files := range map[string][][]byte{
		"Images[1] is too large":     {allowed, sample.Claiming(50_000, 50_000)},
		"Images[20] is one too many": slices.Repeat([][]byte{allowed}, picture.MaxCount+1),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := picture.Fit(t.Context(), files, plenty)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !strings.Contains(fmt.Sprint(err), says) || allocated > 1<<20 {
			t.Errorf("%v after allocating %d bytes, want %q", err, allocated, says)
		}
	}
	most := slices.Repeat([][]byte{sample.PNG(sample.Quarters(2, 2))}, picture.MaxCount)
	testenv.Equal(t, "pictures", len(testenv.Must(picture.Fit(t.Context(), most, plenty))), picture.MaxCount)
}

func TestRoomIsTakenFromTheLargestImage(t *testing.T) {
	files := [][]byte{sample.PNG(sample.Noise(1280, 80)), sample.PNG(sample.Quarters(64, 32))}
	fit := func(room int) (description string, size int) {
		pictures, err := picture.Fit(t.Context(), files, room)
		if err != nil {
			return err.Error(), 0
		}
		testenv.Equal(t, "the small image", sample.Describe(pictures[1].Data), "png 64x32 RGBK")
		if size = len(pictures[0].URL()) + len(pictures[1].URL()); size > room {
			t.Errorf("%d bytes in a room of %d", size, room)
		}
		return sample.Describe(pictures[0].Data), size
	}
	_, size := fit(plenty)
	got, _ := fit(size)
	testenv.Equal(t, "in exactly its room", got, "png 1280x80 RGBK")
	for range 2 {
		got, size = fit(size - 1)
		testenv.Equal(t, "at a lower quality", got, "jpeg 1280x80 RGBK")
	}
	var last string
	for size > 0 {
		last = got
		got, size = fit(size - 1)
	}
	testenv.Equal(t, "at the least", last, "jpeg 855x53 RGBK")
	if !strings.HasPrefix(got, "Images[0] is too large") {
		t.Errorf("with too little room: %s", got)
	}
	if _, err := picture.Fit(t.Context(), files, -5); !errors.Is(err, picture.ErrTooLarge) {
		t.Errorf("with no room: %v", err)
	}
}

// expiring is a context that ends after so many looks at it.
type expiring struct {
	context.Context
	left atomic.Int64
}

func (c *expiring) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestTheContextStopsTheWorkAtAnyPoint(t *testing.T) {
	files := [][]byte{sample.PNG(sample.Noise(16, 600))}
	for looks := int64(0); ; looks++ {
		ctx := &expiring{Context: t.Context()}
		ctx.left.Store(looks)
		_, err := picture.Fit(ctx, files, 3_000)
		if err == nil && looks > 10 {
			return
		}
		if !errors.Is(err, context.Canceled) || ctx.left.Load() < -3 {
			t.Fatalf("after %d looks: %v, and %d more looks", looks, err, -ctx.left.Load())
		}
	}
}

func FuzzRead(f *testing.F) {
	m := sample.Quarters(4, 4)
	for _, file := range [][]byte{sample.Oriented(sample.PNG(m), 6), sample.Oriented(sample.JPEG(m), 3), sample.GIF(m, 1),
		sample.File("sideways.webp"), sample.File("lossless.webp")} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		p, err := picture.Read(t.Context(), file)
		if err == nil {
			_, _, err = image.Decode(bytes.NewReader(p.Data))
		}
		if err != nil && !errors.Is(err, picture.ErrDamaged) && !errors.Is(err, picture.ErrUnsupported) && !errors.Is(err, picture.ErrTooLarge) {
			t.Fatal(err)
		}
	})
}

func BenchmarkPhonePhoto(b *testing.B) {
	files := [][]byte{sample.Oriented(sample.JPEG(sample.Noise(4032, 3024)), 6)}
	b.ReportAllocs()
	for b.Loop() {
		testenv.Must(picture.Fit(b.Context(), files, plenty))
	}
}
