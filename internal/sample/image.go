// Package sample makes the images and PDFs that tests read.
package sample

import (
	"bytes"
	"embed"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
)

// Quarters returns an image that is red and green above, and blue and black
// below. [Corners] reads it as "RGBK".
func Quarters(width, height int) *image.RGBA {
	m := image.NewRGBA(image.Rect(0, 0, width, height))
	for i, c := range []color.RGBA{{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}, {0, 0, 0, 255}} {
		x := i % 2
		y := i / 2
		draw.Draw(m, image.Rect(x*width/2, y*height/2, (x+1)*width/2, (y+1)*height/2), image.NewUniform(c), image.Point{}, draw.Src)
	}
	return m
}

// Describe decodes a file, and returns its format, size and [Corners], as in
// "png 64x32 RGBK".
func Describe(file []byte) string {
	m, format, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s %dx%d %s", format, m.Bounds().Dx(), m.Bounds().Dy(), Corners(m))
}

// Corners names the colour in the middle of each quarter of m by a letter of
// "KBGCRMYW", in reading order.
func Corners(m image.Image) string {
	letters := make([]byte, 4)
	for i := range letters {
		r, g, b, _ := m.At(m.Bounds().Dx()*(1+i%2*2)/4, m.Bounds().Dy()*(1+i/2*2)/4).RGBA()
		letters[i] = "KBGCRMYW"[r>>15<<2|g>>15<<1|b>>15]
	}
	return string(letters)
}

// Noise returns [Quarters] with a grain that no format can compress.
func Noise(width, height int) *image.RGBA {
	m := Quarters(width, height)
	grain := make([]byte, len(m.Pix))
	_, _ = rand.NewChaCha8([32]byte{}).Read(grain)
	for i := range m.Pix {
		if i%4 != 3 {
			m.Pix[i] ^= grain[i] >> 2
		}
	}
	return m
}

// PNG returns m as a file.
func PNG(m image.Image) []byte {
	var b bytes.Buffer
	check((&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&b, m))
	return b.Bytes()
}

// JPEG returns m as a file.
func JPEG(m image.Image) []byte {
	var b bytes.Buffer
	check(jpeg.Encode(&b, m, &jpeg.Options{Quality: 90}))
	return b.Bytes()
}

// GIF returns m as a file of so many frames.
func GIF(m image.Image, frames int) []byte {
	var b bytes.Buffer
	check(gif.Encode(&b, m, nil))
	all, err := gif.DecodeAll(&b)
	check(err)
	b.Reset()
	check(gif.EncodeAll(&b, &gif.GIF{Image: slices.Repeat(all.Image, frames), Delay: make([]int, frames)}))
	return b.Bytes()
}

//go:embed testdata
var files embed.FS

// File returns an image in a form that Go cannot write. Most are [Quarters] of 64
// by 32 pixels, as the Python library Pillow saved them. They are in testdata.
func File(name string) []byte {
	file, err := files.ReadFile("testdata/" + name)
	check(err)
	return file
}

// Oriented returns a JPEG or PNG file with an EXIF orientation added.
func Oriented(file []byte, orientation byte) []byte {
	exif := []byte{'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 0x01, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0, 0, 0, 0, 0}
	if file[0] == 0xff {
		return slices.Concat(file[:2], []byte{0xff, 0xe1, 0, byte(8 + len(exif))}, []byte("Exif\x00\x00"), exif, file[2:])
	}
	return slices.Concat(file[:pngHeaderEnd], chunk("eXIf", exif), file[pngHeaderEnd:])
}

// Claiming returns a tiny PNG file whose header states this size.
func Claiming(width, height uint32) []byte {
	file := PNG(Quarters(2, 2))
	header := slices.Clone(file[16 : pngHeaderEnd-4])
	binary.BigEndian.PutUint32(header, width)
	binary.BigEndian.PutUint32(header[4:], height)
	return slices.Concat(file[:8], chunk("IHDR", header), file[pngHeaderEnd:])
}

const pngHeaderEnd = 33

func chunk(name string, data []byte) []byte {
	body := append([]byte(name), data...)
	out := append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), body...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(body))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
