package language

import (
	"context"
	"fmt"
	"io"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Put writes files into a folder of a sandbox.
func Put(ctx context.Context, box sandbox.Sandbox, dir string, files *tree.Tree) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(files.WriteTar(writer)) }()
	return box.Put(ctx, dir, reader)
}

// Get reads the files of a sandbox's folder that keep accepts. A nil keep accepts them all.
func Get(ctx context.Context, box sandbox.Sandbox, dir string, keep func(path string) bool) (*tree.Tree, error) {
	if keep == nil {
		keep = func(string) bool { return true }
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(box.Get(ctx, dir, writer)) }()
	files, err := tree.FromTarFiltered(reader, keep)
	if err != nil {
		return nil, err
	}
	// The sandbox may fail after what looks like a whole archive.
	_, err = io.Copy(io.Discard, reader)
	return files, err
}

// GetFromSnapshot is Get for a folder that a sandbox hands out only by way of its scratch space.
func GetFromSnapshot(ctx context.Context, box sandbox.Sandbox, dir string, keep func(path string) bool) (*tree.Tree, error) {
	const copied = sandbox.ScratchDir + "/copied"
	result, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", `rm -rf "$1" && cp -a "$0" "$1" && chmod -R u+w "$1"`, dir, copied}})
	if err != nil {
		return nil, err
	}
	if result.ExitCode != 0 || result.Exceeded != "" {
		return nil, fmt.Errorf("copying %s ended with status %d: %s", dir, result.ExitCode, result.Stderr)
	}
	return Get(ctx, box, copied, keep)
}
