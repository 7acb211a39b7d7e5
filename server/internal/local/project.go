package local

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// project is the folder of a repository in which a change is tested, where that is not the one that was named.
type project struct {
	// dir is on the host, and root from the top of the repository.
	dir, root  string
	repository *tree.Tree
	// changes are from the top of the repository too.
	changes []tree.Change
}

// findProject returns nil where the named folder is the right one, or has settings of its own. A repository
// that cannot be read as a whole is no reason not to try that folder.
func findProject(ctx context.Context, folder source.Source, named *source.Pinned, changes []tree.Change) *project {
	if named.Config != nil || named.Tree.Has(config.FileName) || folder.HeldOut != "" {
		return nil
	}
	here := cmp.Or(named.Prefix, ".")
	resolved, err := filepath.EvalSymlinks(folder.Path)
	if err != nil {
		return nil
	}
	top := strings.TrimSuffix(resolved, filepath.FromSlash(named.Prefix))
	found := &project{repository: named.Tree}
	if here != "." {
		whole, err := source.Source{Path: top, Ref: folder.Ref, OwnConfigOnly: true}.Pin(ctx)
		if err != nil {
			return nil
		}
		found.repository = whole.Tree
	}
	var changed []string
	for _, change := range changes {
		change.Path = path.Join(here, change.Path)
		found.changes, changed = append(found.changes, change), append(changed, change.Path)
	}
	found.root = config.ProjectRoot(found.repository, here, changed)
	found.dir = filepath.Join(top, found.root)
	if _, err := os.Stat(found.dir); err != nil || found.root == here {
		return nil
	}
	return found
}

// editedElsewhere lists the changes that lie outside the project, documentation aside.
func (p *project) editedElsewhere() (names []string) {
	for _, change := range p.changes {
		if !config.Matches([]string{p.root}, change.Path) && !config.IsDocument(change.Path) {
			names = append(names, change.Path)
		}
	}
	return names
}

// movePatch moves the target to the project that a patch is for, and returns the patch as it applies there.
// Without a patch it moves to the folder that holds what the named project is linked with.
func movePatch(ctx context.Context, folder *source.Source, patch []byte) ([]byte, error) {
	named, err := folder.Pin(ctx)
	if err != nil {
		return patch, nil // The incident says why.
	}
	patched := named.Tree
	if patch != nil {
		if patched, err = tree.Apply(named.Tree, patch); err != nil {
			return patch, nil // The incident says why.
		}
	}
	found := findProject(ctx, *folder, named, tree.Compare(named.Tree, patched))
	if found == nil || len(found.editedElsewhere()) > 0 {
		return patch, nil
	}
	folder.Path = found.dir
	if patch == nil {
		return nil, nil
	}
	if patched, err = found.repository.WithChanges(found.changes); err != nil {
		return nil, err
	}
	moved, err := tree.Diff(found.repository.Sub(found.root), patched.Sub(found.root))
	return []byte(moved.GetDiff()), err
}
