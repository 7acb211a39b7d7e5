package pipeline

import (
	"testing"
	"time"
)

func TestOnlyAFloodOfTriggersIsAStorm(t *testing.T) {
	s, now := newStorm(), time.Now()
	pour := func(gap time.Duration) bool {
		for range 100 {
			now = now.Add(gap)
			s.note(now)
		}
		return s.rages(now)
	}
	if pour(50*time.Millisecond) || !pour(time.Millisecond) || s.rages(now.Add(2*time.Second)) {
		t.Error("a storm is seen in a trickle, is missed, or does not end")
	}
}
