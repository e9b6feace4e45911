package images_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	fake "github.com/codex-terra/terra/fakeserver"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	small    = sample.Quarters(64, 32)
	sideways = sample.Oriented(sample.JPEG(small), 6)
	corrupt  = sample.PNG(small)[:60]
)

// seen describes the images that the model got.
func seen(r *rig.Rig) string {
	var descriptions []string
	for _, file := range r.Images() {
		descriptions = append(descriptions, sample.Describe(file))
	}
	return strings.Join(descriptions, ", ")
}

func TestEachFormatReachesTheModelInOrder(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Happy)
		run := rig.Report
		run.Images = [][]byte{sample.PNG(small), sideways, sample.File("sideways.webp"), sample.GIF(sample.Quarters(8, 8), 1), sample.File("cmyk.jpg")}
		testenv.Equal(t, "cents", rig.Cents(r.MustRun(run).Usage), rig.HappyCents)
		testenv.Equal(t, "images", seen(r), "png 64x32 RGBK, jpeg 32x64 BRKG, jpeg 64x32 RGBK, png 8x8 RGBK, jpeg 64x32 RGBK")
	})
}

func TestAPhonePhotoJustWorks(t *testing.T) {
	t.Parallel()
	r := rig.OnCodex(t, rig.Rounds(fake.Call("record", `{"value":"Oslo"}`), rig.Done))
	photo := sample.Oriented(sample.JPEG(sample.Noise(4032, 3024)), 6)
	got, err := terra.Extract[string](t.Context(), r.Client(), terra.Extraction{Images: [][]byte{photo}})
	testenv.Equal(t, "error", err, nil)
	testenv.Equal(t, "value", got.Value, "Oslo")
	rig.Contains(t, "instructions", r.Prompt(0).Text("developer"), "The same holds for its images.")
	testenv.Equal(t, "image", seen(r), "jpeg 1376x1835 BRKG")
}

func TestAResumedThreadTakesMoreImages(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.Done, rig.Done))
		first := r.MustTurn(terra.TurnRequest{Model: terra.DefaultModel, Images: [][]byte{sideways}}, nil)
		r.MustTurn(terra.TurnRequest{Model: terra.DefaultModel, ThreadID: first.ThreadID, Input: "And this?", Images: [][]byte{sample.PNG(small)}}, nil)
		testenv.Equal(t, "images", seen(r), "jpeg 32x64 BRKG, png 64x32 RGBK")
	})
}

func TestAToolResultHasImages(t *testing.T) {
	t.Parallel()
	rig.OnBoth(t, func(t *testing.T, on rig.Backend) {
		r := on(t, rig.Rounds(rig.ClockCall, rig.Done))
		err := r.AtFirstCall(t.Context(), func(call *terra.ToolCall) bool {
			result := terra.ToolResult{Success: true, Text: "the dial"}
			e := rig.WantError(t, call.RespondWithImages(result, sideways, corrupt), terra.InvalidInput, terra.ReasonInvalidRequest)
			rig.Contains(t, "error", e.Error(), "Images[1] is damaged")
			rig.WantError(t, call.RespondWithImages(terra.ToolResult{Text: "\xff"}, sideways), terra.InvalidInput, terra.ReasonInvalidRequest)
			testenv.Equal(t, "error", call.RespondWithImages(result, sideways, sample.PNG(small)), nil)
			return false
		})
		testenv.Equal(t, "error", err, nil)
		testenv.Equal(t, "images", seen(r), "jpeg 32x64 BRKG, png 64x32 RGBK")
	})
}

func TestImagesForATurnThatEndedGetItsError(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Rounds(rig.ClockCall, rig.Done))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_ = r.AtFirstCall(ctx, func(call *terra.ToolCall) bool {
		cancel()
		rig.WantError(t, call.RespondWithImages(terra.ToolResult{}, sideways), terra.Canceled, terra.ReasonCanceled)
		return true
	})
}

// The text takes 6 MiB as JSON. With the images as they are, Codex's echo would
// pass 8 MiB, which fails the turn.
func TestTheEchoOfTextAndImagesFitsALine(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("\x01", 1<<20)
	grainy := sample.PNG(sample.Noise(700, 600))
	r := rig.OnCodex(t, rig.Rounds(fake.Call("clock", `{"a":"`+strings.Repeat("a", 2<<20)+`"}`), rig.Done))
	request := rig.WithTools
	request.Input = text
	request.Images = [][]byte{grainy, grainy}
	for event, err := range r.Client().Turn(t.Context(), request) {
		if call, ok := event.(*terra.ToolCall); ok {
			err = call.RespondWithImages(terra.ToolResult{Text: text[:864_000]}, grainy)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	testenv.Equal(t, "images", seen(r), "jpeg 700x600 RGBK, png 700x600 RGBK, jpeg 700x600 RGBK")
}

// Codex's wrapping grows with the number of images, and must fit the room kept for it.
func TestAFullLineOfTwentyImagesPasses(t *testing.T) {
	t.Parallel()
	images := slices.Repeat([][]byte{sample.PNG(sample.Noise(300, 270))}, 20)
	r := rig.OnCodex(t, rig.Happy)
	run := rig.Report
	run.Input = ""
	run.Images = images
	r.MustRun(run)
	left := 8<<20 - 16<<10 - len(`""`+"\n")
	for _, file := range r.Images() {
		left -= len("data:image/png;base64,") + base64.StdEncoding.EncodedLen(len(file))
	}
	run.Input = strings.Repeat("\x01", left/6) + strings.Repeat("a", left%6)
	r.MustRun(run)
	testenv.Equal(t, "images", seen(r)+", ", strings.Repeat("png 300x270 RGBK, ", 20))
}

func TestTheFakeEchoesImagesAsCodexDoes(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Happy)
	run := rig.Report
	run.Images = [][]byte{sideways}
	r.MustRun(run)
	var methods []string
	for _, line := range r.Server.Sessions()[0].Sent {
		if strings.Contains(line, "data:image/jpeg") {
			var frame struct{ Method string }
			testenv.Equal(t, "error", json.Unmarshal([]byte(line), &frame), nil)
			methods = append(methods, frame.Method)
		}
	}
	testenv.Equal(t, "echoes", fmt.Sprint(methods), "[item/started item/completed]")
}

func TestABadImageIsRefusedBeforeAnyProcessStarts(t *testing.T) {
	t.Parallel()
	r := rig.OnFake(t, rig.Happy)
	for says, images := range map[string][][]byte{
		"Images[1] is damaged":       {sideways, corrupt},
		"Images[0] is unsupported":   {new(sample.PDF).Page("").Bytes()},
		"Images[0] is too large":     {sample.Claiming(60_000, 60_000)},
		"Images[20] is one too many": slices.Repeat([][]byte{sideways}, 21),
	} {
		run := rig.Report
		run.Images = images
		_, runErr := r.Client().Run(t.Context(), run)
		_, extractErr := terra.Extract[string](t.Context(), r.Client(), terra.Extraction{Images: images})
		_, turnErr := r.Turn(terra.TurnRequest{Model: terra.DefaultModel, ThreadID: "stored", Images: images}, nil)
		for _, err := range []error{runErr, extractErr, turnErr} {
			rig.Contains(t, "error", rig.WantError(t, err, terra.InvalidInput, terra.ReasonInvalidRequest).Error(), says)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := terra.Extract[string](ctx, r.Client(), terra.Extraction{Images: [][]byte{sideways}})
	rig.WantError(t, err, terra.Canceled, terra.ReasonCanceled)
	r.WantNothingStarted()
}
