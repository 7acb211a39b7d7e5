//go:build !linux

package bwrap

import (
	"fmt"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Provider exists only on Linux.
type Provider struct{ sandbox.Provider }

// New says what to use instead.
func New(Options) (*Provider, error) {
	return nil, fmt.Errorf("%w: bubblewrap needs Linux. Start Docker or Podman and set sandbox.backend to container", sandbox.ErrUnavailable)
}
