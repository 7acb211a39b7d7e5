package golang

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

var _ language.Opener = Language{}

// copiesFolder holds the modules that were copied to be patched, each under its path.
const copiesFolder = "third_party"

// Ecosystem implements language.Opener.
func (Language) Ecosystem() string { return "Go" }

// FindPackage asks the go command where a module of the build is.
func (Language) FindPackage(ctx context.Context, box language.Box, files *tree.Tree, _ *config.Config, name, version string) (*language.Dependency, error) {
	switch {
	case isStandard(name) && name != modfile.ModulePath(content(files, "go.mod")):
		return nil, language.Unpatchablef("it is no module's path, and the standard library and toolchain cannot be patched")
	case module.CheckImportPath(name) != nil || strings.Contains(name, "..."):
		return nil, language.Unpatchablef("it is no module's path")
	case !files.Has("go.mod"):
		return nil, language.Unpatchablef("the project has no go.mod at its top, where the module would be replaced")
	}
	result, err := box.Exec(ctx, sandbox.Command{Args: []string{"go", "list", "-m", "-e", "-json", name}})
	if err != nil {
		return nil, err
	}
	var listed struct{ Version, Dir string }
	if result.ExitCode != 0 || json.Unmarshal(result.Stdout, &listed) != nil {
		return nil, fmt.Errorf("go list %s", stage.Describe(result))
	}
	pkg := &language.Dependency{Package: config.Package{Name: name, Version: listed.Version, Folder: path.Join(copiesFolder, name)}}
	pkg.InTree = strings.HasPrefix(listed.Dir+"/", sandbox.WorkDir+"/")
	switch {
	case pkg.InTree && listed.Dir != path.Join(sandbox.WorkDir, pkg.Folder):
		return pkg, nil
	case files.Has("vendor/modules.txt"):
		return nil, language.Unpatchablef("the project vendors its modules, and a patched copy cannot be delivered into vendor/")
	case listed.Dir == "":
		return nil, language.Unpatchablef("it is not installed: the build uses no module of that path (name the module as go.mod does, not one of its packages)")
	case version != "" && version != listed.Version:
		return nil, language.Unpatchablef("that version is not installed: the build uses %s", listed.Version)
	}
	if pkg.Source, err = language.GetFromSnapshot(ctx, box, listed.Dir, isCopied); err != nil || pkg.Source.Has("go.mod") {
		return pkg, err
	}
	// This is the file that the go command assumes of such a module.
	pkg.Source, err = pkg.Source.With(map[string]tree.File{"go.mod": {Data: []byte("module " + modfile.AutoQuote(name) + "\n")}})
	return pkg, err
}

// isCopied leaves out a module's own tests and workspace, and the settings of its repository, which
// would start to apply to this one.
func isCopied(name string) bool {
	return !isTestFile(name) && !config.HasFolder(name, "testdata") && !strings.Contains("/"+name, "/.") &&
		name != "go.work" && name != "go.work.sum"
}

// OpenPackage gives the delivered form already: a copy, and a replace directive for this version alone,
// so that an upgrade is never silently undone.
func (Language) OpenPackage(files *tree.Tree, _ *config.Config, pkg *language.Dependency) (*tree.Tree, error) {
	if files.HasDir(pkg.Folder) {
		return nil, language.Unpatchablef("its copy would go in %s, which the repository has already", pkg.Folder)
	}
	goMod, err := modfile.Parse("go.mod", content(files, "go.mod"), nil)
	if err != nil {
		return nil, err
	}
	if err := goMod.AddReplace(pkg.Name, pkg.Version, "./"+pkg.Folder, ""); err != nil {
		return nil, err
	}
	goMod.Cleanup()
	written := map[string]tree.File{"go.mod": {Data: modfile.Format(goMod.Syntax)}}
	if files.Has("go.sum") {
		// As go mod tidy would, since a folder has no checksum.
		lines := slices.DeleteFunc(slices.Collect(bytes.Lines(content(files, "go.sum"))), func(line []byte) bool {
			rest, ok := bytes.CutPrefix(line, []byte(pkg.Name+" "+pkg.Version))
			return ok && (bytes.HasPrefix(rest, []byte(" ")) || bytes.HasPrefix(rest, []byte("/go.mod ")))
		})
		written["go.sum"] = tree.File{Data: bytes.Join(lines, nil)}
	}
	opened, err := files.With(written)
	if err == nil {
		opened, err = opened.Overlay(pkg.Source.Under(pkg.Folder))
	}
	if err != nil {
		return nil, err
	}
	if _, err := tree.Diff(files, opened); err != nil {
		return nil, language.Unpatchablef("a copy of it cannot be delivered: %v", err)
	}
	return opened, nil
}

// DeliverPackage implements language.Opener.
func (l Language) DeliverPackage(files *tree.Tree, cfg *config.Config, pkg *language.Dependency, patched *tree.Tree, _ func(sandbox.Recipe) (*tree.Tree, error)) (*tree.Tree, error) {
	return l.OpenPackage(files, cfg, &language.Dependency{Package: pkg.Package, Source: patched})
}

// testedBy returns the module whose tests run a folder's code. A module that was copied to be patched has none of its own.
func (l *layout) testedBy(dir string) string {
	module := l.moduleOf(dir)
	if module == path.Join(copiesFolder, l.modules[module]) {
		return "."
	}
	return module
}
