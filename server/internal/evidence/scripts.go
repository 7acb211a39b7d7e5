package evidence

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed scripts/*.sh
var scripts embed.FS

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:=@%+,-]+$`)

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
	l.scrubbed("recipe.sh", []byte(plan.script(l.Incident.GetVerification())))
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
		file, _ := files.File(path)
		list = fmt.Appendf(list, "%s %s %s\x00", GitMode(file.Mode), files.Hash(path), path)
	}
	return list
}

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellWord(word)
	}
	return strings.Join(quoted, " ")
}
