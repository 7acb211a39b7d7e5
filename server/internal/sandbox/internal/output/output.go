// Package output collects what a command prints, up to a limit.
package output

import (
	"io"
	"sync"

	"github.com/patchlane/patchlane/server/internal/sandbox"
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
func (b *Budget) Into(buffer io.Writer) io.Writer { return stream{b, buffer} }

type stream struct {
	*Budget
	buffer io.Writer
}

func (s stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := min(int64(len(p)), s.left)
	if _, err := s.buffer.Write(p[:kept]); err != nil {
		return 0, err
	}
	s.left -= kept
	if kept < int64(len(p)) && s.exceeded != nil {
		s.exceeded()
		s.exceeded = nil
	}
	return len(p), nil
}

// Fit cuts two streams to limit bytes together, the longer first, and returns LimitOutput if it had to.
func Fit(stdout, stderr []byte, limit int64) (_, _ []byte, exceeded sandbox.Limit) {
	if int64(len(stdout)+len(stderr)) <= limit {
		return stdout, stderr, ""
	}
	stdout = stdout[:min(int64(len(stdout)), max(limit/2, limit-int64(len(stderr))))]
	return stdout, stderr[:limit-int64(len(stdout))], sandbox.LimitOutput
}
