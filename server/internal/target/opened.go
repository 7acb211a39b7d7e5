package target

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// A tree has two forms once a dependency is open to a patch. Engineers and proofs see it *opened*, with
// the package's source among its files. A person gets it *packaged*, as the package manager takes a patch.

// opening is what a target with an open package keeps of the one without.
type opening struct {
	opener language.Opener
	pkg    *language.Dependency
	closed *Lab
}

// Opener returns what opens the project's dependencies. ecosystem is OSV's name for theirs, or empty.
func (t *Target) Opener(ecosystem string) (language.Opener, error) {
	tester, _ := language.TesterOf(t.Config)
	if opener, ok := tester.(language.Opener); ok && (ecosystem == "" || ecosystem == opener.Ecosystem()) {
		return opener, nil
	}
	var known []string
	for _, opener := range language.All[language.Opener]() {
		known = append(known, opener.Ecosystem())
	}
	supported := strings.Join(known, " and ")
	if ecosystem != "" && !slices.Contains(known, ecosystem) {
		return nil, language.Unpatchablef("it is a package of %s, and only those of %s can be patched in place", ecosystem, supported)
	}
	if ecosystem != "" {
		return nil, language.Unpatchablef("it is a package of %s, and this project is tested with the %s runner", ecosystem, t.Config.Runner)
	}
	return nil, language.Unpatchablef("only packages of %s can be patched in place, and this project is tested with the %s runner", supported, t.Config.Runner)
}

// OpenPackage returns a lab whose base has an installed package's source, given as NAME or NAME@VERSION.
// It returns the same lab if the repository has that source already.
func (l *Lab) OpenPackage(ctx context.Context, ecosystem, named string) (*Lab, *language.Dependency, error) {
	opener, err := l.Opener(ecosystem)
	if err != nil {
		return nil, nil, err
	}
	name, version := named, ""
	if at := strings.LastIndexByte(named, '@'); at > 0 {
		name, version = named[:at], named[at+1:]
	}
	pkg, err := l.findPackage(ctx, opener, l.pinned, name, version)
	if err != nil || pkg.InTree {
		return l, pkg, err
	}
	opened := *l.Target
	opened.Config, opened.opening = l.Config.Opening(pkg.Package), &opening{opener, pkg, l}
	if opened.pinned, err = opener.OpenPackage(l.pinned, l.Config, pkg); err != nil {
		return nil, nil, err
	}
	if opened.Base, err = opened.pinned.WithChanges(tree.Compare(l.pinned, l.Base)); err != nil {
		return nil, nil, err
	}
	lab, err := Prepare(ctx, l.provider, &opened, l.progress)
	return lab, pkg, err
}

func (l *Lab) findPackage(ctx context.Context, opener language.Opener, files *tree.Tree, name, version string) (pkg *language.Dependency, err error) {
	workspace, err := l.Open(ctx, "dependency", files)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, workspace.Close()) }()
	return opener.FindPackage(ctx, workspace.box, files, l.Config, name, version)
}

// Closed returns the target as the repository has it, with no package open.
func (t *Target) Closed() *Target {
	if t.opening == nil {
		return t
	}
	return t.opening.closed.Target
}

// Opened returns a tree of the closed target as it is with the package open.
func (t *Target) Opened(files *tree.Tree) (*tree.Tree, error) {
	if t.opening == nil {
		return files, nil
	}
	return files.WithChanges(tree.Compare(t.Closed().pinned, t.pinned))
}

// isPackaged reports whether a tree gets the open package by installing it.
func (t *Target) isPackaged(files *tree.Tree) bool {
	return t.opening != nil && !files.HasDir(t.opening.pkg.Folder)
}

// Package turns a patched tree of an opened lab into the one to deliver. It returns nil for a patch that
// changes a walled file, so that nothing is fetched for one.
func (l *Lab) Package(ctx context.Context, patched *tree.Tree) (*tree.Tree, error) {
	closed, pkg := l.opening.closed, l.opening.pkg
	changes := tree.Compare(l.Base, patched)
	if slices.ContainsFunc(changes, func(change tree.Change) bool { return l.Config.Class(change.Path).IsSetup() }) {
		return nil, nil
	}
	packaged := closed.pinned
	if source := patched.Sub(pkg.Folder); source.Digest() != pkg.Source.Digest() {
		var err error
		produce := func(recipe sandbox.Recipe) (*tree.Tree, error) { return closed.produce(ctx, recipe) }
		if packaged, err = l.opening.opener.DeliverPackage(packaged, closed.Config, pkg, source, produce); err != nil {
			return nil, err
		}
	}
	outside := slices.DeleteFunc(changes, func(change tree.Change) bool { return pkg.Holds(change.Path) })
	return packaged.WithChanges(slices.Concat(tree.Compare(closed.pinned, closed.Base), outside))
}

func (l *Lab) produce(ctx context.Context, recipe sandbox.Recipe) (files *tree.Tree, err error) {
	if err := admitUntrusted(recipe); err != nil {
		return nil, err
	}
	err = l.inBareSandbox(ctx, recipe, "dependency", func(box sandbox.Sandbox) (err error) {
		files, err = language.GetFromSnapshot(ctx, box, path.Join(sandbox.SnapshotDir, recipe.Name), nil)
		return err
	})
	return files, err
}

// CheckPackaged installs a packaged tree afresh, and returns an error unless that gives the patched one
// byte for byte. Only the files that ask for dependencies may differ.
func (l *Lab) CheckPackaged(ctx context.Context, patched, packaged *tree.Tree) error {
	pkg := l.opening.pkg
	if packaged == nil {
		return errors.New("the patch has no form in which it could be delivered")
	}
	for _, change := range tree.Compare(patched, packaged) {
		change.Old = nil
		if file, ok := l.Closed().Base.File(change.Path); ok {
			change.Old = &file
		}
		comesByInstall := pkg.Holds(change.Path) && l.isPackaged(packaged)
		if !comesByInstall && !l.Closed().ReadEdit(change).Dependencies {
			return fmt.Errorf("the delivered form has another %s than the patch", change.Path)
		}
	}
	lab, err := l.For(ctx, packaged)
	if err != nil {
		return err
	}
	installed, err := lab.findPackage(ctx, l.opening.opener, packaged, pkg.Name, pkg.Version)
	if err != nil {
		return fmt.Errorf("after a fresh install of the delivered form, %s cannot be read: %w", pkg.Name, err)
	}
	source := patched.Sub(pkg.Folder)
	for _, change := range tree.Compare(source, installed.Source) {
		// A package manager sets the modes of a package's programs itself.
		if source.Hash(change.Path) != installed.Source.Hash(change.Path) {
			return fmt.Errorf("a fresh install of the delivered form gives %s another %s than the patch does", pkg.Name, change.Path)
		}
	}
	return nil
}
