package javascript

import (
	"context"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/install"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

var _ language.Opener = Language{}

// Ecosystem implements language.Opener.
func (Language) Ecosystem() string { return "npm" }

// FindPackage implements language.Opener.
func (Language) FindPackage(ctx context.Context, box language.Box, files *tree.Tree, cfg *config.Config, name, version string) (*language.Dependency, error) {
	read, err := project.Read(files)
	if err != nil {
		return nil, err
	}
	return install.Find(ctx, box, read, cfg, name, version)
}

// OpenPackage implements language.Opener.
func (Language) OpenPackage(files *tree.Tree, cfg *config.Config, pkg *language.Dependency) (*tree.Tree, error) {
	read, err := project.Read(files)
	if err == nil {
		err = install.CheckPatchable(read, cfg, pkg.Package)
	}
	if err != nil {
		return nil, err
	}
	return files.Overlay(pkg.Source.Under(pkg.Folder))
}

// DeliverPackage implements language.Opener.
func (Language) DeliverPackage(files *tree.Tree, cfg *config.Config, pkg *language.Dependency, patched *tree.Tree, produce func(sandbox.Recipe) (*tree.Tree, error)) (*tree.Tree, error) {
	read, err := project.Read(files)
	if err != nil {
		return nil, err
	}
	return install.Deliver(read, cfg, pkg, patched, produce)
}
