package picture

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"slices"
)

// leastScale is the most that a picture is shrunk for lack of room. It leaves an
// A4 page 108 dots an inch, at which small print can still be read.
const leastScale = 2.0 / 3

// Fit returns the files as pictures whose URLs have at most room bytes together.
// A long image becomes several pictures. Fit checks every header before it decodes
// any file. An error names the image as "Images[i]", or is the context's.
func Fit(ctx context.Context, files [][]byte, room int) ([]Picture, error) {
	name := func(i int, err error) error {
		return cmp.Or(ctx.Err(), fmt.Errorf("Images[%d] is %w", i, err)) //nolint:staticcheck // it begins with the name of a field
	}
	if len(files) > MaxCount {
		return nil, name(MaxCount, fmt.Errorf("one too many: a message may have %d images, and this has %d", MaxCount, len(files)))
	}
	var sources []source
	var origins []int // for each picture, the index of its file
	for i, file := range files {
		s, err := inspect(file)
		if err != nil {
			return nil, name(i, err)
		}
		sources = append(sources, s)
		origins = append(origins, slices.Repeat([]int{i}, len(Tiles(legibleSize(s.size))))...)
		if len(origins) > MaxCount {
			return nil, name(i, fmt.Errorf("%w: long images are cut into strips, which makes more than the %d pictures that a message may have",
				ErrTooLarge, MaxCount))
		}
	}
	var pictures []Picture
	for i, s := range sources {
		strips, err := s.pictures(ctx, legibleSize(s.size))
		if err != nil {
			return nil, name(i, err)
		}
		pictures = append(pictures, strips...)
	}

	// Smallest first, each gets an equal share of the room that is left. So none
	// is reduced if all fit, and the large ones get what the small ones leave.
	for done, i := range smallestFirst(pictures) {
		share := room / (len(pictures) - done)
		if pictures[i].urlSize() > share {
			reduced, err := pictures[i].reduce(ctx, share)
			if err != nil {
				return nil, name(origins[i], err)
			}
			pictures[i] = reduced
		}
		room -= pictures[i].urlSize()
	}
	return pictures, nil
}

func smallestFirst(pictures []Picture) []int {
	order := make([]int, len(pictures))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return pictures[a].urlSize() - pictures[b].urlSize() })
	return order
}

// reduce returns p with a URL of at most room bytes. It gives up quality before
// size, since small print survives that better.
func (p Picture) reduce(ctx context.Context, room int) (Picture, error) {
	s, err := inspect(p.Data)
	if err != nil {
		return Picture{}, err
	}
	err = s.withPixels(ctx, func(m image.Image) error {
		for _, quality := range []int{fairQuality, leastQuality} {
			p, err = asJPEG(ctx, m, quality)
			if err != nil || p.urlSize() <= room {
				return err
			}
		}
		for factor := 1.0; factor > leastScale && room > 0; {
			factor = max(leastScale, factor*0.95*math.Sqrt(float64(room)/float64(p.urlSize())))
			small, err := resize(ctx, m, m.Bounds(), scaled(float64(s.size.X), float64(s.size.Y), factor))
			if err != nil {
				return err
			}
			p, err = asJPEG(ctx, small, leastQuality)
			if err != nil || p.urlSize() <= room {
				return err
			}
		}
		return fmt.Errorf("%w: the text and the other images leave it %d bytes of a line of 8 MiB, too few to keep it legible",
			ErrTooLarge, max(room, 0))
	})
	return p, err
}
