// Package output collects what a command prints, up to a limit.
package output

import (
	"bytes"
	"io"
	"sync"
)

// Budget is a number of bytes that several streams share.
type Budget struct {
	mu       sync.Mutex
	left     int64
	exceeded func()
}

// NewBudget returns a budget that calls exceeded, if set, when the first byte is dropped.
func NewBudget(limit int64, exceeded func()) *Budget {
	return &Budget{left: limit, exceeded: exceeded}
}

// Into returns a writer that fills buffer while the budget lasts and drops the rest.
func (b *Budget) Into(buffer *bytes.Buffer) io.Writer { return stream{b, buffer} }

type stream struct {
	*Budget
	buffer *bytes.Buffer
}

func (s stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := min(int64(len(p)), s.left)
	s.buffer.Write(p[:kept])
	s.left -= kept
	if kept < int64(len(p)) && s.exceeded != nil {
		s.exceeded()
		s.exceeded = nil
	}
	return len(p), nil
}
