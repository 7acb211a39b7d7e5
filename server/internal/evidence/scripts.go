package evidence

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed scripts/*.sh
var scripts embed.FS

// addScripts adds what it takes to apply, try and undo the patch with no Patchlane at hand. The
// scripts are the same in every bundle; what differs is in recipe.sh and the lists of files.
func (l *layout) addScripts(frozen, patched *tree.Tree) {
	names, err := fs.Glob(scripts, "scripts/*")
	l.fail(err)
	for _, name := range names {
		l.files[strings.TrimPrefix(name, "scripts/")], err = scripts.ReadFile(name)
		l.fail(err)
	}
	l.files["trees/base"], l.files["trees/before"], l.files["trees/after"] = listing(l.Base), listing(frozen), listing(patched)
	cfg, err := config.Load(l.Base, l.Config)
	if err != nil {
		cfg = &config.Config{}
	}
	plan := newRecipe(cfg, frozen, l.Reproducer(), l.Reproduction.GetTests())
	// The scripts install nothing, and a patch to an installed package takes effect only with an install.
	if written := l.Incident.GetPatch().GetDependency(); written != nil && !patched.HasDir(written.GetFolder()) {
		plan.checks = nil
	}
	verification := l.Incident.GetVerification()
	open := review.Open(verification, l.Incident.GetDecision())
	l.scrubbed("recipe.sh", fmt.Appendf(nil, "%sopen_questions=%d\n", plan.script(verification), len(open)))
	l.files["Containerfile"] = []byte(plan.containerfile())
}

// GitMode writes a mode as git does.
func GitMode(mode tree.Mode) string {
	return map[tree.Mode]string{tree.Regular: "100644", tree.Executable: "100755", tree.Symlink: "120000"}[mode]
}

// listing is the text whose SHA-256 is the tree's digest.
func listing(files *tree.Tree) []byte {
	var list []byte
	for _, path := range files.Paths() {
		list = fmt.Appendf(list, "%s %s %s\x00", GitMode(files.Mode(path)), files.Hash(path), path)
	}
	return list
}
