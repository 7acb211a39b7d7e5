package install

import (
	_ "embed"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed edit.sh
var editScript string

// EditedDir is the snapshot that Edits makes. It is laid out as stage.Dir is.
const EditedDir = sandbox.SnapshotDir + "/edited"

const patchPackage = "patch-package"

// packageName matches such as "ms" or "@scope/name".
var packageName = regexp.MustCompile(`^(@\w[\w.~-]*/)?\w[\w.~-]*$`)

// Edits gives the snapshot in which the installed packages are changed, if any are: by patch-package,
// by compiling their native addons, and so that the opened one is loaded from the tree. It has no network,
// since the first two run code of the project's choice. files holds the opened package.
func Edits(p *project.Project, files *tree.Tree, cfg *config.Config) (recipe sandbox.Recipe, edited bool) {
	args, patches := PatchPackageArgs(p.Root().Scripts)
	patches = patches && p.Root().Needs()[patchPackage] != ""
	compiles := !cfg.InstallScripts && locksAddons(p.Files)
	if !patches && !compiles && cfg.Opened == nil {
		return recipe, false
	}
	env := append(stage.Env(), "EDITED="+EditedDir)
	if patches {
		env = append(env, "PATCH_PACKAGE=true")
	}
	if compiles {
		env = append(env, "COMPILE_ADDONS=true")
	}
	if opened := cfg.Opened; opened != nil {
		manifest, _ := project.ReadPackage(files, opened.Folder) // It was read when the package was found.
		needs := slices.DeleteFunc(slices.Sorted(maps.Keys(manifest.Needs())), func(name string) bool { return !packageName.MatchString(name) })
		env = append(env, "OPENED="+opened.Folder, "COPIES="+strings.Join(opened.Copies, "\n"), "NEEDS="+strings.Join(needs, " "))
	}
	inputs := p.Files.Filter(func(name string) bool { return name == project.ManifestName || IsPatch(name) })
	return sandbox.Recipe{
		Name: path.Base(EditedDir), Doing: "patching or compiling installed packages", Tools: []string{"node"}, Image: cfg.Image, Inputs: inputs, Key: inputs.Digest(),
		Steps: []sandbox.Command{{Args: append([]string{"sh", "-es", "--"}, args...), Env: env, Stdin: []byte(editScript)}},
	}, true
}

// addonHelper matches a lock file's name for a package that only addons with no binary of their own use, as in `"nan": "^2"`.
var addonHelper = regexp.MustCompile(`[\s"'/](nan|bindings|prebuild-install|node-pre-gyp)["'@:]`)

func locksAddons(files *tree.Tree) bool {
	return slices.ContainsFunc(strings.Fields(string(Locks)), func(lock string) bool {
		return addonHelper.Match(project.Content(files, lock))
	})
}

// PatchPackageArgs returns the arguments with which an install runs patch-package, if it does.
func PatchPackageArgs(scripts map[string]string) (args []string, runs bool) {
	for _, command := range slices.Concat(projectfile.Script(scripts["postinstall"]), projectfile.Script(scripts["prepare"])) {
		if at := slices.Index(command.Words, patchPackage); at >= 0 {
			return command.Words[at+1:], true
		}
	}
	return nil, false
}

// IsPatch reports whether a file is named as the patch of a dependency is: patches/ms+2.1.3.patch, say.
func IsPatch(name string) bool {
	return path.Ext(name) == ".patch" && strings.Contains(path.Dir(name), "patch")
}
