// Package server puts Patchlane together from its configuration. It is the only package that names
// concrete adapters, and the only way in for commands.
package server

import (
	"context"
	"errors"
)

// Version is set by `make dist`.
var Version = "devel"

// ErrBadInput matches an error that the user's own input caused.
var ErrBadInput = errors.New("bad input")

type inputError struct{ error }

func (e inputError) Is(target error) bool { return target == ErrBadInput }
func (e inputError) Unwrap() error        { return e.error }

// badInput marks an error, if there is one, as the user's.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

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
