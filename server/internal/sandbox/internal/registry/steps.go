package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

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
	if !recipe.Registries {
		return recipe.Run(ctx, b.Box, nil, func(printed string) string { return printed }, progress)
	}
	all := Load(ctx, recipe.Tools)
	given := all
	if !recipe.FetchOnly && !recipe.Trusted {
		given = all.withoutSecrets()
	}
	if err := b.Connect(ctx, given); err != nil {
		return err
	}
	err := recipe.Run(ctx, b.Box, given.Env, all.Redact, progress)
	if step, ok := errors.AsType[*sandbox.StepError](err); ok && !given.Trusted && (len(all.secrets()) > 0 || keptOut.MatchString(step.Output)) {
		return fmt.Errorf("%w\n%s", err, trustRemedy)
	}
	if err != nil || !given.HasSecrets() {
		return err
	}
	return archive.Stream(b.Pack, given.CheckKept)
}

var keptOut = regexp.MustCompile(`(?i)\b40[137]\b|refused|reset by peer|ECONNRESET|(could not|couldn't|failed to) connect`)

const trustRemedy = "The repository has a say in this step, so it got no registry passwords and could not reach this machine's loopback. " +
	"If you trust the repository, pass --trust-prepare or set sandbox.trust_prepare in the server's configuration."
