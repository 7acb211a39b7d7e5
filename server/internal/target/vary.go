package target

import (
	"context"
	"errors"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Bare implements example.Served.
func (b *box) Bare() sandbox.Sandbox { return b.Sandbox }

// VariesTests reports whether the target's runner can vary its tests, to find examples.
func (l *Lab) VariesTests() bool {
	_, ok := l.runner.(example.Varier)
	return ok
}

// Instrument prepares the workspace's tests to be varied. The workspace is then of no other use.
func (w *Workspace) Instrument(ctx context.Context, subject example.Subject) (example.Program, error) {
	varier, ok := w.lab.runner.(example.Varier)
	if !ok {
		return nil, errors.New("this runner's tests cannot be varied")
	}
	return varier.Instrument(ctx, w.box, subject)
}
