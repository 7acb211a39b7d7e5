package api

import (
	"sync"

	"golang.org/x/time/rate"

	"github.com/patchlane/patchlane/server/internal/refusal"
)

// Limits bound each caller on one node.
type Limits struct {
	// CallsPerSecond allows a burst of as many again.
	CallsPerSecond int
	Streams        int
}

// quotas holds what each caller has used. Only known callers get an entry.
type quotas struct {
	mu     sync.Mutex
	byName map[string]*quota
}

type quota struct {
	calls   *rate.Limiter
	streams int
}

func (qs *quotas) take(name string, stream bool, limits Limits) (release func(), err error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.byName == nil {
		qs.byName = map[string]*quota{}
	}
	q := qs.byName[name]
	if q == nil {
		q = &quota{calls: rate.NewLimiter(rate.Limit(limits.CallsPerSecond), 2*limits.CallsPerSecond)}
		qs.byName[name] = q
	}
	switch {
	case !q.calls.Allow():
		return nil, refusal.Exhausted("RATE_LIMIT", "%s is past the limit of %d calls a second", name, limits.CallsPerSecond)
	case !stream:
		return func() {}, nil
	case q.streams >= limits.Streams:
		return nil, refusal.Exhausted("STREAM_LIMIT", "%s is at the limit of %d open streams", name, limits.Streams)
	}
	q.streams++
	return func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.streams--
	}, nil
}
