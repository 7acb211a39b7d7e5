package external

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/patchlane/patchlane/internal/wait"
)

// returnWithin is how long after one call an agent is expected to make its next.
const returnWithin = 30 * time.Second

// clients tracks, by incident, the clients that have still to hear how it ended.
type clients struct {
	mu   sync.Mutex
	open map[string]int
	// expected is when a client with no open call counts as gone.
	expected map[string]time.Time
}

func (c *clients) called(incidentID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[incidentID]++
}

func (c *clients) answered(incidentID string, final bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[incidentID]--
	c.expected[incidentID] = time.Now().Add(returnWithin)
	if final {
		c.expected[incidentID] = time.Now().Add(stateCheck) // The answer has still to be written.
	}
	c.forgetGone()
}

func (c *clients) forgetGone() {
	maps.DeleteFunc(c.open, func(_ string, calls int) bool { return calls == 0 })
	maps.DeleteFunc(c.expected, func(_ string, until time.Time) bool { return time.Now().After(until) })
}

func (c *clients) any() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgetGone()
	return len(c.open)+len(c.expected) > 0
}

// TellClients returns once each client has heard how its incident ended, or has stopped calling. A
// server that ends with its incident calls it first.
func (h *Hub) TellClients(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, returnWithin+stateCheck)
	defer cancel()
	for h.clients.any() {
		if !wait.For(ctx, stateCheck/4) {
			return
		}
	}
}
