package scenario

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/internal/yamlfile"
	"github.com/patchlane/patchlane/server/internal/target/source"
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
	cases, err := source.Source{Path: dir}.Pin(ctx)
	if err != nil {
		return nil, err
	}
	file, ok := cases.Tree.File(manifestFile)
	if !ok {
		return nil, fmt.Errorf("there is no %s, which names the correct project, as in `project: ../service`", manifestFile)
	}
	var manifest struct {
		Project string `yaml:"project"`
	}
	if err := yamlfile.Decode(manifestFile, file.Data, &manifest); err != nil {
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
	project, err := source.Source{Path: root, HeldOut: dir}.Pin(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: project: %w", manifestFile, err)
	}
	return newCatalog(target, project.Tree, cases.Tree)
}
