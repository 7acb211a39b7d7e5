package registry

import (
	"context"
	"io"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/archive"
)

// Builder is the sandbox in which a snapshot is made.
type Builder struct {
	Box sandbox.Sandbox
	// Connect gives the commands that follow the network and the settings' files.
	Connect func(context.Context, *Settings) error
	// Pack writes the snapshot's folder as a tar.
	Pack func(io.Writer) error
}

// Run runs a recipe's steps, with the user's settings if it needs registries, and fails if a step
// left one of their passwords in the snapshot.
func (b Builder) Run(ctx context.Context, recipe sandbox.Recipe, progress func(string)) error {
	settings := &Settings{}
	if recipe.Registries {
		settings = Load(ctx, recipe.Tools)
		if err := b.Connect(ctx, settings); err != nil {
			return err
		}
	}
	if err := recipe.Run(ctx, b.Box, settings.Env, settings.Redact, progress); err != nil || !settings.HasSecrets() {
		return err
	}
	return archive.Stream(b.Pack, settings.CheckKept)
}
