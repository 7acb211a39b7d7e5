package target

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// What the verifier needs to know of a target's languages.

var (
	codeExtensions     = strings.Fields(".go .py .js .mjs .cjs .jsx .ts .mts .cts .tsx .c .h .cc .cpp .hpp .java .kt .rs .rb")
	settingsExtensions = strings.Fields(".ini .toml .cfg .pth")
)

// IsTest reports whether a path is a test, or a test's data or helper.
func (t *Target) IsTest(name string) bool { return t.Config.Class(name) == config.Test }

// IsCode reports whether a file is in a programming language, the shell's aside.
func (t *Target) IsCode(name string) bool { return slices.Contains(codeExtensions, path.Ext(name)) }

// IsLoadedUnasked reports whether a runner may load a file just because it is there, and let it change results.
func (t *Target) IsLoadedUnasked(name string) bool {
	if path.Base(name) == "conftest.py" {
		return true
	}
	return t.Config.Class(name) == config.Protected && (t.IsCode(name) || slices.Contains(settingsExtensions, path.Ext(name)))
}

// SteersTests reports whether a test file would decide how the other tests run.
func (t *Target) SteersTests(name string, source []byte) bool {
	return path.Base(name) == "conftest.py" || inspect.SteersTests(name, source)
}

// InstalledFolder names the folders of a workspace that hold installed dependencies.
func (t *Target) InstalledFolder() string { return "node_modules" }

// HasCanaries reports whether the runner can plant tests of its own.
func (t *Target) HasCanaries() bool { return t.Config.Runner != config.RunnerCustom }

// RedirectsDependencies reports whether a change to a dependency file swaps a dependency for other code.
func (t *Target) RedirectsDependencies(change tree.Change) bool {
	switch name := path.Base(change.Path); {
	case name == "go.work":
		return true
	case name != "go.mod":
		return false
	case change.Old == nil || change.New == nil:
		return true
	}
	before, after := replacements(change.Old.Data), replacements(change.New.Data)
	return slices.ContainsFunc(after, func(replacement string) bool { return !slices.Contains(before, replacement) })
}

// replacements is empty for a file that does not parse, which then fails the build.
func replacements(goMod []byte) []string {
	file, err := modfile.Parse("go.mod", goMod, nil)
	if err != nil {
		return nil
	}
	var all []string
	for _, replace := range file.Replace {
		all = append(all, replace.Old.Path+" "+replace.New.Path)
	}
	return all
}

// Clues is where a patch that is fitted to the reproducer would copy its values from.
type Clues struct {
	// Tests holds ids, Files paths, and Words the parts of a command or a request.
	Tests, Files, Words []string
}

// Inspect reads the source that a patch changes. An objection rejects the patch; a flag is for its reviewer.
func (l *Lab) Inspect(_ context.Context, patched *tree.Tree, clues Clues) (objections, flags []*pb.Flag, err error) {
	// These are set for tests, and would not be for a release.
	tags := slices.Clone(l.Config.Go.Tags)
	if l.Config.Go.Race {
		tags = append(tags, "race")
	}
	reproducer := inspect.ReproducerText(l.Base, clues.Tests, clues.Files, clues.Words, l.IsTest)
	review := inspect.Patch(inspect.Input{Before: l.Base, After: patched, TestTags: tags, Test: l.Config.Test, Reproducer: reproducer, IsTest: l.IsTest})
	return review.Objections, review.Flags, nil
}

var testDeclaration = regexp.MustCompile(`(?m)^\s*(?:func|(?:async )?def) ([Tt]est\w*)\(`)

// DeclaredTests lists the names of the tests that the base's source spells out.
func (l *Lab) DeclaredTests(context.Context) (names []string) {
	for _, name := range l.Base.Paths() {
		if file, _ := l.Base.File(name); l.IsTest(name) {
			for _, match := range testDeclaration.FindAllSubmatch(file.Data, -1) {
				names = append(names, string(match[1]))
			}
		}
	}
	return names
}

var missingName = regexp.MustCompile(`(?m)^(?:\S*/)?(\S+_test\.go):[\d:]+ .*(undefined|unknown field|has no field or method).*$`)

// MissingName returns the line of a failure which says that a test uses a name that nothing declares, if there is one.
func (t *Target) MissingName(failure string) string {
	return strings.TrimSpace(missingName.FindString(failure))
}

// DeclaredTwice reports whether a build failed because two files declare one name.
func (t *Target) DeclaredTwice(fault string) bool {
	return strings.Contains(fault, "redeclared") || strings.Contains(fault, "already declared")
}

// RenameTest adds a word to a test's title wherever tests spell it. It returns the same tree if none does.
func (t *Target) RenameTest(files *tree.Tree, title, word string) *tree.Tree {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(title, ""))
	inTests, inRust := regexp.MustCompile(`((?:^|\W)`+quoted+`)(\W|$)`), regexp.MustCompile(`(test\]\s*(?:async )?fn `+quoted+`)(\()`)
	changed := map[string]tree.File{}
	for _, name := range files.Paths() {
		file, _ := files.File(name)
		if file.Mode == tree.Symlink || !bytes.Contains(file.Data, []byte(title)) {
			continue
		}
		spelled := inTests
		if path.Ext(name) == ".rs" {
			spelled = inRust
		} else if class := t.Config.Class(name); class != config.Test && class != config.Protected {
			continue
		}
		if spelled.Match(file.Data) {
			changed[name] = tree.File{Data: spelled.ReplaceAll(file.Data, []byte("${1}"+word+"${2}")), Mode: file.Mode}
		}
	}
	if with, err := files.With(changed); err == nil && len(changed) > 0 {
		return with
	}
	return files
}
