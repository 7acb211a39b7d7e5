// Package server puts Patchlane together from its configuration. It is the only package that names
// concrete adapters, and the only way in for commands.
package server

import (
	"cmp"
	"context"
	"runtime/debug"
	"strings"

	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/input"
	_ "github.com/patchlane/patchlane/server/internal/language/all" // The core knows no language by name.
)

// Version is set by make, or else is the module's, as after `go install`.
var Version string

func init() {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "" {
		Version = info.Main.Version
	}
	Version = cmp.Or(strings.Trim(Version, "()"), "devel")
}

// ErrBadInput matches an error that the user's own input caused.
var ErrBadInput = input.ErrBad

// Ready says where a server listens.
type Ready struct {
	URL string
	// SignIn returns a link that signs the local operator in once. It is a secret, so it belongs on a
	// terminal and never in a log.
	SignIn func() (string, error)
}

// Serve runs the API, the dashboard and the workers until ctx is done, and then drains.
func Serve(ctx context.Context, cfg Config, ready func(Ready)) error {
	n, err := newNode(ctx, cfg, false)
	if err != nil {
		return err
	}
	ready(Ready{URL: n.port.URL, SignIn: func() (string, error) { return auth.SignInURL(ctx, n.store, n.port.URL) }})
	return n.run(ctx)
}
