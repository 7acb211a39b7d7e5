package scenario

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/internal/yamlfile"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// manifestFile says which project a folder's cases break.
const manifestFile = "cases.yaml"

// OpenFolder reads a user's own folder of cases, which only an operator may name. Its findings call
// the project target.
func OpenFolder(ctx context.Context, target, dir string) (*Catalog, error) {
	catalog, err := openFolder(ctx, target, dir)
	if err != nil {
		return nil, fmt.Errorf("the cases in %s: %w", dir, err)
	}
	return catalog, nil
}

func openFolder(ctx context.Context, target, dir string) (*Catalog, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s, which names the correct project, as in `project: ../service`", manifestFile)
	} else if err != nil {
		return nil, err
	}
	var manifest struct {
		Project string `yaml:"project"`
	}
	if err := yamlfile.Decode(manifestFile, data, &manifest); err != nil {
		return nil, err
	}
	if manifest.Project == "" {
		return nil, errors.New(manifestFile + ": project is missing")
	}
	root := filepath.FromSlash(strings.ReplaceAll(manifest.Project, `\`, "/"))
	if !filepath.IsAbs(root) {
		root = filepath.Join(dir, root)
	}
	// Naming the cases as held out takes them out of a project that holds them.
	origin := source.Source{Path: root, HeldOut: dir}
	if inside, _ := filepath.Rel(dir, root); inside != "." && filepath.IsLocal(inside) {
		origin.HeldOut = ""
	}
	pinned, err := origin.Pin(ctx)
	if err == nil && pinned.Config != nil {
		pinned.Tree, err = pinned.Tree.With(map[string]tree.File{config.FileName: {Data: pinned.Config}})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: project: %w", manifestFile, err)
	}
	// Read whole, since people may have git ignore their answers.
	cases, err := tree.FromDir(dir)
	if err != nil {
		return nil, err
	}
	return newCatalog(target, pinned.Tree, cases)
}
