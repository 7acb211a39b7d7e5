package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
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

// readOne returns a tree in which at least one path is up to date. After a command it fetches a
// known file alone, since reading a large tree back takes far longer than the call.
func (d *desk) readOne(ctx context.Context, name string) (*tree.Tree, error) {
	known, ok := d.files.File(name)
	if !d.ran || !ok || known.Mode == tree.Symlink {
		return d.read(ctx)
	}
	fetched, err := language.Get(ctx, d.workspace.Sandbox(), path.Join(sandbox.WorkDir, name), nil)
	file, ok := fetched.File(path.Base(name))
	switch {
	case err != nil || !ok || fetched.Len() > 1 || file.Mode == tree.Symlink:
		return d.read(ctx) // It has gone, or become something else.
	case file.Mode == known.Mode && bytes.Equal(file.Data, known.Data):
		return d.files, nil
	}
	files, err := d.files.With(map[string]tree.File{name: file})
	if err == nil {
		d.files = files
	}
	return files, err
}

// write replaces a file that read or readOne has just brought up to date.
func (d *desk) write(ctx context.Context, name string, file tree.File) error {
	files, err := d.files.With(map[string]tree.File{name: file})
	if err != nil {
		return err
	}
	if d.ran {
		// The sandbox has changes that the tree lacks, so it stays the one that has them all.
		alone, _ := tree.New(map[string]tree.File{name: file}) // With has checked it.
		if err := language.Put(ctx, d.workspace.Sandbox(), sandbox.WorkDir, alone); err != nil {
			return sandboxFault(err)
		}
	}
	d.files, d.edited = files, !d.ran
	return nil
}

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
