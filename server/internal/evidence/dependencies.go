package evidence

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const packedSuffix = ".tar.gz"

// preparing is a provider whose Prepare is replaced.
type preparing struct {
	sandbox.Provider
	prepare func(context.Context, sandbox.Recipe, func(string)) (sandbox.Snapshot, error)
}

func (p preparing) Prepare(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
	return p.prepare(ctx, recipe, progress)
}

// PackDependencies sets Dependencies to a tar of the snapshots that take the network to build, if
// the target has any.
func (c *Contents) PackDependencies(ctx context.Context, provider sandbox.Provider) (err error) {
	subject, err := c.target()
	if err != nil {
		return err
	}
	var fetched []string
	noting := preparing{provider, func(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
		if recipe.Registries {
			fetched = append(fetched, recipe.Name)
		}
		return provider.Prepare(ctx, recipe, progress)
	}}
	lab, err := target.Prepare(ctx, noting, subject, nil)
	if err != nil || len(fetched) == 0 {
		return err
	}
	workspace, err := lab.Open(ctx, "packer", lab.Base)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, workspace.Close()) }()
	const out = sandbox.ScratchDir + "/packed"
	for _, name := range fetched {
		script := `mkdir -p "$0" && tar -czf "$0/$1" -C "$2" .`
		result, err := workspace.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", script, out, name + packedSuffix, sandbox.SnapshotDir + "/" + name}})
		if err != nil {
			return err
		}
		if result.ExitCode != 0 {
			return fmt.Errorf("packing the %s snapshot: %s", name, text.Clip(result.Stderr, 1000))
		}
	}
	packed, err := language.Get(ctx, workspace.Sandbox(), out, func(string) bool { return true })
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	err = packed.WriteTar(&archive)
	c.Dependencies = archive.Bytes()
	return err
}

// withPacked builds snapshots from a bundle's packed dependencies in place of the registries. The
// others may use the network only if online is set.
func withPacked(provider sandbox.Provider, packed *tree.Tree, online bool) sandbox.Provider {
	return preparing{provider, func(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
		name := recipe.Name + packedSuffix
		if recipe.Registries && packed.Has(name) {
			inputs := packed.Filter(func(path string) bool { return path == name })
			// The key is the archive's, so a bundle can never stand in for a real target's snapshot.
			recipe.Inputs, recipe.Key, recipe.Registries = inputs, "packed "+inputs.Digest(), false
			recipe.Steps = []sandbox.Command{{Args: []string{"tar", "-xzf", name, "--no-overwrite-dir", "-C", sandbox.SnapshotDir + "/" + recipe.Name}}}
		}
		if recipe.Registries && !online {
			// Nor may what was built without the registries be taken later for the real thing.
			recipe.Key, recipe.Registries = "offline "+recipe.Key, false
		}
		return provider.Prepare(ctx, recipe, progress)
	}}
}
