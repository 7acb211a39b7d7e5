package install

import (
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The lock files of the package managers that can install a project.
const (
	NpmLocks config.Names = "package-lock.json npm-shrinkwrap.json"
	Locks                 = NpmLocks + " " + yarnLock + " " + pnpmLock

	yarnLock = "yarn.lock"
	pnpmLock = "pnpm-lock.yaml"
)

func hasNpmLock(files *tree.Tree) bool {
	return slices.ContainsFunc(strings.Fields(string(NpmLocks)), files.Has)
}
