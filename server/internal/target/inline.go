package target

import (
	"bytes"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Some languages keep tests inside source files. Such a file is on both sides of the wall.

// HoldsTests reports whether a path is source that may have tests inside.
func (t *Target) HoldsTests(name string) bool {
	_, inline := language.Of[language.InlineTester](name)
	return inline && t.Config.Class(name) == config.Source
}

// WithInlineTests returns a tree whose source files hold the tests that they have in another, and no others.
func (t *Target) WithInlineTests(files, from *tree.Tree) *tree.Tree {
	merged := map[string]tree.File{}
	for _, change := range tree.Compare(files, from) {
		if change.Old == nil || change.Old.Mode == tree.Symlink || !t.HoldsTests(change.Path) {
			continue
		}
		tester, _ := language.Of[language.InlineTester](change.Path)
		other, _ := from.File(change.Path)
		if data := tester.WithTests(change.Old.Data, other.Data); !bytes.Equal(data, change.Old.Data) {
			merged[change.Path] = tree.File{Data: data, Mode: change.Old.Mode}
		}
	}
	if with, err := files.With(merged); err == nil && len(merged) > 0 {
		return with
	}
	return files
}

// ChangedInlineTest says how a change alters a test inside a source file, or returns "". It may add tests.
func (t *Target) ChangedInlineTest(change tree.Change) string {
	if change.Old == nil || !t.HoldsTests(change.Path) {
		return ""
	}
	var now []byte
	if change.New != nil {
		now = change.New.Data
	}
	tester, _ := language.Of[language.InlineTester](change.Path)
	if how := tester.ChangedTest(change.Old.Data, now); how != "" {
		return "a test inside " + change.Path + " " + how
	}
	return ""
}
