package server

import (
	"context"
)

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
	ready(Ready{URL: n.door.url, SignIn: func() (string, error) { return n.signInURL(ctx) }})
	return n.run(ctx)
}
