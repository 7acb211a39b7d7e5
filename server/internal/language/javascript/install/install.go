// Package install fetches a project's dependencies from its own lock file, with its own package
// manager. Only npm must be on the machine: it fetches pnpm and Yarn.
package install

import (
	"cmp"
	_ "embed"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed install.sh
var installScript string

// Programs is where a sandbox has pnpm or Yarn, for scripts that call them.
const Programs = stage.Dir + "/manager/node_modules/.bin"

// PackagePrograms is where those of a project's dependencies are.
const PackagePrograms = sandbox.WorkDir + "/node_modules/.bin"

// Env keeps a package manager that a script calls from installing anything, itself included.
func Env() []string {
	return []string{
		"YARN_IGNORE_PATH=1", "YARN_NODE_LINKER=node-modules", "YARN_ENABLE_TELEMETRY=0", "YARN_INSTALL_STATE_PATH=" + sandbox.ScratchDir + "/yarn-state.gz",
		"npm_config_manage_package_manager_versions=false", "npm_config_package_manager_strict=false", "npm_config_verify_deps_before_run=false",
		"pnpm_config_pm_on_fail=ignore", "pnpm_config_verify_deps_before_run=false",
	}
}

// Preparation gives the target's own prepare commands if it has any, and otherwise those that its lock file calls for.
func Preparation(p *project.Project, cfg *config.Config) (stage.Preparation, error) {
	prepared := stage.Preparation{Base: p.Files, Config: cfg, Commands: cfg.Prepare, Tools: []string{"node"}}
	if cfg.Prepare != nil || !p.NeedsInstall() || p.Files.HasDir("node_modules") {
		return prepared, nil
	}
	inputs, err := cleaned(p.Files)
	if err != nil {
		return prepared, err
	}
	chosen := ManagerOf(p)
	// A step that fails is named by its words, so the script is none of them.
	const script = "/tmp/install-dependencies"
	prepared.Base, prepared.Env = inputs, Env()
	prepared.Commands = [][]string{
		{"sh", "-c", `printf %s "$0" >` + script, installScript},
		slices.Concat([]string{"sh", "-e", script, chosen.Name, strings.Join(chosen.packages, " "), strconv.FormatBool(cfg.InstallScripts)}, copiedPackages(p)),
	}
	prepared.Doing = "installing the dependencies with " + chosen.Title()
	prepared.LockKey, prepared.FetchOnly = inputs.Filter(isRead).Digest(), onlyFetches(inputs, cfg)
	if cfg.InstallScripts {
		prepared.LockKey = inputs.Digest()
	}
	return prepared, nil
}

// isRead reports whether a package manager may read a file.
func isRead(name string) bool {
	const read = Locks + " " + project.PnpmWorkspace + " package.json package.yaml .npmrc .yarnrc .yarnrc.yml *pnpmfile* *.patch *.diff *.tgz *.tar *.tar.gz"
	return read.Match(path.Base(name))
}

// copiedPackages gives pairs of an installed package and the tree's folder that it comes from. pnpm and
// Yarn copy a "file:" dependency, and tests must not run a copy from another commit.
func copiedPackages(p *project.Project) (pairs []string) {
	for _, pkg := range p.Packages {
		needs := pkg.Needs()
		for _, name := range slices.Sorted(maps.Keys(needs)) {
			source, isFile := strings.CutPrefix(needs[name], "file:")
			dir := path.Join(pkg.Dir, source)
			installed := path.Join(pkg.Dir, "node_modules", name)
			isLocal := isFile || strings.HasPrefix(source, ".")
			if isLocal && p.Files.Has(path.Join(dir, project.ManifestName)) && tree.CheckPath(name) == nil {
				pairs = append(pairs, installed, path.Join(sandbox.WorkDir, dir))
			}
		}
	}
	return pairs
}

// Manager is a package manager.
type Manager struct {
	// Name is npm, pnpm, yarn or berry, which is Yarn from version 2.
	Name string
	// packages are those that provide it. The first that starts is used.
	packages []string
}

// Title is its name for people.
func (m Manager) Title() string {
	if m.Name == "yarn" || m.Name == "berry" {
		return "Yarn"
	}
	return m.Name
}

var (
	// Such as "pnpm@9.15.0+sha512.76e2…".
	declaredManager = regexp.MustCompile(`^(npm|pnpm|yarn)@((\d+)\.\d+\.\d+)(\+|$)`)
	// Such as "lockfileVersion: '9.0'".
	pnpmLockFormat = regexp.MustCompile(`(?m)^lockfileVersion: ['"]?(\d+)`)
	// Such as "__metadata:", and below it "  version: 8".
	berryLockFormat = regexp.MustCompile(`(?m)^__metadata:\s+version: (\d+)`)
)

// ManagerOf goes by package.json's packageManager, and then by the lock files.
func ManagerOf(p *project.Project) Manager {
	name, version, major := "", "", ""
	if declared := declaredManager.FindStringSubmatch(p.Root().PackageManager); declared != nil {
		name, version, major = declared[1], declared[2], declared[3]
	}
	format := func(pattern *regexp.Regexp, lock string) string {
		if match := pattern.FindSubmatch(project.Content(p.Files, lock)); match != nil {
			return string(match[1])
		}
		return ""
	}
	has := p.Files.Has
	switch {
	case name == "pnpm" || name == "" && (has(pnpmLock) || has(project.PnpmWorkspace)):
		// The declared version may need a newer Node than there is.
		fitting := cmp.Or(map[string]string{"5": "7", "6": "8"}[format(pnpmLockFormat, pnpmLock)], "10")
		return Manager{"pnpm", slices.Compact([]string{"pnpm@" + cmp.Or(version, fitting), "pnpm@" + fitting})}
	case name == "npm" || name == "" && (hasNpmLock(p.Files) || !has(yarnLock)):
		return Manager{Name: "npm"}
	case major == "1" || major == "" && format(berryLockFormat, yarnLock) == "":
		return Manager{"yarn", []string{"yarn@1"}}
	}
	// Berry runs no script from a lock file in an older format than its own.
	fitting := cmp.Or(map[string]string{"4": "3.0", "5": "3.1", "6": "3", "8": "4.9"}[format(berryLockFormat, yarnLock)], "4")
	if major == "2" {
		version = ""
	}
	return Manager{"berry", slices.Compact([]string{"@yarnpkg/cli-dist@" + cmp.Or(version, fitting), "@yarnpkg/cli-dist@" + fitting})}
}

// Command installs the dependencies on a machine that has only npm, running none of their scripts.
func (m Manager) Command(files *tree.Tree) []string {
	if m.Name == "npm" && !hasNpmLock(files) {
		return []string{"npm", "install", "--ignore-scripts"}
	}
	if m.Name == "npm" {
		return []string{"npm", "ci", "--ignore-scripts"}
	}
	fetched := []string{"npx", "--yes", "--package=" + m.packages[len(m.packages)-1]}
	if m.Name == "berry" {
		return slices.Concat([]string{"env", "YARN_NODE_LINKER=node-modules"}, fetched, []string{"yarn", "install", "--mode=skip-build"})
	}
	return append(fetched, m.Name, "install", "--ignore-scripts")
}
