//go:build !linux

package bwrap

import (
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Provider exists only on Linux.
type Provider struct{ sandbox.Provider }

// New says what to use instead.
func New(Options) (*Provider, error) {
	return nil, &sandbox.Unavailable{Cause: "bubblewrap needs Linux", Remedy: "Start Docker or Podman, and set sandbox.backend to container."}
}
