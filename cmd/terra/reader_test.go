package main

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-terra/terra/cmd/terra/internal/input"
	"github.com/codex-terra/terra/document"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestBytesInFlightAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(document.Options{}, time.Minute)
		defer r.close()
		data := bytes.Repeat([]byte("x"), maxFileBytes)
		row := func() *input.Input { return &input.Input{Line: 1, Data: data} }
		soon := func() context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			t.Cleanup(cancel)
			return ctx
		}

		first := row()
		testenv.Equal(t, "error", r.admit(soon(), first), nil)
		testenv.Equal(t, "a second file waits", errors.Is(r.admit(soon(), row()), context.DeadlineExceeded), true)
		_, release, err := r.read(soon(), first)
		testenv.Equal(t, "error", err, nil)

		_, err = r.readAlone(soon(), row())
		testenv.Equal(t, "a second document waits", errors.Is(err, context.DeadlineExceeded), true)
		release()
		testenv.Must(r.readAlone(soon(), row()))
	})
}
