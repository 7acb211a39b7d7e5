package pipeline

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// stormRate is the triggers a second from which the API needs the processors more than sandboxes do.
const stormRate = 50

// storm tells whether triggers are pouring in.
type storm struct {
	calm  *rate.Limiter
	until atomic.Int64
}

func newStorm() *storm { return &storm{calm: rate.NewLimiter(stormRate, stormRate/2)} }

func (s *storm) note(trigger time.Time) {
	if !s.calm.AllowN(trigger, 1) {
		s.until.Store(trigger.Add(time.Second).UnixNano())
	}
}

func (s *storm) rages(now time.Time) bool { return now.UnixNano() < s.until.Load() }
