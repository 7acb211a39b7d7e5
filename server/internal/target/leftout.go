package target

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
)

var (
	// Such as "open ../.env: no such file or directory" or "No module named 'shop._version'".
	notFound = regexp.MustCompile(`(?i)no such file|ENOENT|not ?found|cannot (find|open|import name)|can't open|could not (find|open|read|resolve)|couldn't read|` +
		`no module named|does ?n.t exist|no matching files|failed to (load|resolve)`)
	pathWord = regexp.MustCompile(`[\w@./-]*[\w]`)
)

// leftOutFile names a file that a failure says is missing, if the user's checkout has it.
func (t *Target) leftOutFile(failure string) string {
	var words []string
	for line := range strings.Lines(failure) {
		if notFound.MatchString(line) {
			words = append(words, pathWord.FindAllString(line, 50)...)
		}
	}
	if words == nil {
		return ""
	}
	modules, _ := t.Base.File(".gitmodules")
	for _, dir := range projectfile.Submodules(modules.Data) {
		if !t.Base.HasDir(dir) && slices.ContainsFunc(words, func(word string) bool { return strings.Contains("/"+word, "/"+dir+"/") }) {
			return fmt.Sprintf("the test needs the submodule %s, which is not checked out", dir)
		}
	}
	if t.LeftOut == nil {
		return ""
	}
	named := namedPaths(words)
	for _, name := range t.LeftOut() {
		if !t.Base.Has(name) && t.isNamed(name, named) {
			return fmt.Sprintf("the test needs %s, which is in your checkout but not in git (commit it, or make it with `build` in patchlane.yaml)", name)
		}
	}
	return ""
}

// namedPaths reads words as paths from some folder of the tree, and "a.b" as a module's too.
func namedPaths(words []string) map[string]bool {
	named := map[string]bool{}
	for _, word := range words {
		if strings.ContainsAny(word, "./") {
			word = path.Clean("/" + strings.TrimPrefix(word, "/work/"))[1:]
			named[word], named[strings.ReplaceAll(word, ".", "/")] = true, true
		}
	}
	return named
}

// isNamed accepts the end of a file's path, with or without its extension, and a folder that only such files are in.
func (t *Target) isNamed(name string, named map[string]bool) bool {
	forms := []string{name, cmp.Or(strings.TrimSuffix(name, path.Ext(name)), name)}
	if dir := path.Dir(name); dir != "." && !t.Base.HasDir(dir) {
		forms = append(forms, dir)
	}
	for _, form := range forms {
		for more := true; more; _, form, more = strings.Cut(form, "/") {
			if named[form] {
				return true
			}
		}
	}
	return false
}
