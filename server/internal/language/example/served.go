package example

import "github.com/patchlane/patchlane/server/internal/sandbox"

// Served is a box that starts the target's services around each command.
type Served interface {
	// Bare gives the same sandbox without them, for commands that run no test.
	Bare() sandbox.Sandbox
}
