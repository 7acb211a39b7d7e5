package pipeline

import (
	"context"
	"sync/atomic"

	"github.com/patchlane/patchlane/server/internal/source"
)

// pinner reads one target for the triggers that come together. A trigger only ever gets a read that
// began after it asked, so it never misses a change that its caller had made.
type pinner struct {
	source  source.Source
	begun   atomic.Int64
	callers atomic.Int64
	// last holds the latest read, and is empty while a caller has taken it or is making the next.
	last chan pinResult
}

type pinResult struct {
	number int64
	pinned *source.Pinned
	err    error
}

func newPinner(s source.Source) *pinner {
	p := &pinner{source: s, last: make(chan pinResult, 1)}
	p.last <- pinResult{}
	return p
}

func (p *pinner) pin(ctx context.Context) (*source.Pinned, error) {
	earlier := p.begun.Load()
	p.callers.Add(1)
	var read pinResult
	select {
	case read = <-p.last:
	case <-ctx.Done():
		p.callers.Add(-1)
		return nil, ctx.Err()
	}
	defer func() {
		// With nobody waiting the tree is not worth its memory, and a read cut short is no answer for others.
		if p.callers.Add(-1) == 0 || (read.err != nil && ctx.Err() != nil) {
			read = pinResult{}
		}
		p.last <- read
	}()
	if read.number <= earlier {
		number := p.begun.Add(1)
		pinned, err := p.source.Pin(ctx)
		read = pinResult{number, pinned, err}
	}
	return read.pinned, read.err
}
