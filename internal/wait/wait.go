// Package wait pauses for no longer than a context lasts.
package wait

import (
	"context"
	"time"
)

// For reports false if ctx is done, which also cuts the pause short.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
