package install

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed deliver.sh
var deliverScript string

var (
	// Such as "ignore-scripts=true" in .npmrc, or "--install.ignore-scripts true" in .yarnrc.
	ignoresScripts = regexp.MustCompile(`(?m)^[ \t]*(--\w*\.?)?ignore-scripts[ \t="]+true`)
	// Such as `  resolved "https://registry.yarnpkg.com/ms/-/ms-2.1.3.tgz#574c…"`.
	publicRegistry = regexp.MustCompile(`https://registry\.(yarnpkg\.com|npmjs\.org)`)
)

// patchesItself reports whether the manager applies patches with no help from patch-package.
func (m Manager) patchesItself() bool { return m.Name == "pnpm" || m.Name == "berry" }

// CheckPatchable says why a patch to a package could not be delivered, whatever it changed.
func CheckPatchable(p *project.Project, cfg *config.Config, pkg config.Package) error {
	prepared, err := Preparation(p, cfg)
	switch {
	case err != nil:
		return err
	case !prepared.FetchOnly:
		return language.Unpatchablef("installing this project can run code while it has the network (prepare, install_scripts, " +
			"a package from git or settings of its own for fetching), so no patched package is installed for it")
	case ManagerOf(p).patchesItself():
		return nil
	case ignoresScripts.Match(project.Content(p.Files, ".npmrc")) || ignoresScripts.Match(project.Content(p.Files, ".yarnrc")):
		return language.Unpatchablef("the project sets ignore-scripts, so an install would not run patch-package")
	}
	if at := slices.IndexFunc(pkg.Copies, func(copy string) bool { return !strings.HasPrefix(copy, "node_modules/") }); at >= 0 {
		return language.Unpatchablef("it is installed in %s, and patch-package reaches only the top node_modules", pkg.Copies[at])
	}
	return nil
}

// Deliver returns the project's files with a patch to a package, in the form that its manager takes.
// The manager writes its own manifest and lock file, in a step that runs no package's code.
func Deliver(p *project.Project, cfg *config.Config, pkg *language.Dependency, patched *tree.Tree, produce func(sandbox.Recipe) (*tree.Tree, error)) (*tree.Tree, error) {
	deleted, err := checkChanges(tree.Compare(pkg.Source, patched))
	if err != nil {
		return nil, err
	}
	files, env := p.Files, []string{"NAME=" + pkg.Name, "VERSION=" + pkg.Version, "DELETED=" + strings.Join(deleted, "\n")}
	if !ManagerOf(p).patchesItself() {
		if files, err = withPatchFiles(p, pkg, patched); err != nil {
			return nil, err
		}
		// What is left to record is the same for every patch.
		if env, patched = patchPackageSetup(p), nil; env == nil {
			return files, nil
		}
	}
	recipe, err := deliveryRecipe(p, cfg, patched, env)
	if err != nil {
		return nil, err
	}
	records, err := produce(recipe)
	if err != nil {
		return nil, fmt.Errorf("%s could not record the patch: %w", ManagerOf(p).Title(), err)
	}
	// A project that keeps no lock file is not given one.
	return files.WithChanges(slices.DeleteFunc(tree.Compare(p.Files, records), func(change tree.Change) bool {
		return change.New == nil || change.Old == nil && !IsPatch(change.Path) && change.Path != project.PnpmWorkspace ||
			change.Old != nil && string(change.Old.Data) == string(change.New.Data)
	}))
}

// checkChanges refuses what these patch formats cannot carry, and lists the deleted files.
func checkChanges(changes []tree.Change) (deleted []string, err error) {
	for _, change := range changes {
		for _, file := range []*tree.File{change.Old, change.New} {
			if file != nil && (file.Mode == tree.Symlink || !utf8.Valid(file.Data) || slices.Contains(file.Data, 0)) {
				return nil, language.Unpatchablef("a package's patch holds only text, which %s is not", change.Path)
			}
		}
		if change.New == nil {
			deleted = append(deleted, change.Path)
		}
	}
	return deleted, nil
}

