package picture

import (
	"context"
	"io"
)

// stoppableReader lets a context stop a decoder.
type stoppableReader struct {
	ctx context.Context
	src io.Reader
}

func (s stoppableReader) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.src.Read(p)
}

// stoppableWriter lets a context stop an encoder.
type stoppableWriter struct {
	ctx context.Context
	dst io.Writer
}

func (s stoppableWriter) Write(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.dst.Write(p)
}
