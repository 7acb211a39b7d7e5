package tools

import (
	"context"
	"errors"
	"fmt"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/tree"
)

// errSandbox marks a harness fault, as against a mistake that the engineer can mend.
var errSandbox = errors.New("the sandbox failed")

// desk is an engineer's tree and its sandbox. The file tools work on the tree in memory, where no
// path or link can lead anywhere else, and the two are brought in step only around commands.
type desk struct {
	lab       *target.Lab
	role      string
	workspace *target.Workspace
	files     *tree.Tree
	// At most one is set: which side has changes that the other lacks.
	edited, ran bool
}

func (d *desk) read(ctx context.Context) (*tree.Tree, error) {
	if d.ran {
		files, err := d.workspace.Tree(ctx)
		if err != nil {
			// Only a sandbox that still works can be mended by the engineer.
			if _, dead := d.workspace.Exec(ctx, sandbox.Command{Args: []string{"true"}}); dead != nil {
				return nil, sandboxFault(dead)
			}
			return nil, fmt.Errorf("the repository cannot be read as your commands left it: %w", err)
		}
		d.files, d.ran = files, false
	}
	return d.files, nil
}

// write takes a tree made from the last that read returned.
func (d *desk) write(files *tree.Tree) { d.files, d.edited = files, true }

// open returns the workspace, ready for a command that may change it.
func (d *desk) open(ctx context.Context) (*target.Workspace, error) {
	var err error
	switch {
	case d.workspace == nil:
		d.workspace, err = d.lab.Open(ctx, d.role, d.files)
	case d.edited:
		err = d.workspace.Sync(ctx, d.files)
	}
	if err != nil {
		return nil, sandboxFault(err)
	}
	d.edited, d.ran = false, true
	return d.workspace, nil
}

func (d *desk) close() {
	if d.workspace != nil {
		// A sandbox that is not confirmed gone shows as such on the incident.
		_ = d.workspace.Close()
		d.workspace = nil
	}
}

func sandboxFault(err error) error { return fmt.Errorf("%w: %w", errSandbox, err) }