func deliveryRecipe(p *project.Project, cfg *config.Config, patched *tree.Tree, env []string) (sandbox.Recipe, error) {
	const name, carried, source = "delivery", ".patched-package", "/tmp/patched-package"
	prepared, err := Preparation(p, cfg)
	if err != nil {
		return sandbox.Recipe{}, err
	}
	inputs, err := prepared.Base.Overlay(patched.Under(carried))
	if err != nil {
		return sandbox.Recipe{}, err
	}
	manager := ManagerOf(p)
	env = slices.Concat(stage.Env(), Env(), stage.NoScripts(), env,
		[]string{"PREPARED=/tmp/prepared", "SOURCE=" + source, "LOCKS=" + string(Locks), "DELIVERY=" + path.Join(sandbox.SnapshotDir, name)})
	return sandbox.Recipe{
		Name: name, Doing: "recording the patch with " + manager.Title(), Tools: []string{"node", "npm"}, Image: cfg.Image,
		Inputs: inputs, Key: prepared.LockKey + patched.Digest(), Lineage: name, Registries: true, FetchOnly: prepared.FetchOnly,
		Steps: []sandbox.Command{
			{Args: []string{"sh", "-ec", `cat >/tmp/record-patch; [ ! -d "$0" ] || mv "$0" "$1"`, carried, source}, Stdin: []byte(installScript + deliverScript)},
			{Args: []string{"sh", "-e", "/tmp/record-patch", manager.Name, strings.Join(manager.packages, " "), "false"}, Env: env},
		},
	}, nil
}

// patchPackageSetup tells deliver.sh what the project lacks for an install to run patch-package.
func patchPackageSetup(p *project.Project) (env []string) {
	root := p.Root()
	if _, runs := PatchPackageArgs(root.Scripts); !runs {
		env = append(env, "POSTINSTALL="+strings.TrimSuffix(patchPackage+" && "+root.Scripts["postinstall"], " && "))
	}
	if root.Needs()[patchPackage] == "" {
		env = append(env, "ADD="+patchPackage+"@^8.0.0")
	}
	if env != nil {
		env = append(env, "PUBLIC_REGISTRY="+string(publicRegistry.Find(project.Content(p.Files, yarnLock))))
	}
	return env
}

// withPatchFiles writes a patch for each copy of the package, under the name by which patch-package
// finds that copy: "a++@scope+b+1.2.3.patch" for node_modules/a/node_modules/@scope/b.
func withPatchFiles(p *project.Project, pkg *language.Dependency, patched *tree.Tree) (*tree.Tree, error) {
	written := map[string]tree.File{}
	for _, folder := range pkg.Copies {
		stem := path.Join(patchFolder(p), strings.NewReplacer("/node_modules/", "++", "/", "+").Replace(strings.TrimPrefix(folder, "node_modules/"))) + "+"
		name := stem + pkg.Version + ".patch"
		for _, other := range p.Files.Paths() {
			if rest, ok := strings.CutPrefix(other, stem); ok && other != name && IsPatch(other) && !strings.HasPrefix(rest, "+") {
				return nil, language.Unpatchablef("the package has a patch already in %s, and only one called %s can be added to", other, name)
			}
		}
		// The installed source has the earlier patch, which the new one takes the place of.
		published := pkg.Source.Under(folder)
		if p.Files.Has(name) {
			var err error
			if published, err = tree.Revert(published, project.Content(p.Files, name)); err != nil {
				return nil, language.Unpatchablef("%s does not fit the installed package: %v", name, err)
			}
		}
		patch, err := tree.Diff(published, patched.Under(folder))
		if err != nil {
			return nil, language.Unpatchablef("%v", err)
		}
		written[name] = tree.File{Data: []byte(patch.GetDiff())}
	}
	return p.Files.With(written)
}

func patchFolder(p *project.Project) string {
	args, _ := PatchPackageArgs(p.Root().Scripts)
	for i, arg := range args {
		if folder, ok := strings.CutPrefix(arg, "--patch-dir="); ok {
			return folder
		}
		if arg == "--patch-dir" && i+1 < len(args) {
			return args[i+1]
		}
	}
	return "patches"
}
